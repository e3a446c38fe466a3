"""SDXL inpainting in batches, with the pictures' adapters.

A UNet of nine input channels is shown the mask and the picture around it. With four, that part is only held in the
latents. Without `inpaint.hold` and the savings, it equals diffusers' `StableDiffusionXLInpaintPipeline`.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from qlcore.diffusion.autoencoder import Autoencoder, load_autoencoder
from qlcore.diffusion.blocks import Blocks
from qlcore.diffusion.denoiser import Denoiser, denoiser_loader
from qlcore.diffusion.pipeline import Latents, SampleRequest, draw_noise, sample_pictures
from qlcore.diffusion.sampler import Sampling
from qlcore.diffusion.text import load_text
from qlcore.errors import ItemError
from qlcore.inpainters import Inpainted, InpaintRequest
from qlcore.models import Models
from qlcore.pack import Pack
from qlcore.settings import Settings


def loaders(pack: Pack) -> tuple[Callable[[Models], Any], ...]:
    return load_text, load_autoencoder, denoiser_loader(pack, "inpainter")


def inpaint(models: Models, settings: Settings, requests: Sequence[InpaintRequest]) -> list[Inpainted | ItemError]:
    groups: dict[Sampling, list[int]] = defaultdict(list)
    for index, request in enumerate(requests):
        groups[sampling_of(settings, request)].append(index)
    answers: dict[int, Inpainted | ItemError] = {}
    for sampling, indices in groups.items():
        samples = [_as_sample(settings, requests[index]) for index in indices]
        denoiser = models.get(denoiser_loader(models.pack, "inpainter"))
        prepare = partial(_latents, sampling.from_noise, settings.inpaint.hold)
        for position, picture in sample_pictures(models, denoiser, sampling, samples, prepare):
            index = indices[position]
            answers[index] = picture if isinstance(picture, ItemError) else Inpainted(picture, sampling.passes)
    return [answers[index] for index in range(len(requests))]


def sampling_of(settings: Settings, request: InpaintRequest) -> Sampling:
    ours, guidance = settings.anchored, settings.edit.guidance
    taken = max(int(ours.steps * request.strength), 1)
    return Sampling(
        steps=ours.steps,
        taken=taken,
        from_noise=request.strength == 1,
        guided=round(taken * ours.guided_share) if request.prompt and guidance > 1 else 0,
        guidance=guidance,
        negative_prompt=None if request.verbatim else settings.inpaint.negative_prompt,
        adapter_scale=settings.edit.adapter_scale,
        adapter_share=ours.adapter_share,
        deep_interval=settings.inpaint.deep_interval,
    )


def full_prompt(settings: Settings, request: InpaintRequest) -> str:
    if request.verbatim or not request.prompt:
        return request.prompt
    return settings.inpaint.prompt.replace("{prompt}", request.prompt)


def _as_sample(settings: Settings, request: InpaintRequest) -> SampleRequest:
    return SampleRequest(
        size=request.picture.size,
        prompt=full_prompt(settings, request),
        seed=request.seed,
        adapter=request.adapter,
        start=request.picture,
        mask=request.mask,
    )


def _latents(
    from_noise: bool,
    hold: bool,
    autoencoder: Autoencoder,
    denoiser: Denoiser,
    requests: list[SampleRequest],
    blocks: Blocks,
) -> Latents:
    """Noise is drawn in diffusers' order, so that a seed gives the same picture here as there."""
    size, generators = requests[0].size, [torch.Generator().manual_seed(request.seed) for request in requests]

    def noise() -> Tensor:
        return draw_noise(autoencoder, size, generators)

    pixels_BCHW = autoencoder.pixels([request.start for request in requests if request.start], size)
    mask_BCHW = torch.from_numpy(np.stack([np.asarray(request.mask) for request in requests]))[:, None].to(pixels_BCHW)
    free_BCHW = F.interpolate(mask_BCHW, autoencoder.latent_shape(size)[1:]).float()
    start_BCHW = None
    if hold or not (from_noise and denoiser.sees_mask):
        start_BCHW = autoencoder.encode_pixels(pixels_BCHW, blocks, noise())
    noise_BCHW = noise()
    if not denoiser.sees_mask:
        return Latents(noise_BCHW, start_BCHW, free_BCHW > 0)
    around_BCHW = autoencoder.encode_pixels(pixels_BCHW * (1 - mask_BCHW), blocks, noise())
    touched_BCHW = F.max_pool2d(mask_BCHW.float(), autoencoder.factor) > 0
    # A mask that takes most of the frame's rim is a background. There is no ground to join, and holding dulls it.
    rim_BN = torch.cat([mask_BCHW[..., (0, -1), :].flatten(1), mask_BCHW[..., (0, -1)].flatten(1)], 1)
    touched_BCHW |= (rim_BN.float().mean(1) > 0.5)[:, None, None, None]
    return Latents(noise_BCHW, start_BCHW, touched_BCHW if hold else None, torch.cat([free_BCHW, around_BCHW], 1))
