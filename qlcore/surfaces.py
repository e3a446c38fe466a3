"""Which parts of a picture look like the places where some objects are."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.spatial import KDTree

from qlcore.boxes import Box
from qlcore.layout import Instance, Mask, cover

SIDE = 112
"""The longer side of the maps."""
TOLERANCE = 7.0
"""In CIELAB units: how far a colour may be from the examples and still be the same surface."""
MOST_EXAMPLES = 300

Map = NDArray[np.floating]


def map_size(size: tuple[int, int]) -> tuple[int, int]:
    width, height = (max(round(side * SIDE / max(size)), 8) for side in size)
    return width, height


class Surfaces:
    """A small picture described by colour and roughness. `taken` marks objects, which are no surface."""

    def __init__(self, picture: Image.Image, taken_HW: Mask) -> None:
        self.size, self.taken_HW = map_size(picture.size), taken_HW
        small = picture.resize(self.size, Image.Resampling.BOX, reducing_gap=3)
        lab_HWC = cv2.cvtColor(np.asarray(small, np.float32) / 255, cv2.COLOR_RGB2Lab)
        rough_HW = cv2.blur(np.abs(cv2.Laplacian(lab_HWC[..., 0], -1)), (3, 3))
        # Lightness counts for less, since one floor is lit unevenly.
        self._features_ND = np.dstack([lab_HWC * (0.6, 1, 1), 0.3 * rough_HW]).reshape(-1, 4)

    def like(self, examples: Sequence[Box]) -> Map:
        """From 0 to 1, how much each pixel looks like those in the boxes. Without examples, any free one does."""
        known_HW = cover([Instance("", box) for box in examples], self.size) & ~self.taken_HW
        known = np.flatnonzero(known_HW)
        if len(known) < 6:
            return 0.5 * ~self.taken_HW
        known = known[:: len(known) // MOST_EXAMPLES + 1]
        # Not the very nearest: a few pixels of something else among the examples must not count.
        distance, _ = KDTree(self._features_ND[known]).query(self._features_ND, k=[max(len(known) // 12, 1)])
        return np.exp(-0.5 * (distance.reshape(known_HW.shape) / TOLERANCE) ** 2) * ~self.taken_HW


def mean_in(values_HW: Map | Mask, boxes_ND: Map) -> Map:
    """The mean of a map within each box."""
    height, width = values_HW.shape
    table = cv2.integral(values_HW.astype(np.float64))
    x0, y0, x1, y1 = np.rint(boxes_ND * (width, height, width, height)).astype(int).T
    x0, y0 = x0.clip(0, width - 1), y0.clip(0, height - 1)
    x1, y1 = x1.clip(x0 + 1, width), y1.clip(y0 + 1, height)
    return (table[y1, x1] - table[y0, x1] - table[y1, x0] + table[y0, x0]) / ((x1 - x0) * (y1 - y0))
