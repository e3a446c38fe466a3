"""Objects' shapes as short text, which is light to hold, hash and send, and the masks that they stand for."""

import base64
import warnings
from array import array
from collections.abc import Iterable, Sequence

import numpy as np
from pycocotools import mask as coco_mask

from qlcore.boxes import Box, to_pixels
from qlcore.errors import ItemError, Refused
from qlcore.layout import Mask
from qlcore.limits import MAX_PIXELS

_RUNS = "rle "


def of_polygons(polygons: Iterable[Sequence[float]]) -> str | None:
    """From x, y, x, y... lists, in the unit of the object's box. None if no list encloses anything."""
    packed = (base64.b64encode(array("f", points)).decode() for points in polygons if len(points) >= 6)
    return " ".join(packed) or None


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


def _decoded(runs: object) -> Mask:
    try:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # Its NumPy calls are dated.
            return np.ascontiguousarray(coco_mask.decode(runs), bool)
    except ValueError:
        raise ItemError("One of its masks is damaged: the runs do not fit its size. Export the labels again.") from None
