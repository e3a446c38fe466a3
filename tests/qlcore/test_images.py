import io

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms

from qlcore import images
from qlcore.datasets.scenes import draw_scene
from qlcore.errors import ItemError
from qlcore.images import decode, encode_png, upright_size

PICTURE = draw_scene(1).picture.crop((0, 0, 128, 96))
# How a camera stores an upright picture under each EXIF orientation.
STORED_AS = {2: "FLIP_LEFT_RIGHT", 3: "ROTATE_180", 5: "TRANSPOSE", 6: "ROTATE_90", 8: "ROTATE_270"}


def saved(picture, file_format, **options):
    buffer = io.BytesIO()
    picture.save(buffer, file_format, **options)
    return buffer.getvalue()


def distance(one, other):
    return np.abs(np.asarray(one, float) - np.asarray(other, float)).mean()


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", STORED_AS)
def test_a_turned_twin_is_upright(file_format, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    data = saved(PICTURE.transpose(Image.Transpose[STORED_AS[orientation]]), file_format, exif=exif)
    assert upright_size(data, "twin") == PICTURE.size
    assert distance(decode(data, "twin"), PICTURE) < 6


def test_no_metadata_survives():
    exif = Image.Exif()
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitude: (51.0, 30.0, 0.0), ExifTags.GPS.GPSMapDatum: "secret"}
    data = saved(PICTURE, "JPEG", exif=exif, xmp=b"<x>secret</x>", comment=b"secret")
    assert Image.open(io.BytesIO(data)).getexif().get_ifd(ExifTags.IFD.GPSInfo)
    picture = decode(data, "holiday.jpg")
    assert not picture.getexif()
    for written in (encode_png(picture), saved(picture, "JPEG")):
        assert b"secret" not in written
        assert not Image.open(io.BytesIO(written)).getexif()


def test_a_colour_profile_is_applied():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    red_and_blue_swapped = srgb.replace(b"rXYZ", b"temp").replace(b"bXYZ", b"rXYZ").replace(b"temp", b"bXYZ")
    data = saved(Image.new("RGB", (4, 4), "red"), "PNG", icc_profile=red_and_blue_swapped)
    assert decode(data, "odd.png").getpixel((0, 0)) == pytest.approx((0, 0, 255), abs=2)
    stale = saved(Image.new("L", (4, 4), 90), "PNG", icc_profile=srgb)
    assert decode(stale, "grey.png").getpixel((0, 0)) == (90, 90, 90)


def test_deep_grey_is_scaled_and_transparency_is_white():
    grey = Image.fromarray(np.full((2, 2), 257 * 100, np.uint16))
    assert decode(saved(grey, "PNG"), "deep.png").getpixel((0, 0)) == (100, 100, 100)
    assert decode(saved(Image.new("RGBA", (2, 2)), "PNG"), "clear.png").getpixel((0, 0)) == (255, 255, 255)


@pytest.mark.parametrize(("mode", "clear"), [("1", 0), ("L", 0), ("P", 0), ("I;16", 0), ("RGB", (0, 0, 0))])
def test_a_transparent_colour_is_white_in_every_mode(mode, clear):
    data = saved(Image.new(mode, (2, 2)), "PNG", transparency=clear)
    assert decode(data, "keyed.png").getpixel((0, 0)) == (255, 255, 255)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is an empty file"),
        (b"<html>Not found</html>", "is not a picture"),
        (saved(PICTURE, "EPS"), "is not a picture"),
        (saved(PICTURE, "JPEG")[:1500], "is damaged"),
        (saved(PICTURE, "PNG")[:1500], "is damaged"),
    ],
    ids=["empty", "html", "postscript", "cut jpeg", "cut png"],
)
def test_a_broken_file_fails_by_name(data, cause):
    with pytest.raises(ItemError, match=f"a.jpg {cause}"):
        decode(data, "a.jpg")


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [11_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    header = bytearray(saved(PICTURE, "BMP"))
    header[18:26] = side.to_bytes(4, "little") * 2
    with pytest.raises(ItemError, match="limit of 120,000,000 pixels"):
        decode(bytes(header), "huge.bmp")


def test_the_longest_side_that_is_read_can_be_written():
    strip = decode(saved(Image.new("RGB", (1_000_000, 1), "red"), "PNG"), "strip.png")
    assert decode(encode_png(strip), "strip.png") == strip
    with pytest.raises(ItemError, match="limit of 1,000,000 pixels"):
        decode(saved(Image.new("RGB", (1, 1_000_001)), "PNG"), "strip.png")


def test_png_is_lossless():
    assert distance(decode(encode_png(PICTURE), "a.png"), PICTURE) == 0


ODD = {
    "basn0g16.png": ((32, 32), 144),
    "basn2c16.png": ((32, 32), (128, 128, 44)),
    "basn0g08.png": ((32, 32), 127),
    "basn4a08.png": ((32, 32), 191),
    "pil123p.png": ((162, 150), (190, 189, 172)),
    "tbbn3p08.png": ((32, 32), (167, 174, 169)),
    "flower.webp": ((480, 360), (119, 132, 94)),
    "transparent.webp": ((200, 150), (211, 203, 204)),
    "iss634.webp": ((245, 245), (135, 137, 90)),
    "frozenpond.mpo": ((640, 480), (108, 104, 101)),
    "transparency.avif": ((64, 64), (128, 176, 163)),
    "RGB_8__128x128.heif": ((128, 128), 128),
}


@pytest.fixture
def odd(shared):
    def read(name):
        data = (shared / "odd-images" / name).read_bytes()
        picture = decode(data, name)
        assert (picture.mode, picture.size, picture.info) == ("RGB", upright_size(data, name), {})
        assert "." + name.rpartition(".")[2] in images.SUFFIXES
        return picture

    return read


@pytest.mark.parametrize("name", ODD)
def test_odd_formats(odd, name):
    size, mean = ODD[name]
    picture = odd(name)
    assert picture.size == size
    assert np.abs(np.asarray(picture).mean((0, 1)) - mean).max() < 2


def test_odd_orientations(odd):
    first = odd("Landscape_1.jpg")
    assert first.size == (1800, 1200)
    assert all(distance(odd(f"Landscape_{number}.jpg"), first) < 4 for number in range(2, 9))
    for name in ("rot0mir0.avif", "rot1mir0.avif"):
        blue_HW = np.asarray(odd(name))[..., 2]
        assert blue_HW.shape == (427, 640)
        assert blue_HW[:40].mean() > blue_HW[-40:].mean() + 50, "the sky is on top"
    assert odd("arrow.heic").size == (3024, 4032)


def test_cmyk(odd):
    assert odd("pil_sample_cmyk.jpg").getpixel((0, 0)) == pytest.approx((255, 13, 25), abs=2)
