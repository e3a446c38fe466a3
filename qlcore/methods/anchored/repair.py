"""The one loop for every kind of edit: make an attempt, check it, and repair what is wrong."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Generic, Protocol, TypeVar

from PIL import Image

from qlcore.detectors.overlap import apart_from
from qlcore.edits import Target
from qlcore.images import normalised
from qlcore.layout import Instance
from qlcore.methods.anchored.check import Check, check
from qlcore.methods.anchored.context import EditContext
from qlcore.methods.anchored.scheduling import Steps

State = TypeVar("State")


@dataclass(frozen=True)
class Attempt(Generic[State]):
    picture: Image.Image
    objects: Mapping[Instance, Instance]
    """What shows of each object of the target and each bystander. Those that are gone are left out."""
    state: State
    """What a repair starts from."""
    donors: tuple[str, ...] = ()
    seen: list[Instance] = field(default_factory=list)
    """New objects that the detector found in an enlarged crop, and that are too small for it in the whole frame."""


class Strategy(Protocol[State]):
    """How one kind of edit is made."""

    def first(self) -> Steps[Attempt[State]]: ...

    def repair(self, best: Attempt[State], found: Check, round_: int) -> Steps[Attempt[State] | None]:
        """Another attempt, or None if there is nothing left to try. Rounds count from 1."""


def with_repairs(
    context: EditContext, source: Image.Image, target: Target, strategy: Strategy[State]
) -> Steps[tuple[Attempt[State], bool | None]]:
    """The best attempt, and whether it passed. None: the detector knows none of the classes that change."""
    settings, labels = context.settings, context.findable(target.labels)
    context.begin(1)
    best = yield from strategy.first()
    if not context.findable(one.label for one in target.drawn + target.erased or target.kept):
        return best, None
    before = yield from context.detect(source, labels)

    def inspect(attempt: Attempt[State]) -> Steps[Check]:
        found = yield from context.detect(opaque(attempt.picture), labels)
        after = sorted([*apart_from(found, attempt.seen), *attempt.seen], key=lambda one: -one.score)
        return check(before, after, target, labels, settings.anchored.confidence, settings.detect.confidence)

    verdict = yield from inspect(best)
    for round_ in range(1, settings.anchored.rounds + 1):
        if verdict.passed:
            break
        made = context.attempts
        context.begin(round_ + 1)
        if (tried := (yield from strategy.repair(best, verdict, round_))) is None:
            context.attempts = made
            break
        if (found := (yield from inspect(tried))).merit > verdict.merit:
            best, verdict = tried, found
    return best, verdict.passed


def opaque(picture: Image.Image) -> Image.Image:
    return normalised(picture) if picture.mode == "RGBA" else picture
