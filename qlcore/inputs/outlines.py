"""Objects' shapes as short text, which is light to hold, hash and send, and the masks that they stand for."""

import base64
import warnings
from array import array
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from pycocotools import mask as coco_mask

from qlcore.boxes import Box, to_pixels
from qlcore.errors import ItemError, Refused
from qlcore.layout import Mask
from qlcore.limits import MAX_PIXELS

_RUNS = "rle "


def of_polygons(polygons: Iterable[Sequence[float]]) -> str | None:
    """From x, y, x, y... lists, in the unit of the object's box. None if they say no more than a box does."""
    whole = (points for points in polygons if len(points) >= 6)
    parts = [array("f", map(float, points) if isinstance(points[0], str) else points) for points in whole]
    if len(parts) == 1 and _is_box(parts[0]):
        return None
    return " ".join(base64.b64encode(part.tobytes()).decode() for part in parts) or None


def nested(segmentation: Sequence[Any]) -> Sequence[Sequence[float]]:
    """Some tools write COCO's one polygon without the list around it."""
    if not isinstance(segmentation, list):
        raise TypeError
    return segmentation if isinstance(segmentation[0], list) else [segmentation]


def box_of(segmentation: Any) -> Box | None:
    """The box around COCO's polygons or mask."""
    if isinstance(segmentation, dict):
        _, height, width, counts = of_runs(segmentation["size"], segmentation["counts"]).split(" ", 3)
        x, y, wide, high = coco_mask.toBbox({"size": [int(height), int(width)], "counts": counts}).tolist()
        return x, y, x + wide, y + high
    xs, ys = ([float(value) for points in nested(segmentation) for value in points[axis::2]] for axis in (0, 1))
    return (min(xs), min(ys), max(xs), max(ys)) if ys else None


def of_runs(size: Sequence[int], counts: str | Sequence[int]) -> str:
    """From COCO's run-length encoding, compressed or not."""
    height, width = size
    if not 0 < height * width <= MAX_PIXELS or height < 0:
        raise Refused(f"its mask has the size {list(size)}.")
    if not isinstance(counts, str):
        if sum(counts) != height * width or min(counts) < 0:
            raise Refused(f"the runs of its mask do not add up to its size, {list(size)}.")
        counts = coco_mask.frPyObjects({"size": size, "counts": counts}, height, width)["counts"].decode()
    return f"{_RUNS}{height} {width} {counts}"


def polygons(outline: str) -> list[np.ndarray]:
    """Each as rows of x, y. None for a run-length mask."""
    if outline.startswith(_RUNS):
        return []
    flat = (np.frombuffer(base64.b64decode(part), np.float32).astype(float) for part in outline.split())
    return [points[: len(points) // 2 * 2].reshape(-1, 2) for points in flat]


def mask_of(outline: str, box: Box, scale: tuple[int, int], size: tuple[int, int]) -> Mask | None:
    """The part of a shape inside its box, or None if that is nothing. `scale` is the frame in the outline's unit."""
    if outline.startswith(_RUNS):
        _, height, width, counts = outline.split(" ", 3)
        x0, y0, x1, y1 = to_pixels(box, (int(width), int(height)))
        mask_HW = _decoded({"size": [int(height), int(width)], "counts": counts})[y0:y1, x0:x1].copy()
    else:
        x0, y0, x1, y1 = to_pixels(box, size)
        # pycocotools walks along every edge, so a stray point far outside would take all memory.
        shifted = [np.nan_to_num(points / scale).clip(-1, 2) * size - (x0, y0) for points in polygons(outline)]
        parts = coco_mask.frPyObjects([points.ravel().tolist() for points in shifted], y1 - y0, x1 - x0)
        mask_HW = _decoded(coco_mask.merge(parts))
    return mask_HW if mask_HW.any() else None


def _is_box(points: Sequence[float]) -> bool:
    """Four corners, upright or turned, whose diagonals halve each other. Tools write these where they have no shape."""
    if len(points) != 8 and (len(points) != 10 or points[:2] != points[8:]):
        return False
    x0, y0, x1, y1, x2, y2, x3, y3 = points[:8]
    return abs(x0 + x2 - x1 - x3) + abs(y0 + y2 - y1 - y3) <= 0.03 * (abs(x2 - x0) + abs(y2 - y0))


def _decoded(runs: object) -> Mask:
    try:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # Its NumPy calls are dated.
            return np.ascontiguousarray(coco_mask.decode(runs), bool)
    except ValueError:
        raise ItemError("One of its masks is damaged: the runs do not fit its size. Export the labels again.") from None
