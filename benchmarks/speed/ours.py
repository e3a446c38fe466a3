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
from qlcore.detectors.seen import load_seen
from qlcore.diffusion import pipeline
from qlcore.errors import ItemError
from qlcore.language.instructions import parse_instruction
from qlcore.layout import Layout
from qlcore.methods import METHODS
from qlcore.methods.request import Edited, EditRequest
from qlcore.metrics import ScoreRequest, score_edits
from qlcore.models import Models
from qlcore.planner import plan_target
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
    return Image.fromarray((np.asarray(picture.resize(size)) + grain_HWC).clip(0, 255).round().astype(np.uint8))


def train(models: Models, settings: Settings, taught: Sequence[TrainingSample], steps: int) -> Training:
    """Time the steady steps of the first stack of the default method's adapters, none of which stops early."""
    marks: list[tuple[float, int]] = []
    calls = 0

    def count(images: int) -> None:
        nonlocal calls
        calls += 1
        if calls in (WARM_STEPS, steps):
            marks.append((now(), images))

    start, loading = now(), models.loading_seconds
    finished = finetune(models, _for_steps(settings, steps), taught, on_steps=count, unet="inpainter")
    results = [_checked(result) for _, result in sorted(finished, key=lambda pair: pair[0])]
    total = now() - start - (models.loading_seconds - loading)
    (first, images), (last, _) = marks
    each = (last - first) / (steps - WARM_STEPS) / images
    return Training([result.adapter for result in results], each, total - each * steps * len(taught))


def jobs(taught: Sequence[TrainingSample], adapter: BakedAdapter, instructions: Sequence[str]) -> list[EditRequest]:
    return [
        EditRequest(
            picture=one.picture,
            target=plan_target(one.layout, parse_instruction(instruction), seed, picture=one.picture),
            seed=seed,
            adapter=adapter,
        )
        for seed, one in enumerate(taught)
        for instruction in instructions
    ]


def edit(models: Models, settings: Settings, method: str, asked: Sequence[EditRequest]) -> list[Edited]:
    models.get(load_seen).forget()  # A second timing would find its results already checked.
    chosen = METHODS[method]
    asked = [job if job.target.edit.kind in chosen.adapter_for else replace(job, adapter=None) for job in asked]
    return [_checked(result) for _, result in sorted(chosen.edit(models, settings, asked), key=lambda pair: pair[0])]


def detect(models: Models, settings: Settings, taught: Sequence[TrainingSample]) -> None:
    models.get(load_seen).forget()
    for layout in find_layouts(models, settings, [Subject(one.picture, given=one.layout.objects) for one in taught]):
        _checked(layout)


def score(models: Models, settings: Settings, asked: Sequence[EditRequest], results: Sequence[Edited]) -> None:
    pairs = [ScoreRequest(job.picture, edited.picture, job.target) for job, edited in zip(asked, results, strict=True)]
    for scores in score_edits(models, settings, pairs):
        _checked(scores)


def step_flops(models: Models, settings: Settings, taught: TrainingSample) -> int:
    """Of one training step. Like `edit_flops`, it is a difference of two runs, which leaves out the encoders."""
    plain = _uncompiled(models)

    def trained(steps: int) -> int:
        return flops(lambda: list(finetune(plain, _for_steps(settings, steps), [taught], unet="inpainter")))

    return trained(1) - trained(0)


def edit_flops(models: Models, settings: Settings, job: EditRequest) -> int:
    """Of the UNet passes of one edit by `paper`."""
    plain = _uncompiled(models)

    def edited(steps: int) -> int:
        with patch.object(pipeline, "LAUNCH_BOUND_ROWS", 0):  # A graph's replay cannot be counted.
            return flops(lambda: edit(plain, resolve(settings.model_dump(), {"edit.steps": steps}), "paper", [job]))

    return (edited(2) - edited(1)) * settings.edit.steps


def _uncompiled(models: Models) -> Models:
    plain = copy(models)
    plain.runtime = models.runtime.model_copy(update={"compile": "never"})
    return plain


def _for_steps(settings: Settings, steps: int) -> Settings:
    return resolve(settings.model_dump(), {"finetune.steps": steps, "early_stop.enabled": False})


def _checked(result: T | ItemError) -> T:
    if isinstance(result, ItemError):
        raise result
    return result
