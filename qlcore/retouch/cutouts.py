"""Objects lifted from one picture, to be set down in another."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageOps

from qlcore.boxes import Box, to_pixels
from qlcore.layout import Instance
from qlcore.retouch.crops import Crop, Size
from qlcore.retouch.matting import matte
from qlcore.retouch.pixels import erode, resize, to_bytes, to_picture

MATTING_SIDE = 700
"""A larger object's edge is worked out at this size, and its inside keeps every pixel."""
STRETCH = 1.12
"""How far an object may be stretched to the shape of its box. More would show."""
LEAST_FILL = 0.7
"""An object that would fill less of its box is made larger than the box in one direction."""


@dataclass(frozen=True)
class Cutout:
    image: Image.Image
    """RGBA, with no empty border."""
    corner: tuple[int, int]
    """Where it lies in a picture."""

    @classmethod
    def lift(cls, picture: Image.Image, instances: Sequence[Instance]) -> Self | None:
        """The objects together, with the old ground unmixed from their edges. None if they cover no pixel."""
        crop = Crop.around([one.box for one in instances], picture.size, 0.02, 6)
        size = crop.size_within(MATTING_SIDE)
        mask_HW = crop.mask(instances, size)
        colour_HWC, alpha_HW = matte(crop.pixels(picture, size), mask_HW)
        image = to_picture(colour_HWC)
        if size != crop.size:
            inside = Image.fromarray(resize(to_bytes(255 * erode(alpha_HW > 0.98, 1).astype(np.float32)), crop.size))
            image = Image.composite(
                picture.crop(crop.box_px), image.resize(crop.size, Image.Resampling.BICUBIC), inside
            )
        image.putalpha(Image.fromarray(resize(to_bytes(255 * alpha_HW * (alpha_HW > 0.08)), crop.size)))
        if not mask_HW.any() or not (box := image.getbbox()):
            return None
        return cls(image.crop(box), (crop.box_px[0] + box[0], crop.box_px[1] + box[1]))

    def mirrored(self) -> Self:
        return replace(self, image=ImageOps.mirror(self.image))

    def fitted(self, box: Box, frame: Size) -> Self:
        """Scaled to stand in the box of a picture of size `frame`."""
        x0, y0, x1, y1 = to_pixels(box, frame)
        width, height = np.clip(fitted_size(self.image.size, (x1 - x0, y1 - y0)), 1, frame).tolist()
        left = min(max((x0 + x1 - width) // 2, 0), frame[0] - width)
        image = self.image.resize((width, height), Image.Resampling.LANCZOS, reducing_gap=3)
        return type(self)(image, (left, max(y1 - height, 0)))

    def carried(self, old: Box, new: Box, frame: Size) -> Self:
        """Moved and scaled as `old` is to `new`. At the same size, it keeps every pixel."""
        scale = np.subtract(new[2:], new[:2]) / np.subtract(old[2:], old[:2])
        width, height = np.maximum(np.rint(scale * self.image.size), 1).astype(int).tolist()
        left, top = np.rint((self.corner - np.multiply(old[:2], frame)) * scale + np.multiply(new[:2], frame)).tolist()
        return type(self)(self.image.resize((width, height), Image.Resampling.LANCZOS), (int(left), int(top)))

    def crop(self, frame: Size) -> Crop:
        left, top = self.corner
        return Crop((left, top, left + self.image.width, top + self.image.height), frame)


def fitted_size(own: ArrayLike, box: ArrayLike) -> Size:
    """The size at which an object best fills a box without looking stretched."""
    filling = np.divide(box, own)
    scales = np.minimum(filling, filling.min() * STRETCH)
    fill = (scales / filling).prod()
    # At the box's own area, the two overlap most.
    scales *= np.clip(LEAST_FILL / fill, 1, fill**-0.5)
    width, height = np.maximum(np.multiply(own, scales).round(), 1).astype(int).tolist()
    return width, height
