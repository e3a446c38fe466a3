"""Object accuracy and average precision: detections against a target layout."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from qlcore.detectors.overlap import class_overlaps, overlaps
from qlcore.edits import Target
from qlcore.faults import MATCH_IOU, pair
from qlcore.layout import Instance

RECALLS = np.linspace(0, 1, 101)


def countable(found: Sequence[Instance], target: Target) -> list[Instance]:
    """The detections that count for or against an edit, from a list that is best first.

    A cat that was already in the picture is no error when the dogs become cats, so each bystander excuses one
    detection that fits it better than any object of the edit.
    """
    counted = [one for one in found if one.label in target.labels]
    involved = class_overlaps(counted, target.objects + target.erased).max(axis=1, initial=MATCH_IOU)
    excuses = class_overlaps(counted, target.bystanders)
    excused = _claim_in_order(np.where(excuses > involved[:, None], excuses, 0))
    return [one for one, skip in zip(counted, excused, strict=True) if not skip]


def object_accuracy(found: Sequence[Instance], wanted: Sequence[Instance]) -> bool:
    """Whether the counts are equal and a one-to-one matching pairs every box, class for class, at IoU above 0.5."""
    return len(found) == len(wanted) and all(pair(wanted, found))


def average_precision(found: Sequence[Instance], wanted: Sequence[Instance]) -> float | None:
    """COCO's AP at IoU 0.5 for one picture: the mean over the wanted classes. None where nothing is wanted."""
    areas = []
    for label in sorted({one.label for one in wanted}):
        truth = [one for one in wanted if one.label == label]
        ranked = sorted((one for one in found if one.label == label), key=lambda one: -one.score)
        hits = np.cumsum(_claim_in_order(overlaps(ranked, truth)))
        precision = hits / np.arange(1, len(ranked) + 1)
        envelope = np.maximum.accumulate(np.append(precision, 0)[::-1])[::-1]
        areas.append(envelope[np.searchsorted(hits / len(truth), RECALLS)].mean())
    return float(np.mean(areas)) if areas else None


def _claim_in_order(ious: NDArray[np.float64]) -> list[bool]:
    """Whether each row finds a column, when rows take turns to claim the best one left."""
    free = np.ones(ious.shape[1], bool)
    claimed = []
    for row in ious:
        left = row * free
        claimed.append(bool(left.max(initial=0) >= MATCH_IOU))
        if claimed[-1]:
            free[left.argmax()] = False
    return claimed
