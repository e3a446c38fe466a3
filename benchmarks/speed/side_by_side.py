"""Our fine-tuning and editing beside the usual loop, diffusers and the floor. Each part is one process's work."""

from collections.abc import Callable, Iterator
from functools import partial

import torch

from benchmarks.speed import ours, usual
from benchmarks.speed.timing import Row, matmul_rate, now, seconds
from qlcore.adapter.finetune import encode
from qlcore.adapter.trainer import LARGEST_STACK
from qlcore.models import Models, Workload
from qlcore.pack import Pack
from qlcore.settings import Settings, resolve

LONG_RUN = Workload(image_steps=100 * 2100, edits=10_000)
"""Enough to repay compiling."""
CAP_GIB = 15
"""What a 16 GB card leaves beside the CUDA context."""


def fine_tuning(pack: Pack, settings: Settings) -> Iterator[Row]:
    models = _for_a_long_run(pack, settings)
    taught = ours.samples(settings.runtime.stack or LARGEST_STACK, settings)
    cold = seconds(lambda: ours.train(models, settings, taught, ours.WARM_STEPS + 1))
    yield "Fine-tuning: loading, compiling, first use", f"{cold:.0f} s, of which loading {models.loading_seconds:.0f} s"
    each = ours.train(models, settings, taught, 35 if models.device.type == "cuda" else 15).image_step_seconds
    like = encode(models, settings, taught[0]).features
    step = usual.training_step(usual.load_pipeline(models, settings), models, settings, taught[0], like)
    seconds(step, 2)
    loop = seconds(step, 7)
    yield "Fine-tuning: the usual loop", f"{loop * 1e3:.0f} ms an image-step"
    yield f"Fine-tuning: ours, {len(taught)} stacked", f"{each * 1e3:.2f} ms, {loop / each:.1f}x"
    yield "Fine-tuning: floor", _floor(models, ours.step_flops(models, settings, taught[0]))


def default_edit(pack: Pack, settings: Settings, repair: float) -> Iterator[Row]:
    """It is timed without repair, which a random detector would always ask for, and multiplied."""
    models = _for_a_long_run(pack, settings)
    taught = ours.samples(16, settings)
    adapter = ours.train(models, settings, taught[:1], ours.WARM_STEPS + 1).adapters[0]
    asked = ours.jobs(taught, adapter, ours.INSTRUCTIONS)
    brief = resolve(settings.model_dump(), {"anchored.steps": 4})
    cold = seconds(lambda: ours.score(models, settings, asked[:1], ours.edit(models, brief, "anchored", asked)[:1]))
    yield "Default edit: compiling and first use", f"{cold:.0f} s"
    start = now()
    results = ours.edit(models, settings, "anchored", asked)
    first = (now() - start) / len(asked)
    scoring = seconds(lambda: ours.score(models, settings, asked, results)) / len(asked)
    ours.detect(models, settings, taught[:1])
    detecting = seconds(lambda: ours.detect(models, settings, taught)) / len(taught)
    passes = sum(edited.unet_passes or 0 for edited in results) / len(results)

    pipeline, steps = usual.load_inpainting(models), settings.edit.steps
    theirs = _by_batch(lambda batch, steps: usual.inpaint(pipeline, settings, taught[0].picture, batch, steps), steps)
    for batch, time in theirs.items():
        yield f"Inpainting in {steps} guided steps: diffusers, batch of {batch}", f"{time * 1e3:.0f} ms"
    yield "Default edit (`anchored`): first attempt", f"{first * 1e3:.0f} ms, {passes:.1f} UNet passes"
    each = first * repair
    yield (
        f"Default edit: times {repair} for repair",
        f"{each * 1e3:.0f} ms, {min(theirs.values()) / each:.2f}x the best batch",
    )
    yield "Detecting; scoring", f"{detecting * 1e3:.0f} ms a picture; {scoring * 1e3:.0f} ms an edit"


def paper_edit(pack: Pack, settings: Settings) -> Iterator[Row]:
    models = _for_a_long_run(pack, settings)
    taught = ours.samples(32 if models.device.type == "cuda" else 8, settings)
    adapter = ours.train(models, settings, taught[:1], ours.WARM_STEPS + 1).adapters[0]
    asked = ours.jobs(taught, adapter, ours.INSTRUCTIONS[:1])
    ours.edit(models, resolve(settings.model_dump(), {"edit.steps": 2}), "paper", asked)
    each = seconds(lambda: ours.edit(models, settings, "paper", asked)) / len(asked)

    pipeline, steps = usual.load_pipeline(models, settings), settings.edit.steps
    embedding_D = encode(models, settings, taught[0]).features.embedding_SD[0]
    theirs = _by_batch(lambda batch, steps: usual.edit(pipeline, settings, embedding_D, batch, steps), steps)
    for batch, time in theirs.items():
        yield f"Text to image in {steps} guided steps: diffusers, batch of {batch}", f"{time * 1e3:.0f} ms"
    yield "The same: ours (`paper`)", f"{each * 1e3:.0f} ms, {min(theirs.values()) / each:.2f}x the best batch"
    yield "The same: floor, UNet only", _floor(models, ours.edit_flops(models, settings, asked[0]))


def under_a_cap(pack: Pack, settings: Settings) -> Iterator[Row]:
    if not torch.cuda.is_available():
        return
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    torch.cuda.set_per_process_memory_fraction(min(CAP_GIB * 2**30 / torch.cuda.mem_get_info()[1], 1.0))
    models, taught = Models(pack, settings.runtime), ours.samples(4, settings)
    ours.detect(models, settings, taught)
    trained = ours.train(models, settings, taught, 10)
    asked = ours.jobs(taught, trained.adapters[0], ours.INSTRUCTIONS)
    ours.score(models, settings, asked, ours.edit(models, settings, "anchored", asked))
    peak = torch.cuda.max_memory_reserved() / 2**30
    yield (
        f"Every stage under a {CAP_GIB} GiB cap",
        f"peak {peak:.1f} GiB, {trained.image_step_seconds * 1e3:.1f} ms an image-step",
    )


def _for_a_long_run(pack: Pack, settings: Settings) -> Models:
    models = Models(pack, settings.runtime)
    models.workload = LONG_RUN
    return models


def _by_batch(call: Callable[[int, int], None], steps: int) -> dict[int, float]:
    """Seconds for each picture, at each batch size that fits."""
    times = {}
    for batch in (1, 4, 8, 16):
        try:
            call(batch, 2)
            times[batch] = seconds(partial(call, batch, steps)) / batch
        except torch.OutOfMemoryError:
            break
    return times


def _floor(models: Models, count: int) -> str:
    rate = matmul_rate(models)
    return f"{count / rate * 1e3:.1f} ms: {count / 1e9:,.0f} GFLOP at {rate / 1e12:.3g} TFLOP/s"
