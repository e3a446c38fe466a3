"""Where a detector's view of a picture differs from the layout that it should have."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from qlcore.boxes import Box
from qlcore.detectors.overlap import class_overlaps, covered_share
from qlcore.edits import Target
from qlcore.language.captions import counted
from qlcore.layout import Instance

MATCH_IOU = 0.5
NEAR_IOU = 0.2
"""A detection that overlaps a wanted object this much, but less than `MATCH_IOU`, is that object out of place."""


class Fault(NamedTuple):
    fault: Literal["missing", "extra", "misplaced"]
    label: str
    box: Box
    """Where a missing object should be, and where the others were seen."""


class Comparison(NamedTuple):
    missed: list[Instance]
    """Wanted, and not found."""
    extra: list[Instance]
    """Found, and not wanted."""

    @property
    def faults(self) -> list[Fault]:
        near = pair(self.missed, self.extra, NEAR_IOU)
        missed = [
            Fault("misplaced", seen.label, seen.box) if seen else Fault("missing", one.label, one.box)
            for one, seen in zip(self.missed, near, strict=True)
        ]
        return missed + [Fault("extra", one.label, one.box) for one in _without(self.extra, near)]


def pair(wanted: Sequence[Instance], found: Sequence[Instance], least: float = MATCH_IOU) -> list[Instance | None]:
    """For each wanted object, a different detection of its class with an IoU above `least`. As many as can be."""
    iou = class_overlaps(wanted, found)
    fit = (iou > least) * (len(wanted) + iou + np.array([one.score for one in found]) / 2)
    pairs = zip(*linear_sum_assignment(fit, maximize=True), strict=True)
    partners = {row: found[column] for row, column in pairs if fit[row, column]}
    return [partners.get(row) for row in range(len(wanted))]


def compare(found: Sequence[Instance], wanted: Sequence[Instance]) -> Comparison:
    partners = pair(wanted, found)
    return Comparison([one for one, seen in zip(wanted, partners, strict=True) if not seen], _without(found, partners))


def find_faults(found: Sequence[Instance], wanted: Sequence[Instance]) -> list[Fault]:
    return compare(found, wanted).faults


def new_errors(before: Sequence[Instance], after: Sequence[Instance], target: Target) -> Comparison:
    """The errors in a result that the same detector does not also make on the source's untouched objects.

    `before` and `after` are what it finds in the source and in the result.
    """
    old, new = compare(before, target.kept + target.erased), compare(after, target.objects)
    missed = [one for one in new.missed if origin(one, target) not in old.missed]
    gone = [one for one in target.erased if not _stays_in_place(one, target)]
    # A wrong box on an object that had to go is no excuse for what is still there.
    habits = [one for one in old.extra if not _lies_on(one, gone)]
    extra = [one for one, twin in zip(new.extra, pair(new.extra, habits), strict=True) if not twin]
    crowds = [one for one in target.bystanders if one.crowd]
    return Comparison(missed, [one for one in extra if not _lies_on(one, crowds)])


def origin(one: Instance, target: Target) -> Instance | None:
    """The object of the source that a target's object is, moved or recoloured though it may be. None: it is new."""
    for step in reversed(target.steps or (target,)):
        if one in step.drawn:
            if step.edit.kind not in ("layout", "attribute"):
                return None
            one = step.erased[step.drawn.index(one)]
    return one


def describe_faults(faults: Sequence[Fault]) -> str:
    """One sentence, such as "The judge finds one cat missing and one dog too many."."""
    words = {"missing": "missing", "extra": "too many", "misplaced": "out of place"}
    tally = Counter((fault, label) for fault, label, _ in faults)
    *most, last = (f"{counted(label, number)} {words[fault]}" for (fault, label), number in tally.items())
    return f"The judge finds {' and '.join(filter(None, [', '.join(most), last]))}."


def _stays_in_place(one: Instance, target: Target) -> bool:
    return any(new.box == one.box and new.label == one.label for new in target.drawn)


def _lies_on(one: Instance, others: Sequence[Instance]) -> bool:
    return covered_share(one.box, [other.box for other in others if other.label == one.label]) > 0.5


def _without(instances: Sequence[Instance], taken: Sequence[Instance | None]) -> list[Instance]:
    return [one for one in instances if not any(one is other for other in taken)]
