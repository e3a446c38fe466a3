"""Prompts to pictures: different images, adapters and seeds in one batch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from qlcore.adapter.baked import BakedAdapter
from qlcore.batching import fitting, in_batches
from qlcore.canvas import Size
from qlcore.diffusion.acceleration import choose_execution, replayed
from qlcore.diffusion.autoencoder import Autoencoder, load_autoencoder
from qlcore.diffusion.blocks import Blocks
from qlcore.diffusion.denoiser import Condition, Denoiser, load_denoiser
from qlcore.diffusion.sampler import Predict, Step, sample, schedule, step_counts
from qlcore.diffusion.text import load_text
from qlcore.errors import ItemError
from qlcore.layout import Mask
from qlcore.models import Models
from qlcore.settings.editing import EditSettings
from qlcore.threads import in_threads

LOADERS = (load_text, load_autoencoder, load_denoiser)
ROW_BYTES = 170_000_000
"""Activations, keys and values of one row of SDXL at 512 px."""
USUAL_PASSES = 30
"""Of a whole edit, which may consist of several short strokes."""
LAUNCH_BOUND_ROWS = 8
"""Up to this many rows, a GPU waits for kernel launches and a graph pays."""


@dataclass(frozen=True, kw_only=True)
class SampleRequest:
    """One picture to sample."""

    size: Size
    prompt: str
    seed: int
    adapter: BakedAdapter | None = None
    start: Image.Image | None = None
    """The picture to start from, at any size."""
    free: Mask | None = None
    """Where `start` may change, at `size`. None: everywhere."""
    result_size: Size | None = None
    """None: `size`."""


def passes(settings: EditSettings, strength: float = 1.0) -> int:
    """UNet passes that one stroke costs."""
    return sum(step_counts(settings, strength))


def generate(
    models: Models, settings: EditSettings, requests: Sequence[SampleRequest], strength: float = 1.0
) -> Iterator[tuple[int, Image.Image | ItemError]]:
    """Each stroke's index and picture. A `strength` below 1 runs only the last steps."""
    valid = []
    for index, request in enumerate(requests):
        try:
            models.get(load_text).check(request.prompt)
            valid.append(index)
        except ItemError as error:
            yield index, error
    for position, picture in in_batches(
        [requests[index] for index in valid],
        lambda request: _batch_size(models, request.size),
        lambda batch: _generate_batch(models, settings, batch, strength),
        group=lambda request: (request.size, request.adapter and request.adapter.site),
    ):
        yield valid[position], picture


def _batch_size(models: Models, size: Size) -> int:
    bytes_each = ROW_BYTES * models.get(load_denoiser).relative_cost(size)
    most = 32 if models.device.type == "cuda" else 8
    return models.runtime.batch or fitting(models.free_bytes() // 2, bytes_each, most)


@torch.no_grad()
def _generate_batch(
    models: Models, settings: EditSettings, requests: list[SampleRequest], strength: float
) -> list[Image.Image | ItemError]:
    denoiser, autoencoder = models.get(load_denoiser), models.get(load_autoencoder)
    size, count, cost = requests[0].size, len(requests), passes(settings, strength)
    most = max(_batch_size(models, size), count)
    relative_cost, run_passes = denoiser.relative_cost(size), models.workload.edits * max(cost, USUAL_PASSES)
    rows, blocks = choose_execution(
        models, ("paint", size), count, most, cost * relative_cost, run_passes * relative_cost
    )
    requests = requests + requests[-1:] * (rows - count)

    kept, dropped = _image_branches(denoiser, requests, settings.adapter_scale)
    prompts = models.get(load_text).encode([request.prompt for request in requests])
    shape = autoencoder.latent_shape(size)
    noises = [torch.randn(shape, generator=torch.Generator().manual_seed(request.seed)) for request in requests]
    noise_BCHW = torch.stack(noises).to(models.device)
    start_BCHW, free_BCHW = _starts(autoencoder, requests, noise_BCHW, blocks)
    steps = schedule(denoiser.scheduler, settings, strength)

    def hold(x_BCHW: Tensor, sigma: float) -> Tensor:
        return torch.where(free_BCHW, x_BCHW, start_BCHW + sigma * noise_BCHW)

    # Even the highest noise leaves a picture's mean colour readable, so at full strength nothing of it is mixed in.
    if strength == 1:
        first_BCHW = float(denoiser.scheduler.init_noise_sigma) * noise_BCHW
    else:
        first_BCHW = start_BCHW + steps[0].sigma * noise_BCHW
    latents_BCHW = sample(
        _predictor(denoiser, denoiser.condition(prompts, rows, size, kept), blocks, noise_BCHW),
        _predictor(denoiser, denoiser.condition(None, rows, size, dropped), blocks, noise_BCHW),
        steps,
        settings.guidance,
        hold(first_BCHW, steps[0].sigma),
        hold,
    )
    pictures = autoencoder.decode(latents_BCHW, blocks)
    return in_threads(lambda row: _resized(pictures[row], requests[row].result_size), range(count))


def _resized(picture: Image.Image | ItemError, size: Size | None) -> Image.Image | ItemError:
    return picture if size is None or isinstance(picture, ItemError) else picture.resize(size, Image.Resampling.LANCZOS)


def _image_branches(
    denoiser: Denoiser, requests: list[SampleRequest], scale: float
) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """Keys and values with the image condition and without. Attention is linear in values, so they take lambda."""
    adapters = [request.adapter for request in requests if request.adapter]
    if not adapters:
        return {}, {}
    kept = denoiser.split(adapters[0].site, torch.stack([adapter.kept_ND for adapter in adapters]))
    dropped = denoiser.split(adapters[0].site, torch.stack([adapter.dropped_ND for adapter in adapters]))
    for keys_values_BND in (*kept.values(), *dropped.values()):
        keys_values_BND.chunk(2, -1)[1].mul_(scale)
    return kept, dropped


def _starts(
    autoencoder: Autoencoder, requests: list[SampleRequest], like_BCHW: Tensor, blocks: Blocks
) -> tuple[Tensor, Tensor]:
    """The latents to start from, and the cells in which any pixel is free."""
    size = requests[0].size
    start_BCHW = torch.zeros_like(like_BCHW)
    if started := {row: request.start for row, request in enumerate(requests) if request.start is not None}:
        start_BCHW[list(started)] = autoencoder.encode(list(started.values()), size, blocks)
    free_BHW = np.stack([np.ones(size[::-1], bool) if request.free is None else request.free for request in requests])
    free_BCHW = torch.from_numpy(free_BHW).to(like_BCHW.device)[:, None].float()
    return start_BCHW, F.max_pool2d(free_BCHW, autoencoder.factor) > 0


def _predictor(denoiser: Denoiser, condition: Condition, blocks: Blocks, like_BCHW: Tensor) -> Predict:
    input_BCHW, timestep_B = torch.empty_like(like_BCHW), like_BCHW.new_empty(len(like_BCHW))

    def forward() -> Tensor:
        return denoiser(input_BCHW, timestep_B, condition, blocks)

    run = replayed(forward, denoiser.device, warm_ups=1) if len(like_BCHW) <= LAUNCH_BOUND_ROWS else forward

    def predict(x_BCHW: Tensor, step: Step) -> Tensor:
        if not step.adapted:
            # In place, so that a graph and compiled code stay valid.
            for keys_values_BND in condition.image.values():
                keys_values_BND.zero_()
        input_BCHW.copy_(x_BCHW)
        timestep_B.fill_(step.timestep)
        return run()

    return predict
