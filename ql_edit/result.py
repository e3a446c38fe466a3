"""What `Editor.edit` gives back, and how a notebook shows it."""

from __future__ import annotations

import base64
import html
import io
import os
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from qlcore.boxes import Box, PixelBox, to_pixels
from qlcore.errors import ItemError
from qlcore.images import normalised
from qlcore.layout import Instance, Mask, cover
from qlcore.metrics import Scores

PREVIEW_SIDE = 480
BOX_COLOUR = "#00e676"


@dataclass(frozen=True, kw_only=True, repr=False)
class EditResult:
    instruction: str
    reading: str | None = None
    """How the instruction was read, in plain words."""
    source: Image.Image | None = None
    """Upright and in sRGB, as it was edited."""
    image: Image.Image | None = None
    """At the source's size, and RGBA if its background is transparent. None where there is an `error`."""
    objects: tuple[Instance, ...] = ()
    """The labels that are true of the image."""
    scores: Scores | None = None
    self_judged: bool = False
    """The judge is also the detector that guided the edit, which flatters `success`."""
    error: str | None = None

    @property
    def success(self) -> bool | None:
        """The judge's verdict. False where there is an `error`, and None where the edit was not scored."""
        if self.error:
            return False
        return None if self.scores is None or self.scores.success is None else bool(self.scores.success)

    @property
    def labels(self) -> list[str]:
        return [one.label for one in self.objects]

    @property
    def boxes(self) -> list[Box]:
        """Each object's (x0, y0, x1, y1), in 0..1."""
        return [one.box for one in self.objects]

    @property
    def boxes_px(self) -> list[PixelBox]:
        return [to_pixels(box, self._size) for box in self.boxes]

    @cached_property
    def masks(self) -> Mask:
        """A boolean array of objects by height by width. An object that has no outline fills its box."""
        masks_NHW = np.zeros((len(self.objects), *self._size[::-1]), bool)
        for mask_HW, one in zip(masks_NHW, self.objects, strict=True):
            mask_HW[:] = cover([one], self._size)
        return masks_NHW

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the image in the format that the name asks for. In a JPEG, what is transparent becomes white."""
        if self.image is None:
            raise ItemError(f"There is no picture to save. {self.error}")
        is_jpeg = os.fspath(path).lower().endswith((".jpg", ".jpeg"))
        (normalised(self.image) if is_jpeg else self.image).save(path, quality=95)

    def __repr__(self) -> str:
        return f"<EditResult {self.instruction!r}: {self._verdict}>"

    def _repr_png_(self) -> bytes | None:
        """The source, and beside it the image with its boxes."""
        if self.source is None or self.image is None:
            return None
        before, after = (normalised(ImageOps.contain(one, (PREVIEW_SIDE,) * 2)) for one in (self.source, self.image))
        draw = ImageDraw.Draw(after)
        for one in self.objects:
            x0, y0, x1, y1 = to_pixels(one.box, after.size)
            draw.rectangle((x0, y0, x1, y1), outline=BOX_COLOUR)
            draw.text((x0 + 2, y0), one.label, BOX_COLOUR, stroke_width=1, stroke_fill="black")
        pair, png = Image.new("RGB", (before.width + 8 + after.width, before.height), "white"), io.BytesIO()
        pair.paste(before)
        pair.paste(after, (before.width + 8, 0))
        pair.save(png, "PNG")
        return png.getvalue()

    def _repr_html_(self) -> str:
        png = self._repr_png_()
        picture = f'<img alt="Before and after" src="data:image/png;base64,{base64.b64encode(png or b"").decode()}">'
        caption = html.escape(f"{self.instruction}: {self._verdict}")
        return f"<figure>{picture if png else ''}<figcaption>{caption}</figcaption></figure>"

    @property
    def _size(self) -> tuple[int, int]:
        return self.image.size if self.image else (0, 0)

    @property
    def _verdict(self) -> str:
        if self.error:
            return f"failed. {self.error}"
        if self.scores is None or self.success is None:
            return "not scored"
        verdict = "success" if self.success else f"miss. {self.scores.miss_reason or ''}".strip(". ")
        if not self.scores.judged:
            return f"{verdict} (by its pixels alone: the judge does not know the class)"
        return f"{verdict} (the judge is also the detector)" if self.self_judged else verdict


class EditResults(list[EditResult]):
    def _repr_html_(self) -> str:
        return "".join(result._repr_html_() for result in self)
