"""Picture files to and from the one form that every stage sees: upright, 8-bit sRGB, opaque, without metadata."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError

from qlcore.errors import ItemError
from qlcore.limits import MAX_PIXELS, MAX_SIDE

SUFFIXES = frozenset(
    {".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jpeg", ".jpg", ".mpo", ".png", ".tif", ".tiff", ".webp"}
)
# Pillow reads many more, some by starting another program.
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF")


def decode(data: bytes, name: str, *, alpha: bool = False) -> Image.Image:
    """The first frame of a picture file. What is transparent goes on white, or with `alpha` stays. Raises ItemError."""
    with _opened(data, name) as stored:
        ImageOps.exif_transpose(stored, in_place=True)
        # A copy is a plain picture, whereas the opened file would keep its bytes, tags and other frames.
        if alpha and stored.has_transparency_data:
            picture = _in_srgb(stored).copy()
            picture.putalpha(_as(stored, "RGBA").getchannel("A"))
        else:
            picture = _on_white(_in_srgb(stored), stored).copy()
    picture.info = {}
    return picture


def normalised(picture: Image.Image, name: str = "The picture") -> Image.Image:
    """What `decode` would give for this picture's file. The picture itself is left alone. Raises ItemError."""
    with _explained(name):
        _check_size(picture, name)
        upright = ImageOps.exif_transpose(picture)
        result = _on_white(_in_srgb(upright), upright)
    result.info = {}
    return result


def upright_size(data: bytes, name: str) -> tuple[int, int]:
    """The size that `decode` gives, from the header alone. Raises ItemError."""
    with _opened(data, name) as stored:
        # A PNG's own getexif decodes every pixel to look behind them, and a TIFF reports its size as turned already.
        turned = stored.format != "TIFF" and Image.Image.getexif(stored).get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        return (stored.height, stored.width) if turned else stored.size


def encode_png(picture: Image.Image) -> bytes:
    """The pixels alone, with alpha if they are RGBA. OpenCV takes half of Pillow's least time, for 4% more bytes."""
    # Planning imports this module too, and writes no picture.
    import cv2

    mode, order = ("RGBA", cv2.COLOR_RGBA2BGRA) if picture.mode == "RGBA" else ("RGB", cv2.COLOR_RGB2BGR)
    return cv2.imencode(".png", cv2.cvtColor(np.asarray(_as(picture, mode)), order))[1].tobytes()


@contextmanager
def _opened(data: bytes, name: str) -> Iterator[Image.Image]:
    _set_up_pillow()
    if not data:
        raise ItemError(f"{name} is an empty file. Copy the picture again.")
    with _explained(name):
        stored = Image.open(io.BytesIO(data), formats=_FORMATS)
        _check_size(stored, name)
        yield stored


def _check_size(picture: Image.Image, name: str) -> None:
    if not min(picture.size):
        raise ItemError(f"{name} has no pixels.")
    if picture.width * picture.height > MAX_PIXELS:
        raise Image.DecompressionBombError
    if max(picture.size) > MAX_SIDE:
        raise ItemError(f"{name} has a side of more than the limit of {MAX_SIDE:,} pixels. Scale it down.")


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except UnidentifiedImageError:
        raise ItemError(f"{name} is not a picture in a known format. Save it as {', '.join(_FORMATS)}.") from None
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise ItemError(f"{name} has more than the limit of {MAX_PIXELS:,} pixels. Scale it down.") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise ItemError(f"{name} is damaged ({str(error).strip()}). Copy or export the picture again.") from None


@cache
def _set_up_pillow() -> None:
    pillow_heif.register_heif_opener()
    # Pillow's own limit is lower, and would warn about pictures that are within ours.
    Image.MAX_IMAGE_PIXELS = MAX_PIXELS
    # Freed blocks of pixels go to one pool, enough for a shard. Left to malloc, each thread would keep a heap of them.
    Image.core.set_blocks_max(256)


def _in_srgb(stored: Image.Image) -> Image.Image:
    """The colours as a viewer shows them, without alpha."""
    if stored.mode.startswith("I") or stored.mode == "F":
        colours = _eight_bit(stored)
    elif stored.mode in ("P", "PA"):
        colours = stored.convert("RGBA").convert("RGB")
    else:
        colours = _as(stored, {"L": "L", "LA": "L", "CMYK": "CMYK"}.get(stored.mode, "RGB"))
    if profile := stored.info.get("icc_profile"):
        try:
            managed = ImageCms.profileToProfile(
                colours, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB"
            )
        except ImageCms.PyCMSError:
            # Editors leave stale profiles behind, such as an RGB one on a grey picture. Viewers ignore those.
            managed = None
        colours = managed or colours
    return _as(colours, "RGB")


def _as(picture: Image.Image, mode: str) -> Image.Image:
    """Pillow's `convert` copies even when there is nothing to convert, and a picture may take half a gigabyte."""
    return picture if picture.mode == mode else picture.convert(mode)


def _eight_bit(grey: Image.Image) -> Image.Image:
    """Pillow's own conversion clips deep greys to white instead of scaling them."""
    white = 1.0 if grey.mode == "F" else 65535
    levels = np.asarray(grey, np.float32) * (255 / white)
    if not (levels.min() >= 0 and levels.max() < 255.5):
        raise ValueError(f"its values are not all between 0 and {white}")
    return Image.fromarray(levels.round().astype(np.uint8))


def _on_white(colours: Image.Image, stored: Image.Image) -> Image.Image:
    if stored.has_transparency_data:
        colours.paste("white", mask=ImageOps.invert(_as(stored, "RGBA").getchannel("A")))
    return colours
