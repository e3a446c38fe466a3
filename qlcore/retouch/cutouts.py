"""Objects lifted from one picture, to be set down in another."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from qlcore.boxes import Box, to_pixels
from qlcore.layout import Mask
from qlcore.retouch.matting import matte
from qlcore.retouch.pixels import Pixels, extent, resize, thrice

OVERHANG = 1.07
LEAST_FILL = 0.72


@dataclass(frozen=True)
class Cutout:
    pixels_HWC: Pixels
    """Red, green and blue times opacity, then opacity."""
    left: int
    top: int

    @classmethod
    def lift(cls, pixels_HWC: Pixels, mask_HW: Mask) -> Self:
        """The object under a mask that is not empty."""
        rows, columns = extent(mask_HW, margin=6)
        colour_HWC, alpha_HW = matte(pixels_HWC[rows, columns], mask_HW[rows, columns])
        lifted = np.dstack([colour_HWC * thrice(alpha_HW), alpha_HW])
        inner_rows, inner_columns = extent((alpha_HW > 0.1) | mask_HW[rows, columns])
        return cls(
            lifted[inner_rows, inner_columns], columns.start + inner_columns.start, rows.start + inner_rows.start
        )

    def mirrored(self) -> Self:
        return replace(self, pixels_HWC=self.pixels_HWC[:, ::-1])

    def fitted(self, box: Box, size: tuple[int, int]) -> Self:
        """Scaled to stand in the box. It is stretched only where it would fill too little of the box to count."""
        x0, y0, x1, y1 = to_pixels(box, size)
        own = np.array(self.pixels_HWC.shape[1::-1])
        filling = (x1 - x0, y1 - y0) / own
        scales = np.maximum(min(filling.min() * OVERHANG, filling.max()), filling * LEAST_FILL)
        width, height = (own * scales).round().clip(1, size).astype(int).tolist()
        pixels_HWC = resize(np.ascontiguousarray(self.pixels_HWC), (width, height)).clip(0, (255, 255, 255, 1))
        left = min(max((x0 + x1 - width) // 2, 0), size[0] - width)
        return replace(self, pixels_HWC=pixels_HWC.astype(np.float32), left=left, top=max(y1 - height, 0))

    def paste(self, onto_HWC: Pixels) -> None:
        height, width = self.pixels_HWC.shape[:2]
        patch_HWC = onto_HWC[self.top : self.top + height, self.left : self.left + width]
        patch_HWC *= thrice(1 - self.pixels_HWC[..., 3])
        patch_HWC += self.pixels_HWC[..., :3]
