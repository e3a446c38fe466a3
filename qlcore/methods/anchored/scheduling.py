"""Each edit is a generator that stops whenever it needs a model, so that the needs of many edits share a batch."""

import os
from collections import defaultdict, deque
from collections.abc import Generator, Hashable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeAlias, TypeVar

from PIL import Image

from qlcore.detectors import detect
from qlcore.errors import ItemError
from qlcore.inpainters import InpaintRequest, inpaint
from qlcore.layout import Instance
from qlcore.models import Models
from qlcore.segmenters import with_masks
from qlcore.settings import Settings

FULL_BATCH = 32
MOST_THREADS = 8
"""More would only take the interpreter's lock from the thread that feeds the GPU."""
FAINTEST = 0.2
"""A detection weaker than this says nothing, even as a hint of where an object is."""


@dataclass(frozen=True)
class DetectRequest:
    picture: Image.Image
    labels: frozenset[str]


@dataclass(frozen=True)
class SegmentRequest:
    picture: Image.Image
    instances: Sequence[Instance]


T = TypeVar("T")
Need: TypeAlias = InpaintRequest | DetectRequest | SegmentRequest
Steps: TypeAlias = Generator[Need, Any, T]
"""Work that yields what it needs of the models, is sent the answers, and returns a T."""


def run_together(
    models: Models, settings: Settings, edits: Sequence[Steps[T]], most: int
) -> Iterator[tuple[int, T | ItemError]]:
    """Each edit's index and result, with at most `most` under way at a time.

    Edits do their pixel work in threads while the models serve others. Their needs are taken in a fixed order,
    so that the batches do not depend on timing.
    """
    waiting: dict[Hashable, dict[int, Any]] = defaultdict(dict)
    running: deque[tuple[int, Future[Need]]] = deque()
    with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS)) as pool:
        unstarted = ((index, pool.submit(next, edit)) for index, edit in enumerate(edits))
        running += islice(unstarted, most)

        def serve(kind: Hashable) -> None:
            needs = waiting.pop(kind)
            for index, answer in zip(needs, _answers(models, settings, list(needs.values())), strict=True):
                resume: Any = edits[index].throw if isinstance(answer, ItemError) else edits[index].send
                running.append((index, pool.submit(resume, answer)))

        while running or waiting:
            if not running:
                # Every canvas shape's in a row, so that the pixel work on one is done while the next is drawn.
                urgencies = {kind: _urgency(next(iter(needs.values()))) for kind, needs in waiting.items()}
                for kind, urgency in urgencies.items():
                    if urgency == max(urgencies.values()):
                        serve(kind)
            index, future = running.popleft()
            try:
                need = future.result()
            except (StopIteration, ItemError) as end:
                running += islice(unstarted, 1)
                yield index, end.value if isinstance(end, StopIteration) else end
            else:
                waiting[kind := _kind(need)][index] = need
                if len(waiting[kind]) == (models.runtime.batch or FULL_BATCH):
                    serve(kind)


def _kind(need: Need) -> Hashable:
    """Needs of one kind can share a batch."""
    if isinstance(need, InpaintRequest):
        return need.strength, need.picture.size, need.adapter is None, not need.prompt
    return type(need).__name__


def _urgency(need: Need) -> float:
    """Edits go from filling to strong drawing to weaker repair. Serving in that order lets later batches fill."""
    return (need.strength if need.prompt else 2) if isinstance(need, InpaintRequest) else 3


def _answers(models: Models, settings: Settings, needs: list[Any]) -> Sequence[Any]:
    if isinstance(needs[0], InpaintRequest):
        return inpaint(models, settings, needs)
    if isinstance(needs[0], SegmentRequest):
        return [with_masks(models, need.picture, need.instances) for need in needs]
    return detect(models, "detector", [need.picture for need in needs], [need.labels for need in needs], FAINTEST)
