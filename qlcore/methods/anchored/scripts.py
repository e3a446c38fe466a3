"""Each edit is a script that stops whenever it needs a model, so that the needs of many edits share a batch."""

from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import torch
from PIL import Image

from qlcore.detectors import detect
from qlcore.diffusion.painter import Stroke, paint
from qlcore.errors import ItemError
from qlcore.models import Models
from qlcore.settings.editing import EditSettings

FAINTEST = 0.2
"""A detection weaker than this says nothing, even as a hint of where an object is."""


@dataclass(frozen=True)
class Paint:
    stroke: Stroke
    settings: EditSettings
    strength: float


@dataclass(frozen=True)
class Look:
    picture: Image.Image
    labels: frozenset[str]


T = TypeVar("T")
Script: TypeAlias = Generator[Paint | Look, Any, T]


def run_together(models: Models, scripts: Sequence[Script[T]]) -> Iterator[tuple[int, T | ItemError]]:
    """Each script's index and result. Scripts do their pixel work in threads while the models serve others."""
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        running: dict[int, Future[Paint | Look]] = {i: pool.submit(next, script) for i, script in enumerate(scripts)}
        waiting: dict[int, Paint | Look] = {}
        while True:
            for index, future in running.items():
                try:
                    waiting[index] = future.result()
                except StopIteration as finished:
                    yield index, finished.value
                except ItemError as error:
                    yield index, error
            if not waiting:
                return
            running = {}
            for index, answer in _serve(models, waiting):
                del waiting[index]
                resume: Any = scripts[index].throw if isinstance(answer, ItemError) else scripts[index].send
                running[index] = pool.submit(resume, answer)


def _serve(models: Models, waiting: dict[int, Paint | Look]) -> Iterator[tuple[int, Any]]:
    """Answer all looks or, when there are none, one kind of painting."""
    if looks := {index: need for index, need in waiting.items() if isinstance(need, Look)}:
        pictures, labels = [look.picture for look in looks.values()], [look.labels for look in looks.values()]
        yield from zip(looks, detect(models, "detector", pictures, labels, FAINTEST), strict=True)
        return
    paints = {index: need for index, need in waiting.items() if isinstance(need, Paint)}
    # A script goes from unguided filling to strong drawing to weaker repair. Serving in that order fills the batches.
    first = max(paints.values(), key=lambda need: (need.settings.guided_share == 0, need.strength))
    alike = [i for i, need in paints.items() if (need.settings, need.strength) == (first.settings, first.strength)]
    for position, picture in paint(models, first.settings, [paints[i].stroke for i in alike], first.strength):
        yield alike[position], picture
