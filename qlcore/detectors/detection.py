"""Running a role's detector, or its open-vocabulary stand-in for classes that it does not know."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from copy import copy
from dataclasses import replace
from functools import cache, partial
from importlib import import_module
from typing import TYPE_CHECKING, Literal

import numpy as np
from PIL import Image

from qlcore.detectors.kinds import KINDS, Detector
from qlcore.detectors.overlap import apart_from, borrow_masks
from qlcore.errors import ItemError, unknown
from qlcore.layout import Instance

if TYPE_CHECKING:
    from qlcore.models import Models

Role = Literal["detector", "judge"]

CHUNK = 16
"""Pictures in one forward pass, which keeps memory level however many are asked for."""


def loaders(role: Role) -> tuple[Callable[[Models], Detector], ...]:
    """The loaders that `detect` may use for this role, for `Models.keep_only`."""
    return _loader(role), _loader(f"open_{role}")


def detect(
    models: Models, role: Role, pictures: Sequence[Image.Image], labels: Sequence[Collection[str]], confidence: float
) -> list[list[Instance] | ItemError]:
    """Every object that scores at least `confidence` in each picture, best first.

    `labels` holds, for each picture, the classes that the answer must cover. Other classes are reported too.
    """
    found = _run(models, role, pictures, (), confidence)
    known = models.get(_loader(role)).classes or frozenset()
    open_role = f"open_{role}"
    questions = defaultdict(list)
    for index, wanted in enumerate(labels):
        strange = sorted(set(wanted) - known)
        if strange and models.pack.model(open_role):
            # It gets the known classes too, or a lion would be a lion to one model and a dog to the other.
            questions[tuple(sorted(wanted))].append(index)
        elif strange:
            found[index] = ItemError(
                f"The {role} of the pack {models.pack.name} cannot find this. {unknown('class', strange[0], known)} "
                f"For other classes, name an open-vocabulary model as the pack's {open_role}."
            )
    for asked, indices in questions.items():
        answers = _run(models, open_role, [pictures[index] for index in indices], asked, confidence)
        for index, answer in zip(indices, answers, strict=True):
            found[index] = _combine(found[index], answer, asked)
    return found


def _combine(
    fixed: list[Instance] | ItemError, answer: list[Instance] | ItemError, asked: Collection[str]
) -> list[Instance] | ItemError:
    if isinstance(fixed, ItemError):
        return fixed
    if isinstance(answer, ItemError):
        return answer
    rest = apart_from([one for one in fixed if one.label not in asked], [one for one in answer if one.score >= 0.5])
    return sorted(borrow_masks(answer, fixed) + rest, key=lambda one: -one.score)


def _run(
    models: Models, role: str, pictures: Sequence[Image.Image], labels: Sequence[str], confidence: float
) -> list[list[Instance] | ItemError]:
    from qlcore.batching import in_batches

    detector = models.get(_loader(role))
    own_scale, our_scale = (0, models.pack.model(role).threshold, 1), (0, 0.5, 1)
    floor = float(np.interp(confidence, our_scale, own_scale))

    def work(chunk: Sequence[Image.Image]) -> list[list[Instance] | ItemError]:
        return [
            [
                replace(one, score=float(np.interp(one.score, own_scale, our_scale)))
                for one in sorted(instances, key=lambda one: -one.score)
            ]
            for instances in detector(chunk, labels, floor)
        ]

    # Many edits ask about one source.
    distinct = list({id(picture): picture for picture in pictures}.values())
    results = {id(distinct[index]): result for index, result in in_batches(distinct, CHUNK, work)}
    return [copy(results[id(picture)]) for picture in pictures]


@cache
def _loader(role: str) -> Callable[[Models], Detector]:
    return partial(_load, role)


def _load(role: str, models: Models) -> Detector:
    from qlcore.weights import locate

    ref = models.pack.model(role)
    return import_module(f"{__package__}.{KINDS[ref.kind]}").load(locate(models.pack, role), ref, models.device)
