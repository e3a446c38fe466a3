"""Relating two sets of objects in one picture."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

from qlcore.boxes import Box, ious
from qlcore.layout import Instance, Mask

SAME_OBJECT = 0.7
"""Boxes that overlap by more than this IoU show one object, whatever their labels say."""


def overlaps(rows: Sequence[Instance], columns: Sequence[Instance]) -> np.ndarray:
    return ious([one.box for one in rows], [one.box for one in columns])


def class_overlaps(rows: Sequence[Instance], columns: Sequence[Instance]) -> np.ndarray:
    """IoU between objects of one class, and zero across classes."""
    same = np.array([[row.label == column.label for column in columns] for row in rows], bool)
    return overlaps(rows, columns) * same.reshape(len(rows), len(columns))


def apart_from(instances: Sequence[Instance], taken: Sequence[Instance]) -> list[Instance]:
    """The instances that are not one of `taken` under another name or in a slightly different box."""
    nearest = overlaps(instances, taken).max(axis=1, initial=0)
    return [one for one, iou in zip(instances, nearest, strict=True) if iou <= SAME_OBJECT]


def covered_share(box: Box, covers: Sequence[Box]) -> float:
    """How much of `box` lies in the union of `covers`, sampled on a grid."""
    steps = (np.arange(32) + 0.5) / 32
    xs, ys = box[0] + steps * (box[2] - box[0]), (box[1] + steps * (box[3] - box[1]))[:, None]
    covered_HW = np.zeros((len(steps), len(steps)), bool)
    for x0, y0, x1, y1 in covers:
        covered_HW |= (x0 <= xs) & (xs <= x1) & (y0 <= ys) & (ys <= y1)
    return float(covered_HW.mean())


def borrow_masks(instances: Sequence[Instance], found: Sequence[Instance]) -> list[Instance]:
    """The instances, where each that lacks a mask takes that of the same object in `found`."""
    masks = [(one.box, one.mask) for one in found if one.mask is not None]
    shaped = []
    for one, row in zip(instances, ious([one.box for one in instances], [box for box, _ in masks]), strict=True):
        if one.mask is None and row.max(initial=0) > SAME_OBJECT:
            box, mask = masks[int(row.argmax())]
            one = replace(one, mask=_reframe(box, mask, one.box))
        shaped.append(one)
    return shaped


def _reframe(old: Box, mask: Mask, new: Box) -> Mask:
    """The same pixels of the picture as a mask that spans `new`."""
    height, width = mask.shape
    scale = np.tile([width / (old[2] - old[0]), height / (old[3] - old[1])], 2)
    extent = (np.subtract(new, np.tile(old[:2], 2)) * scale).tolist()
    return np.asarray(Image.fromarray(mask).transform((width, height), Image.Transform.EXTENT, extent))
