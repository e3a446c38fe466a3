"""How much of an object has a colour, as people name colours in photographs."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor

from qlcore.boxes import to_pixels
from qlcore.layout import Instance, cover

SAMPLES = 48
"""Along each side of an object."""
_HUES = {
    "red": (340, 16),
    "orange": (12, 42),
    "yellow": (36, 68),
    "green": (60, 180),
    "blue": (175, 258),
    "purple": (255, 315),
    "pink": (300, 12),
    "brown": (5, 48),
}
"""In degrees. Neighbours overlap, as their names do."""
_BASIC = ("black", "white", "grey", "brown", "pink", *_HUES)


def colour_share(picture: Image.Image, instance: Instance, colour: str) -> float:
    """The share of the object's pixels that have the colour. Without a mask, those of the middle of its box."""
    size = SAMPLES, SAMPLES
    pixels = picture.crop(to_pixels(instance.box, picture.size)).resize(size, Image.Resampling.BOX).convert("RGB")
    box = (0.2, 0.2, 0.8, 0.8) if instance.mask is None else (0, 0, 1, 1)
    inside_HW = cover([Instance(instance.label, box, mask=instance.mask)], size)
    return float(_named(pixels, basic_colour(colour))[inside_HW].sum() / max(inside_HW.sum(), 1))


def basic_colour(colour: str) -> str:
    """The everyday name of any CSS colour: navy is blue."""
    if ending := [name for name in _BASIC if colour.replace("gray", "grey").endswith(name)]:
        return ending[0]
    swatch = Image.new("RGB", (1, 1), ImageColor.getrgb(colour))
    usual = {"silver": "grey", "gold": "yellow", "maroon": "red", "beige": "brown", "violet": "purple"}
    return usual.get(colour) or next((name for name in _BASIC if _named(swatch, name).all()), "grey")


def _named(pixels: Image.Image, name: str) -> NDArray[np.bool_]:
    hue, saturation, value = np.moveaxis(np.asarray(pixels.convert("HSV")) / 255, -1, 0)
    if name == "black":
        return (value < 0.16) | ((value < 0.3) & (saturation < 0.35))
    if name == "white":
        # White fur and paint are seldom brighter than a light grey in a photograph.
        return (value > 0.62) & (saturation < 0.2)
    if name == "grey":
        return (value > 0.25) & (value < 0.8) & (saturation < 0.16)
    first, last = _HUES[name]
    of_hue = (hue * 360 - first) % 360 <= (last - first) % 360
    tone = {
        "brown": (saturation > 0.22) & (value > 0.16) & ((value < 0.72) | (saturation < 0.5)),
        "pink": (saturation > 0.15) & (value > 0.55) & ((saturation < 0.55) | (abs(hue * 360 - 320) < 22)),
        "red": (saturation > 0.5) & (value > 0.22),
        "orange": (saturation > 0.5) & (value > 0.55),
        "yellow": (saturation > 0.35) & (value > 0.5),
    }.get(name, (saturation > 0.25) & (value > 0.18))
    return of_hue & tone
