"""Prompts to pictures: different images, adapters and seeds in one batch."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from PIL import Image
from torch import Tensor

from qlcore.adapter.baked import BakedAdapter
from qlcore.batching import fitting, in_batches
from qlcore.canvas import Size
from qlcore.diffusion.acceleration import Execution, choose_execution, execute, replayed
from qlcore.diffusion.autoencoder import Autoencoder, load_autoencoder
from qlcore.diffusion.blocks import Blocks
from qlcore.diffusion.denoiser import Condition, Denoiser, Prediction, load_denoiser
from qlcore.diffusion.sampler import Predict, Sampling, Step, noise_from_velocity, sample, schedule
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
"""Of a whole edit, which may consist of several short samplings."""
LAUNCH_BOUND_ROWS = 8
"""Up to this many rows of 512 px, a GPU waits for kernel launches and a graph pays."""


@dataclass(frozen=True, kw_only=True)
class SampleRequest:
    """One picture to sample."""

    size: Size
    prompt: str
    seed: int
    adapter: BakedAdapter | None = None
    start: Image.Image | None = None
    """The picture to start from, at any size."""
    mask: Mask | None = None
    """Where an inpainter draws, at `size`. `generate` always draws everywhere."""
    result_size: Size | None = None
    """None: `size`."""


class Latents(NamedTuple):
    """What a batch's denoising begins with."""

    noise_BCHW: Tensor
    start_BCHW: Tensor | None = None
    free_BCHW: Tensor | None = None
    """Elsewhere `start` is put back after each step."""
    known_BCHW: Tensor | None = None
    """An inpainting UNet's further input channels."""


Prepare = Callable[[Autoencoder, Denoiser, list[SampleRequest], Blocks], Latents]


def passes(settings: EditSettings, strength: float = 1.0) -> int:
    """UNet passes that `generate` spends on one picture."""
    return _sampling(settings, strength).passes


def generate(
    models: Models, settings: EditSettings, requests: Sequence[SampleRequest], strength: float = 1.0
) -> Iterator[tuple[int, Image.Image | ItemError]]:
    """Each request's index and picture, from the backbone. A `strength` below 1 runs only the last steps."""
    return sample_pictures(models, models.get(load_denoiser), _sampling(settings, strength), requests, _latents)


def sample_pictures(
    models: Models, denoiser: Denoiser, sampling: Sampling, requests: Sequence[SampleRequest], prepare: Prepare
) -> Iterator[tuple[int, Image.Image | ItemError]]:
    """Each request's index and picture, as its batch finishes."""
    valid = []
    for index, request in enumerate(requests):
        try:
            for prompt in (request.prompt, sampling.negative_prompt or ""):
                models.get(load_text).check(prompt)
            valid.append(index)
        except ItemError as error:
            yield index, error

    def most(request: SampleRequest) -> int:
        bytes_each = ROW_BYTES * denoiser.relative_cost(request.size)
        return models.runtime.batch or fitting(
            models.free_bytes() // 2, bytes_each, 32 if models.device.type == "cuda" else 8
        )

    def work(batch: list[SampleRequest]) -> list[Image.Image | ItemError]:
        size, count, cost = batch[0].size, len(batch), denoiser.relative_cost(batch[0].size)
        run_passes = models.workload.edits * max(sampling.passes, USUAL_PASSES)

        def padded(execution: Execution) -> list[Image.Image | ItemError]:
            rows = batch + batch[-1:] * (execution.rows - count)
            return _sample_batch(models, denoiser, sampling, rows, prepare, execution.blocks)

        full = max(most(batch[0]), count)
        chosen = choose_execution(models, ("sample", size), count, full, sampling.passes * cost, run_passes * cost)
        pictures = execute(chosen, count, padded)
        return in_threads(lambda row: _resized(pictures[row], batch[row].result_size), range(count))

    for position, picture in in_batches(
        [requests[index] for index in valid],
        most,
        work,
        group=lambda request: (request.size, request.adapter and request.adapter.site),
    ):
        yield valid[position], picture


def draw_noise(autoencoder: Autoencoder, size: Size, generators: Sequence[torch.Generator]) -> Tensor:
    """A latent from each generator. They are the CPU's, so that a seed means the same on every device."""
    noises = [torch.randn(autoencoder.latent_shape(size), generator=generator) for generator in generators]
    return torch.stack(noises).to(autoencoder.vae.device)


def _sampling(settings: EditSettings, strength: float) -> Sampling:
    taken = max(round(settings.steps * strength), 1)
    return Sampling(
        steps=settings.steps,
        taken=taken,
        from_noise=strength == 1,
        guided=round(taken * settings.guided_share) if settings.guidance > 1 else 0,
        guidance=settings.guidance,
        adapter_scale=settings.adapter_scale,
        adapter_share=settings.adapter_share,
    )


def _latents(autoencoder: Autoencoder, _: Denoiser, requests: list[SampleRequest], blocks: Blocks) -> Latents:
    size = requests[0].size
    noise_BCHW = draw_noise(autoencoder, size, [torch.Generator().manual_seed(request.seed) for request in requests])
    start_BCHW = torch.zeros_like(noise_BCHW)
    if started := {row: request.start for row, request in enumerate(requests) if request.start is not None}:
        start_BCHW[list(started)] = autoencoder.encode(list(started.values()), size, blocks)
    return Latents(noise_BCHW, start_BCHW)


@torch.no_grad()
def _sample_batch(
    models: Models,
    denoiser: Denoiser,
    sampling: Sampling,
    requests: list[SampleRequest],
    prepare: Prepare,
    blocks: Blocks,
) -> list[Image.Image | ItemError]:
    autoencoder, text = models.get(load_autoencoder), models.get(load_text)
    size, rows = requests[0].size, len(requests)
    kept, dropped = _image_branches(denoiser, requests, sampling.adapter_scale)
    prompts = text.encode([request.prompt for request in requests])
    negative = text.encode([sampling.negative_prompt]) if sampling.negative_prompt and sampling.guided else None
    noise_BCHW, start_BCHW, free_BCHW, _ = latents = prepare(autoencoder, denoiser, requests, blocks)
    steps = schedule(denoiser.scheduler, sampling)

    def noised(sigma: float) -> Tensor:
        assert start_BCHW is not None
        return start_BCHW + sigma * noise_BCHW

    def hold(x_BCHW: Tensor, sigma: float) -> Tensor:
        return x_BCHW if free_BCHW is None else torch.where(free_BCHW, x_BCHW, noised(sigma))

    graphed = rows * max(size[0] * size[1] / 512**2, 1) <= LAUNCH_BOUND_ROWS
    latents_BCHW = sample(
        _predictor(denoiser, denoiser.condition(prompts, rows, size, kept), blocks, latents, graphed),
        _predictor(denoiser, denoiser.condition(negative, rows, size, dropped), blocks, latents, graphed),
        steps,
        sampling.guidance,
        float(denoiser.scheduler.init_noise_sigma) * noise_BCHW if sampling.from_noise else noised(steps[0].sigma),
        hold,
    )
    return autoencoder.decode(latents_BCHW, blocks)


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


def _predictor(denoiser: Denoiser, condition: Condition, blocks: Blocks, latents: Latents, graphed: bool) -> Predict:
    input_BCHW = torch.cat([part for part in (latents.noise_BCHW, latents.known_BCHW) if part is not None], 1)
    timestep_B = input_BCHW.new_empty(len(input_BCHW))
    deep_BCHW = None

    def whole() -> Prediction:
        return denoiser(input_BCHW, timestep_B, condition, blocks)

    run_whole = replayed(whole, denoiser.device, warm_ups=1) if graphed else whole

    def predict(x_BCHW: Tensor, step: Step) -> Tensor:
        nonlocal deep_BCHW
        if not step.adapted:
            # In place, so that a graph and compiled code stay valid.
            for keys_values_BND in condition.image.values():
                keys_values_BND.zero_()
        input_BCHW[:, : x_BCHW.shape[1]] = x_BCHW
        timestep_B.fill_(step.timestep)
        output_BCHW, deep_BCHW = (
            run_whole() if step.deep else denoiser(input_BCHW, timestep_B, condition, blocks, deep_BCHW)
        )
        return noise_from_velocity(output_BCHW, x_BCHW, step.sigma) if denoiser.predicts_velocity else output_BCHW

    return predict
