"""Objects lifted from one picture, to be set down in another."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from qlcore.boxes import Box, to_pixels
from qlcore.layout import Mask
from qlcore.retouch.matting import matte
from qlcore.retouch.pixels import Pixels, resize

MAX_STRETCH = 1.25


@dataclass(frozen=True)
class Cutout:
    pixels_HWC: Pixels
    """Red, green and blue times opacity, then opacity."""
    left: int
    top: int

    @classmethod
    def lift(cls, pixels_HWC: Pixels, mask_HW: Mask) -> Self:
        """The object under a mask that is not empty."""
        rows, columns = _extent(mask_HW, margin=6)
        colour_HWC, alpha_HW = matte(pixels_HWC[rows, columns], mask_HW[rows, columns])
        lifted = np.dstack([colour_HWC * alpha_HW[..., None], alpha_HW])
        inner_rows, inner_columns = _extent((alpha_HW > 0.1) | mask_HW[rows, columns], margin=0)
        return cls(
            lifted[inner_rows, inner_columns], columns.start + inner_columns.start, rows.start + inner_rows.start
        )

    def mirrored(self) -> Self:
        return replace(self, pixels_HWC=self.pixels_HWC[:, ::-1])

    def fitted(self, box: Box, size: tuple[int, int]) -> Self:
        """Scaled to stand in the box. A shape unlike the box's is stretched only a little, and leaves it part empty."""
        x0, y0, x1, y1 = to_pixels(box, size)
        height, width = self.pixels_HWC.shape[:2]
        scales = np.array([(x1 - x0) / width, (y1 - y0) / height])
        # Under about 0.6 of the box, the object would no longer count as standing in it.
        scales = np.minimum(scales, max(scales.min() * MAX_STRETCH, scales.max() * 0.7))
        width, height = max(round(width * scales[0]), 1), max(round(height * scales[1]), 1)
        pixels_HWC = resize(np.ascontiguousarray(self.pixels_HWC), (width, height)).clip(0, (255, 255, 255, 1))
        return replace(self, pixels_HWC=pixels_HWC.astype(np.float32), left=(x0 + x1 - width) // 2, top=y1 - height)

    def paste(self, onto_HWC: Pixels) -> None:
        patch_HWC = onto_HWC[self._place]
        patch_HWC *= 1 - self.pixels_HWC[..., 3:]
        patch_HWC += self.pixels_HWC[..., :3]

    def mask(self, size: tuple[int, int]) -> Mask:
        mask_HW = np.zeros(size[::-1], bool)
        mask_HW[self._place] = self.pixels_HWC[..., 3] > 0.5
        return mask_HW

    @property
    def _place(self) -> tuple[slice, slice]:
        height, width = self.pixels_HWC.shape[:2]
        return slice(self.top, self.top + height), slice(self.left, self.left + width)


def _extent(mask_HW: Mask, margin: int) -> tuple[slice, slice]:
    rows, columns = np.flatnonzero(mask_HW.any(1)), np.flatnonzero(mask_HW.any(0))
    return (
        slice(max(rows[0] - margin, 0), rows[-1] + 1 + margin),
        slice(max(columns[0] - margin, 0), columns[-1] + 1 + margin),
    )
