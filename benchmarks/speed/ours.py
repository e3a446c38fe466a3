"""The product's own fine-tuning and editing, timed through the functions that `ql run` calls."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import NamedTuple, TypeVar
from unittest.mock import patch

import numpy as np
from PIL import Image

from benchmarks.speed.timing import flops, now
from qlcore.adapter.baked import BakedAdapter
from qlcore.adapter.finetune import TrainingSample, finetune
from qlcore.canvas import Size
from qlcore.datasets.scenes import draw_scene
from qlcore.detectors import Subject, find_layouts
from qlcore.diffusion import pipeline
from qlcore.errors import ItemError
from qlcore.language.instructions import parse_instruction
from qlcore.layout import Layout
from qlcore.methods import METHODS
from qlcore.methods.request import Edited, EditRequest
from qlcore.metrics import ScoreRequest, score_edits
from qlcore.models import Models
from qlcore.planner import plan_target
from qlcore.retouch.pixels import to_array, to_picture
from qlcore.settings import Settings, resolve

INSTRUCTIONS = ("turn them into cats", "turn them into sheep", "put them on a beach", "add one", "remove one")
WARM_STEPS = 5

T = TypeVar("T")


class Training(NamedTuple):
    adapters: list[BakedAdapter]
    image_step_seconds: float
    set_up_seconds: float
    """Encoding, compiling, capturing and baking: all that the steady steps do not explain."""


def sample(seed: int, size: Size) -> TrainingSample:
    scene = draw_scene(seed, count=seed % 6 + 3, label="dog")
    return TrainingSample(grainy(scene.picture, size), Layout(caption=scene.caption, objects=scene.objects))


def samples(count: int, settings: Settings) -> list[TrainingSample]:
    return [sample(seed, (settings.canvas.size, settings.canvas.size)) for seed in range(count)]


def grainy(picture: Image.Image, size: Size) -> Image.Image:
    """Enlarged and with grain, so that the pixel work on it is that of a photograph."""
    grain_HWC = 5 * np.random.default_rng(0).standard_normal((*size[::-1], 1), np.float32)
    return to_picture(to_array(picture.resize(size)) + grain_HWC)


def train(models: Models, settings: Settings, taught: Sequence[TrainingSample], steps: int) -> Training:
    """Time the steady steps of the first stack."""
    marks: list[tuple[float, int]] = []
    calls = 0

    def count(images: int) -> None:
        nonlocal calls
        calls += 1
        if calls in (WARM_STEPS, steps):
            marks.append((now(), images))

    start, loading = now(), models.loading_seconds
    short = resolve(settings.model_dump(), {"finetune.steps": steps})
    results = [_checked(result) for _, result in finetune(models, short, taught, on_steps=count)]
    total = now() - start - (models.loading_seconds - loading)
    (first, images), (last, _) = marks
    each = (last - first) / (steps - WARM_STEPS) / images
    return Training([result.adapter for result in results], each, total - each * steps * len(taught))


def jobs(taught: Sequence[TrainingSample], adapter: BakedAdapter, instructions: Sequence[str]) -> list[EditRequest]:
    return [
        EditRequest(
            picture=one.picture,
            target=plan_target(one.layout, parse_instruction(instruction), seed),
            seed=seed,
            adapter=adapter,
        )
        for seed, one in enumerate(taught)
        for instruction in instructions
    ]


def edit(models: Models, settings: Settings, method: str, asked: Sequence[EditRequest]) -> list[Edited]:
    chosen = METHODS[method]
    asked = [job if job.target.edit.kind in chosen.adapter_for else replace(job, adapter=None) for job in asked]
    return [_checked(result) for _, result in sorted(chosen.edit(models, settings, asked), key=lambda pair: pair[0])]


def detect(models: Models, settings: Settings, taught: Sequence[TrainingSample]) -> None:
    for layout in find_layouts(models, settings, [Subject(one.picture, given=one.layout.objects) for one in taught]):
        _checked(layout)


def score(models: Models, settings: Settings, asked: Sequence[EditRequest], results: Sequence[Edited]) -> None:
    pairs = [ScoreRequest(job.picture, edited.picture, job.target) for job, edited in zip(asked, results, strict=True)]
    for scores in score_edits(models, settings, pairs):
        _checked(scores)


def arithmetic(models: Models, settings: Settings, taught: TrainingSample, job: EditRequest) -> tuple[int, int]:
    """FLOP of one training step, and of one guided edit's UNet passes.

    Each is a difference of two runs, which leaves out the encoders. A graph's replay cannot be counted.
    """
    plain = copy(models)
    plain.runtime = models.runtime.model_copy(update={"compile": "never"})

    def trained(steps: int) -> int:
        return flops(lambda: list(finetune(plain, resolve(settings.model_dump(), {"finetune.steps": steps}), [taught])))

    def edited(steps: int) -> int:
        with patch.object(pipeline, "LAUNCH_BOUND_ROWS", 0):
            return flops(lambda: edit(plain, resolve(settings.model_dump(), {"edit.steps": steps}), "paper", [job]))

    return trained(1) - trained(0), (edited(2) - edited(1)) * settings.edit.steps


def _checked(result: T | ItemError) -> T:
    if isinstance(result, ItemError):
        raise result
    return result
