"""A window of a picture, so that work on an object costs no more in a large photograph than the object's size."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from PIL import Image

from qlcore.boxes import Box, PixelBox, enclose
from qlcore.layout import Instance, Mask, cover_window
from qlcore.result_labels import tightened
from qlcore.retouch.pixels import Pixels, to_array

Size = tuple[int, int]


@dataclass(frozen=True)
class Crop:
    box_px: PixelBox
    frame: Size
    """The size of the whole picture."""

    @classmethod
    def whole(cls, frame: Size) -> Self:
        return cls((0, 0, *frame), frame)

    @classmethod
    def around(cls, boxes: Iterable[Box], frame: Size, share: float = 0, pixels: float = 0) -> Self:
        """The boxes with a margin of `share` of their joint size and some pixels, cut at the frame."""
        corners = np.reshape(enclose(boxes), (2, 2)) * frame
        margin = share * np.sqrt(np.prod(corners[1] - corners[0])) + pixels
        low = np.floor(corners[0] - margin).clip(0, np.subtract(frame, 1))
        high = np.ceil(corners[1] + margin).clip(low + 1, frame)
        return cls(tuple(np.concatenate([low, high]).astype(int).tolist()), frame)

    @property
    def size(self) -> Size:
        return self.box_px[2] - self.box_px[0], self.box_px[3] - self.box_px[1]

    @property
    def box(self) -> Box:
        return tuple(np.divide(self.box_px, self.frame * 2).tolist())

    def within(self, outer: "Crop") -> Self:
        corners = np.reshape(self.box_px, (2, 2)).clip(outer.box_px[:2], outer.box_px[2:])
        return replace(self, box_px=tuple(corners.ravel().tolist()))

    def pixels(self, picture: Image.Image, size: Size | None = None) -> Pixels:
        """This part of a picture, at its own size or another."""
        if size in (None, self.size):
            return to_array(picture.crop(self.box_px))
        return to_array(picture.crop(self.box_px).resize(size, Image.Resampling.LANCZOS, reducing_gap=3))

    def mask(self, instances: Iterable[Instance], size: Size | None = None) -> Mask:
        return cover_window(instances, self.box, size or self.size)

    def size_within(self, side: float) -> Size:
        """Its size, scaled down to at most `side` squared pixels."""
        scale = min(1, side / (self.size[0] * self.size[1]) ** 0.5)
        return max(round(self.size[0] * scale), 1), max(round(self.size[1] * scale), 1)

    def instance(self, like: Instance, mask_HW: Mask) -> Instance | None:
        """An object of the whole picture, from its mask over this crop."""
        return tightened(replace(like, box=self.box), mask_HW) if mask_HW.any() else None

    def outward(self, one: Instance) -> Instance:
        """An object that was found in this crop, as an object of the whole picture."""
        x0, y0, x1, y1 = self.box
        return replace(one, box=tuple((np.multiply(one.box, (x1 - x0, y1 - y0) * 2) + (x0, y0) * 2).tolist()))
