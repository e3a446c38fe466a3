"""Our fine-tuning and editing beside the usual loop, diffusers and the floor, in one process."""

from collections.abc import Iterator

import torch

from benchmarks.speed import ours, usual
from benchmarks.speed.timing import Row, matmul_rate, now, seconds
from qlcore.adapter.finetune import LARGEST_STACK, encode
from qlcore.models import Models, Workload
from qlcore.pack import Pack
from qlcore.settings import Settings, resolve

IMAGES, STEPS, EDITS = 100, 2100, 500
"""The paper's whole job."""
LONG_RUN = 10_000
CAP_GIB = 15
"""What a 16 GB card leaves beside the CUDA context."""


def compare(pack: Pack, settings: Settings, repair: float) -> Iterator[Row]:
    """The default edit is timed without repair, which a random detector would always ask for, and multiplied."""
    models = Models(pack, settings.runtime)
    models.workload = Workload(image_steps=IMAGES * STEPS, edits=EDITS)
    gpu = models.device.type == "cuda"
    stack = settings.runtime.stack or LARGEST_STACK
    shard, batches = (32, (1, 16, 32)) if gpu else (LARGEST_STACK, (1, 8, 16))
    yield "Precision", str(models.dtype)
    taught = ours.samples(max(shard, stack), settings)

    start = now()
    adapter = ours.train(models, settings, taught[:stack], ours.WARM_STEPS + 1).adapters[0]
    alike, mixed = (ours.jobs(taught, adapter, asked) for asked in (ours.INSTRUCTIONS[:1], ours.INSTRUCTIONS))
    brief = resolve(settings.model_dump(), {"anchored.steps": 2, "edit.steps": 2})
    ours.score(models, settings, alike, ours.edit(models, brief, "anchored", alike))
    cold = now() - start
    yield (
        "Loading, compiling for fine-tuning, first use",
        f"{cold:.0f} s, of which loading {models.loading_seconds:.0f} s",
    )

    full = ours.train(models, settings, taught[:stack], 35 if gpu else 15)
    left = IMAGES % stack or stack
    rest = ours.train(models, settings, taught[:left], 15)
    # The paper's job has too few edits to repay compiling for them. A long run has enough.
    short_run = seconds(lambda: ours.edit(models, settings, "anchored", mixed)) / len(mixed)
    models.workload = Workload(edits=LONG_RUN)
    compiling = seconds(lambda: ours.edit(models, brief, "anchored", alike))
    yield "Compiling for editing", f"{compiling:.0f} s"
    paper = seconds(lambda: ours.edit(models, settings, "paper", alike)) / len(alike)
    start = now()
    results = ours.edit(models, settings, "anchored", mixed)
    anchored = (now() - start) / len(mixed) * repair
    scoring = seconds(lambda: ours.score(models, settings, mixed, results)) / len(mixed)
    detecting = seconds(lambda: ours.detect(models, settings, taught)) / len(taught)

    pipeline, like = usual.load_pipeline(models, settings), encode(models, settings, taught[0]).features
    theirs = {}
    for batch in batches:
        usual.edit(pipeline, settings, like.embedding_SD[0], batch, 2)
        start = now()
        usual.edit(pipeline, settings, like.embedding_SD[0], batch, settings.edit.steps)
        theirs[batch] = (now() - start) / batch
    step = usual.training_step(pipeline, models, settings, taught[0], like)
    seconds(step, 2)
    loop, best, rate = seconds(step, 7), min(theirs.values()), matmul_rate(models)

    step_flops, edit_flops = ours.arithmetic(models, settings, taught[0], alike[0])

    def floor(count: int) -> str:
        return f"{count / rate * 1e3:.1f} ms: {count / 1e9:,.0f} GFLOP at {rate / 1e12:.3g} TFLOP/s"

    each = full.image_step_seconds
    yield "Fine-tuning: the usual loop", f"{loop * 1e3:.0f} ms an image-step"
    yield f"Fine-tuning: ours, {stack} stacked", f"{each * 1e3:.2f} ms, {loop / each:.1f}x"
    yield f"Fine-tuning: ours, the last {left} of {IMAGES}", f"{rest.image_step_seconds * 1e3:.2f} ms"
    yield "Fine-tuning: floor", floor(step_flops)
    for batch, time in theirs.items():
        yield f"Guided edit of {settings.edit.steps} steps: diffusers, batch of {batch}", f"{time * 1e3:.0f} ms"
    yield "Guided edit: ours (`paper`)", f"{paper * 1e3:.0f} ms, {best / paper:.2f}x the best batch"
    yield "Guided edit: floor, UNet only", floor(edit_flops)
    passes = sum(edited.unet_passes or 0 for edited in results) / len(results)
    yield "Default edit (`anchored`): first attempt", f"{anchored / repair * 1e3:.0f} ms, {passes:.1f} UNet passes"
    yield f"Default edit: times {repair} for repair", f"{anchored * 1e3:.0f} ms, {best / anchored:.2f}x the best batch"
    yield "Default edit: first attempt, not compiled", f"{short_run * 1e3:.0f} ms"
    yield "Detecting; scoring", f"{detecting * 1e3:.0f} ms a picture; {scoring * 1e3:.0f} ms an edit"
    training = STEPS * (each * (IMAGES - left) + rest.image_step_seconds * left)
    total = (
        cold + training + IMAGES * (detecting + full.set_up_seconds / stack) + EDITS * (short_run * repair + scoring)
    )
    yield f"{IMAGES} pictures at {STEPS} steps and {EDITS} edits, extrapolated", f"{total / 60:.1f} min"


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
