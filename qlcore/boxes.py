"""Geometry of boxes."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

Box = tuple[float, float, float, float]
PixelBox = tuple[int, int, int, int]


def area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def intersections(rows: Sequence[Box], columns: Sequence[Box]) -> NDArray[np.float64]:
    """The area that each box of `rows` shares with each box of `columns`."""
    a, b = np.reshape(rows, (-1, 1, 4)), np.reshape(columns, (1, -1, 4))
    return (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(min=0).prod(-1)


def ious(rows: Sequence[Box], columns: Sequence[Box]) -> NDArray[np.float64]:
    """Intersection over union (Eq. 10) of each box of `rows` with each box of `columns`."""
    shared = intersections(rows, columns)
    union = np.add.outer([area(box) for box in rows], [area(box) for box in columns]) - shared
    return np.divide(shared, union, out=np.zeros(shared.shape), where=union > 0)


def enclose(boxes: Iterable[Box]) -> Box:
    x0, y0, x1, y1 = zip(*boxes, strict=True)
    return min(x0), min(y0), max(x1), max(y1)


def grow(box: Box, share: float) -> Box:
    """The box with a margin of `share` of its own size on each side, cut at the frame."""
    dx, dy = (box[2] - box[0]) * share, (box[3] - box[1]) * share
    return max(box[0] - dx, 0), max(box[1] - dy, 0), min(box[2] + dx, 1), min(box[3] + dy, 1)


def to_pixels(box: Box, size: tuple[int, int]) -> PixelBox:
    """The box on a (width, height) picture: inside the frame, and at least one pixel each way."""
    width, height = size
    x0, y0 = min(max(round(box[0] * width), 0), width - 1), min(max(round(box[1] * height), 0), height - 1)
    return x0, y0, min(max(round(box[2] * width), x0 + 1), width), min(max(round(box[3] * height), y0 + 1), height)


def mapped(box: Box, old: Box, new: Box) -> Box:
    """Where a box goes when `old` is moved and scaled to `new`, cut at the frame."""
    scale = np.subtract(new[2:], new[:2]) / np.subtract(old[2:], old[:2])
    return tuple(((np.reshape(box, (2, 2)) - old[:2]) * scale + new[:2]).clip(0, 1).ravel().tolist())
