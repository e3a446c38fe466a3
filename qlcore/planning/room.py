"""Where an object of the picture can go: inside the frame, and neither burying another nor buried itself."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from qlcore.boxes import Box, to_pixels
from qlcore.layout import Instance, cover
from qlcore.occlusion import carries

GRID = 128
"""Overlap is measured on this many cells a side."""
MOST_HIDDEN = 0.25
"""Of an object, by the one that moves."""
EDGE = 0.004
CUT = 0.3
"""An object is cut by an edge of the frame where it fills this share of its box's side there."""

Boxes = NDArray[np.float64]


def hidden_share(instance: Instance, boxes_N4: Boxes, others: Sequence[Instance]) -> NDArray[np.float64]:
    """With the object in each of the boxes, all of one size: the most that it or any other object is hidden."""
    from scipy.signal import correlate

    width, height = np.minimum(boxes_N4[0, 2:] - boxes_N4[0, :2], 1)
    shape_HW = _cells(instance, (0, 0, width, height))
    rows, columns = shape_HW.shape
    xs, ys = (boxes_N4[:, :2] * GRID).round().astype(int).clip(0, [GRID - columns, GRID - rows]).T
    hidden_N = np.zeros(len(boxes_N4))
    for other in others:
        other_HW = cover([other], (GRID, GRID))
        shared_N = correlate(other_HW.astype(np.float32), shape_HW.astype(np.float32), "valid", "fft")[ys, xs]
        # Whichever stands lower in the picture is nearer, and hides the other.
        behind_N = np.where(boxes_N4[:, 3] >= other.box[3], other_HW.sum(), shape_HW.sum())
        hidden_N = np.maximum(hidden_N, shared_N / np.maximum(behind_N, 1))
    return hidden_N.round(3)


def in_frame(boxes_N4: Boxes) -> NDArray[np.bool_]:
    return (boxes_N4.min(1) > -1e-9) & (boxes_N4.max(1) < 1 + 1e-9)


def cut_sides(instance: Instance) -> NDArray[np.bool_]:
    """Whether the frame cuts the object on the left, at the top, on the right and at the bottom."""
    touching = np.abs(np.subtract(instance.box, (0, 0, 1, 1))) < EDGE
    if instance.mask is None:
        return touching
    mask = instance.mask
    filled = [mask[:, :2].any(1), mask[:2].any(0), mask[:, -2:].any(1), mask[-2:].any(0)]
    return touching & (np.array([side.mean() for side in filled]) > CUT)


def obstacles(instance: Instance, present: Sequence[Instance]) -> list[Instance]:
    """The others, but for what the object is on or before, such as its table."""
    return [other for other in present if other is not instance and not carries(other, instance)]


def _cells(instance: Instance, box: Box) -> NDArray[np.bool_]:
    x0, y0, x1, y1 = to_pixels(box, (GRID, GRID))
    return cover([Instance(instance.label, box, mask=instance.mask)], (GRID, GRID))[y0:y1, x0:x1]
