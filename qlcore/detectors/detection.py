"""Running a role's detector, or its open-vocabulary stand-in for classes that it does not know."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import replace
from functools import cache, partial
from importlib import import_module
from typing import TYPE_CHECKING, Literal
from weakref import WeakValueDictionary

import numpy as np
from PIL import Image

from qlcore.detectors.kinds import KINDS, Detector
from qlcore.detectors.overlap import apart_from, borrow_masks
from qlcore.detectors.seen import Answer, load_seen, pixel_key
from qlcore.errors import ItemError, Refused, unknown
from qlcore.layout import Instance
from qlcore.threads import in_threads

if TYPE_CHECKING:
    from qlcore.models import Models
    from qlcore.pack import DetectorRef

Role = Literal["detector", "judge"]

CHUNK = 16
"""Pictures in one forward pass, which keeps memory level however many are asked for."""
SHARED_CONFIDENCE = 0.01
"""A model that fills two roles is asked for all above this, so that one answer serves both."""
ROLES = ("detector", "open_detector", "judge", "open_judge")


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
        try:
            answers = _run(models, open_role, [pictures[index] for index in indices], asked, confidence)
        except Refused as refusal:  # It is first fetched here, and the other pictures can do without it.
            answers = [ItemError(str(refusal))] * len(indices)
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

    ref, seen = models.pack.model(role), models.get(load_seen)
    own_scale, our_scale = (0, ref.threshold, 1), (0, 0.5, 1)
    shared = sum(_network(other) == _network(ref) for other in map(models.pack.model, ROLES) if other) > 1
    floor = float(np.interp(confidence, our_scale, own_scale))
    asked = min(floor, float(np.interp(SHARED_CONFIDENCE, our_scale, own_scale))) if shared else floor

    distinct = {id(picture): picture for picture in pictures}
    digests = dict(zip(distinct, in_threads(pixel_key, distinct.values()), strict=True))
    keys = [(_network(ref), tuple(labels), digests[id(picture)]) for picture in pictures]
    answers: dict[Hashable, list[Instance] | ItemError] = {}
    unseen: dict[Hashable, Image.Image] = {}
    for key, picture in zip(keys, pictures, strict=True):
        if (objects := seen.recall(key, floor)) is None:
            unseen[key] = picture
        else:
            answers[key] = objects

    def work(chunk: Sequence[Hashable]) -> list[list[Instance]]:
        return models.get(_loader(role))([unseen[key] for key in chunk], labels, asked)

    waiting = list(unseen)
    for index, answer in in_batches(waiting, CHUNK, work):
        answers[waiting[index]] = answer
        if not isinstance(answer, ItemError):
            seen.keep(waiting[index], Answer(asked, answer))

    def rescaled(answer: list[Instance] | ItemError) -> list[Instance] | ItemError:
        if isinstance(answer, ItemError):
            return answer
        ranked = sorted((one for one in answer if one.score > floor), key=lambda one: -one.score)
        return [replace(one, score=float(np.interp(one.score, own_scale, our_scale))) for one in ranked]

    return [rescaled(answers[key]) for key in keys]


def _network(ref: DetectorRef) -> Hashable:
    """Equal for entries that name one model, whatever score each believes."""
    return tuple(value for name, value in ref if name != "threshold")


def _networks(models: Models) -> WeakValueDictionary[Hashable, Detector]:
    """The detectors that some role still holds."""
    return WeakValueDictionary()


@cache
def _loader(role: str) -> Callable[[Models], Detector]:
    return partial(_load, role)


def _load(role: str, models: Models) -> Detector:
    from qlcore.weights import locate

    ref, loaded = models.pack.model(role), models.get(_networks)
    if (detector := loaded.get(_network(ref))) is None:
        kind = import_module(f"{__package__}.{KINDS[ref.kind]}")
        detector = loaded[_network(ref)] = kind.load(locate(models.pack, role), ref, models.device)
    return detector
