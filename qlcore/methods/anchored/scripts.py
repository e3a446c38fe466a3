"""Each edit is a script that stops whenever it needs a model, so that the needs of many edits share a batch."""

import os
from collections import defaultdict, deque
from collections.abc import Generator, Hashable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias, TypeVar

from PIL import Image

from qlcore.detectors import detect
from qlcore.diffusion.pipeline import SampleRequest, generate
from qlcore.errors import ItemError
from qlcore.models import Models
from qlcore.settings.editing import EditSettings

FULL_BATCH = 32
MOST_THREADS = 8
"""More would only take the interpreter's lock from the thread that feeds the GPU."""
FAINTEST = 0.2
"""A detection weaker than this says nothing, even as a hint of where an object is."""


@dataclass(frozen=True)
class Paint:
    stroke: SampleRequest
    settings: EditSettings
    strength: float

    @property
    def kind(self) -> Hashable:
        """Needs of one kind can share a batch."""
        return self.settings, self.strength, self.stroke.size, self.stroke.adapter is None

    @property
    def urgency(self) -> float:
        """Scripts go from filling to strong drawing to weaker repair. Serving in that order lets later batches fill."""
        return self.strength if self.stroke.prompt else 2


@dataclass(frozen=True)
class Look:
    picture: Image.Image
    labels: frozenset[str]
    kind: ClassVar[Hashable] = "look"
    urgency: ClassVar[float] = 3


T = TypeVar("T")
Script: TypeAlias = Generator[Paint | Look, Any, T]


def run_together(models: Models, scripts: Sequence[Script[T]]) -> Iterator[tuple[int, T | ItemError]]:
    """Each script's index and result.

    Scripts do their pixel work in threads while the models serve others. Their needs are taken in a fixed order,
    so that the batches do not depend on timing.
    """
    waiting: dict[Hashable, dict[int, Any]] = defaultdict(dict)
    with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS)) as pool:
        running = deque((index, pool.submit(next, script)) for index, script in enumerate(scripts))

        def serve(kind: Hashable) -> None:
            needs = waiting.pop(kind)
            for index, answer in zip(needs, _answers(models, list(needs.values())), strict=True):
                resume: Any = scripts[index].throw if isinstance(answer, ItemError) else scripts[index].send
                running.append((index, pool.submit(resume, answer)))

        while running or waiting:
            if not running:
                # Every canvas shape's in a row, so that the pixel work on one is done while the next is painted.
                urgencies = {kind: next(iter(needs.values())).urgency for kind, needs in waiting.items()}
                for kind, urgency in urgencies.items():
                    if urgency == max(urgencies.values()):
                        serve(kind)
            index, future = running.popleft()
            try:
                need = future.result()
            except StopIteration as finished:
                yield index, finished.value
            except ItemError as error:
                yield index, error
            else:
                waiting[need.kind][index] = need
                if len(waiting[need.kind]) == (models.runtime.batch or FULL_BATCH):
                    serve(need.kind)


def _answers(models: Models, needs: list[Any]) -> Sequence[Any]:
    if isinstance(needs[0], Look):
        return detect(models, "detector", [look.picture for look in needs], [look.labels for look in needs], FAINTEST)
    pictures = dict(generate(models, needs[0].settings, [need.stroke for need in needs], needs[0].strength))
    return [pictures[position] for position in range(len(needs))]
