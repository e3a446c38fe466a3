"""Comparing what the detector finds with the target layout, object by object."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from qlcore.detectors.overlap import class_overlaps, overlaps
from qlcore.layout import Instance

NEAR_IOU = 0.3
"""A detection this near to a wanted box is an attempt at that object."""
GOOD_IOU = 0.57
"""Above the metric's 0.5, since another detector draws its boxes a little differently."""


@dataclass(frozen=True)
class Check:
    scores: list[float]
    """For each wanted object, the detector's confidence: less where it is off its box, 0 where it is missing."""
    wrong: list[int]
    strays: list[Instance]

    @property
    def passed(self) -> bool:
        return not self.wrong and not self.strays

    @property
    def merit(self) -> tuple[int, float]:
        """Orders attempts. A repair counts only if it ranks higher."""
        return -len(self.wrong) - len(self.strays), sum(self.scores)


def pair(wanted: Sequence[Instance], found: Sequence[Instance]) -> list[Instance | None]:
    """For each wanted object, a different detection of its class in about its place."""
    iou = class_overlaps(wanted, found)
    fit = (iou > NEAR_IOU) * (iou + np.array([one.score for one in found]))
    partners = {
        row: found[column] for row, column in zip(*linear_sum_assignment(-fit), strict=True) if fit[row, column]
    }
    return [partners.get(row) for row in range(len(wanted))]


def check(
    found: Sequence[Instance],
    wanted: Sequence[Instance],
    untouched: Sequence[Instance],
    labels: frozenset[str],
    sure: float,
    believable: float,
) -> Check:
    """`wanted` must be found at `sure`. `untouched` are the source's own pixels: no alarm about them is true."""
    partners = pair(wanted, found)
    scores = [_score(one, partner) for one, partner in zip(wanted, partners, strict=True)]
    rest = [one for one in found if one.label in labels and one.score >= believable and one not in partners]
    known = overlaps(rest, untouched).max(axis=1, initial=0) > 0.4
    strays = [one for one, excused in zip(rest, known, strict=True) if not excused]
    return Check(scores, [index for index, score in enumerate(scores) if score < sure], strays)


def _score(wanted: Instance, found: Instance | None) -> float:
    if found is None:
        return 0.0
    iou = float(overlaps([wanted], [found])[0, 0])
    return found.score if iou >= GOOD_IOU else found.score * iou
