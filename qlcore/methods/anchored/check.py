"""Comparing what the detector finds with the target layout, object by object."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from qlcore.boxes import grow, intersections
from qlcore.detectors.overlap import overlaps
from qlcore.edits import Target
from qlcore.faults import NEAR_IOU, new_errors, origin, pair
from qlcore.layout import Instance
from qlcore.metrics.accuracy import countable

GOOD_IOU = 0.55
"""Above the metric's 0.5, since another detector draws its boxes a little differently."""


@dataclass(frozen=True)
class Check:
    scores: dict[int, float]
    """For each drawn object, the detector's confidence: less where it is off its box, 0 where it is missing."""
    wrong: list[int]
    """Positions in the target's `drawn`."""
    strays: list[Instance]
    lost: list[Instance]
    """Kept objects that the detector saw in the source and sees no longer."""

    @property
    def passed(self) -> bool:
        return not (self.wrong or self.strays or self.lost)

    @property
    def merit(self) -> tuple[int, float]:
        """Orders attempts. A repair counts only if it ranks higher."""
        doubt = sum(one.score for one in self.strays)
        return -len(self.wrong) - len(self.strays) - len(self.lost), sum(self.scores.values()) - doubt


def check(
    before: Sequence[Instance],
    after: Sequence[Instance],
    target: Target,
    labels: Collection[str],
    sure: float,
    believable: float,
) -> Check:
    """From what the detector finds in the source and in an attempt. Only objects with these `labels` are checked.

    A new object must be found at `sure`, and anything else counts from `believable`.
    """
    target = _only(target, labels)
    old, new = (countable([one for one in found if one.score >= believable], target) for found in (before, after))
    errors = new_errors(old, new, target)
    partners = pair(target.objects, after, NEAR_IOU)[len(target.kept) :]
    scores = {slot: _score(one, seen) for slot, (one, seen) in enumerate(zip(target.drawn, partners, strict=True))}
    wrong = [
        slot
        for slot, one in enumerate(target.drawn)
        if one.label in labels and (one in errors.missed or (scores[slot] < sure and not origin(one, target)))
    ]
    strays = [one for one in errors.extra if one not in partners]
    lost = [one for one in errors.missed if one in target.kept]
    if target.edit.kind == "style":
        return Check(scores, wrong, strays, lost)
    if target.edit.kind == "scene":
        # The objects are the source's own pixels, so only a stray can be put right.
        return Check(scores, wrong, strays, [])
    # Nothing changed elsewhere, so what is found there is the source's own.
    changed = [grow(one.box, 0.15) for one in target.drawn + target.erased]
    strays, lost = ([one for one in group if intersections([one.box], changed).any()] for group in (strays, lost))
    return Check(scores, wrong, strays, lost)


def _only(target: Target, labels: Collection[str]) -> Target:
    """`drawn` and `erased` keep their positions."""
    return replace(target, kept=tuple(one for one in target.kept if one.label in labels))


def _score(wanted: Instance, found: Instance | None) -> float:
    if found is None:
        return 0.0
    iou = float(overlaps([wanted], [found])[0, 0])
    return found.score if iou >= GOOD_IOU else found.score * iou
