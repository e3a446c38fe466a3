"""Masks as the polygons, oriented boxes and run-length codes of label files. Points are fractions of the picture."""

import cv2
import numpy as np
from numpy.typing import NDArray
from pycocotools import mask as coco_mask

from qlcore.boxes import Box, to_pixels
from qlcore.layout import Instance, Mask, cover

Points = NDArray[np.float64]
_TOLERANCE = 0.6
"""Pixels of the mask by which a polygon may cut a corner."""
_SPECK = 0.005
"""Parts and holes under this share of the largest part are left out."""


def corners(box: Box) -> Points:
    x0, y0, x1, y1 = box
    return np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)], float)


def traced(mask_HW: Mask, box: Box) -> list[Points]:
    """A polygon for each part of a mask that spans the box. A hole is cut out through a slit of no width."""
    # OpenCV's contours run through pixels' centres, which on an enlarged mask are near their edges.
    zoom = int(np.clip(1024 // max(mask_HW.shape), 1, 8))
    large_HW = cv2.resize(mask_HW.astype(np.uint8), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_NEAREST)
    contours, tree = cv2.findContours(large_HW, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    least = _SPECK * max(map(cv2.contourArea, contours), default=0)
    rings = {}
    for index, contour in enumerate(contours):
        simple = cv2.approxPolyDP(contour, _TOLERANCE * zoom, closed=True)
        ring = (simple if len(simple) >= 4 else contour)[:, 0] + 0.5
        if len(ring) >= 3 and cv2.contourArea(contour) >= least:
            rings[index] = ring / large_HW.shape[::-1] * np.subtract(box[2:], box[:2]) + box[:2]
    outer = [index for index in rings if tree[0, index, 3] < 0]
    parts = [joined([rings[i], *(rings[hole] for hole in rings if tree[0, hole, 3] == i)]) for i in outer]
    return parts or [corners(box)]


def joined(parts: list[Points]) -> Points:
    """One polygon, in which each further part hangs from the nearest point by a line of no width."""
    whole, *rest = parts
    for part in rest:
        distances = np.square(whole[:, None] - part[None]).sum(-1)
        here, there = np.unravel_index(distances.argmin(), distances.shape)
        whole = np.concatenate([whole[: here + 1], part[there:], part[: there + 1], whole[here:]])
    return whole


def oriented(parts: list[Points], size: tuple[int, int]) -> Points:
    """The smallest rectangle, at any angle, around the parts."""
    rectangle = cv2.minAreaRect((np.concatenate(parts) * size).astype(np.float32))
    return np.asarray(cv2.boxPoints(rectangle) / size, float).clip(0, 1)


def runs(mask_HW: Mask | None, box: Box, size: tuple[int, int]) -> tuple[dict[str, object], int]:
    """COCO's run-length encoding of a mask that spans the box, and its area in pixels."""
    whole_HW = cover([Instance("", box, mask=mask_HW)], size)
    code = coco_mask.encode(np.asfortranarray(whole_HW, np.uint8))
    return {"size": [size[1], size[0]], "counts": code["counts"].decode()}, int(whole_HW.sum())


def enclosed(parts: list[Points]) -> float:
    """The share of the picture inside the polygons."""
    return sum(cv2.contourArea(part.astype(np.float32)) for part in parts)


def whole_pixels(box: Box, size: tuple[int, int]) -> tuple[int, int, int, int]:
    """The first and last pixel each way, counted from 1."""
    x0, y0, x1, y1 = to_pixels(box, size)
    return x0 + 1, y0 + 1, x1, y1
