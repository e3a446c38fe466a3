"""The inpainter: the trained UNet with five more input channels, for the mask and the picture around it."""

from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from diffusers import EulerDiscreteScheduler, UNet2DConditionModel
from torch import Tensor

from recipe.encoding import encode_prompts, load_encoders
from recipe.holes import draw_example
from recipe.training import TrainingRun, fit
from recipe.unet import TIME_IDS

GAIN = 8.0
"""The new channels start at zero. Training scales them up, so that they learn this much faster than the rest."""
TRAINED = ("conv_", "down_blocks.0", "down_blocks.1", "up_blocks.1", "up_blocks.2")
"""The two outer levels. The deepest, which holds the adapter's site, stays as it is."""
READS_THE_SITE = "up_blocks.1.resnets.0"


class Examples(NamedTuple):
    latents_BCHW: Tensor
    known_BCHW: Tensor
    """The mask, then the latents of the picture with grey in the hole, as diffusers' pipeline makes them."""
    text_BND: Tensor
    pooled_BD: Tensor


def train(run: TrainingRun) -> None:
    sdxl = run.folder / "sdxl"
    if not (sdxl / "unet").is_dir():
        raise SystemExit(f"The inpainter needs the part unet in {run.folder}. Train it first.")
    examples = _encode(run)
    unet = _widened(UNet2DConditionModel.from_pretrained(sdxl / "unet", dtype=torch.float32))
    unet.to(run.device, memory_format=torch.channels_last)
    for name, weight in unet.named_parameters():
        weight.requires_grad_(name.startswith(TRAINED) and not name.startswith(READS_THE_SITE))
    alphas = EulerDiscreteScheduler.from_pretrained(sdxl / "scheduler").alphas_cumprod.to(run.device)
    time_ids_BD = torch.tensor([TIME_IDS] * run.batch, dtype=torch.float32, device=run.device)

    def loss_of(rows_B: Tensor) -> Tensor:
        batch = Examples(*(column[rows_B] for column in examples))
        worded_B = run.uniform(0, 1, run.batch) > 0.1
        # Evenly spread over each batch, and mostly at high noise, where the new channels tell the UNet most.
        spread_B = (torch.arange(run.batch, device=run.device) + run.uniform(0, 1, run.batch)) / run.batch
        timestep_B = (spread_B**0.6 * len(alphas)).long().clamp(max=len(alphas) - 1)
        alpha_BCHW = alphas[timestep_B, None, None, None]
        noise_BCHW = torch.randn_like(batch.latents_BCHW) + 0.1 * torch.randn_like(batch.latents_BCHW[..., :1, :1])
        noisy_BCHW = alpha_BCHW.sqrt() * batch.latents_BCHW + (1 - alpha_BCHW).sqrt() * noise_BCHW
        input_BCHW = torch.cat([noisy_BCHW, GAIN * batch.known_BCHW], 1).contiguous(memory_format=torch.channels_last)
        added = {"text_embeds": batch.pooled_BD * worded_B[:, None], "time_ids": time_ids_BD}
        with run.autocast():
            guess_BCHW = unet(
                input_BCHW, timestep_B, batch.text_BND * worded_B[:, None, None], added_cond_kwargs=added
            ).sample
        weight_BCHW = alpha_BCHW.reciprocal().clamp(max=30) * (0.5 + batch.known_BCHW[:, :1])
        return (weight_BCHW * (guess_BCHW.float() - noise_BCHW).square()).mean()

    def save() -> None:
        weights = {name: weight.detach().to("cpu", copy=True) for name, weight in unet.state_dict().items()}
        weights["conv_in.weight"][:, unet.config.out_channels :] *= GAIN
        saved = UNet2DConditionModel.from_config(unet.config)
        saved.load_state_dict(weights)
        saved.half().save_pretrained(run.folder / "inpainter/unet")

    fit(run, unet, loss_of, rate=6e-4, smoothing=0.98, checkpoint=save)
    save()


def _widened(plain: UNet2DConditionModel) -> UNet2DConditionModel:
    channels = plain.config.in_channels
    unet = UNet2DConditionModel.from_config(plain.config, in_channels=2 * channels + 1)
    weights = plain.state_dict()
    weights["conv_in.weight"] = F.pad(weights["conv_in.weight"], (0, 0, 0, 0, 0, channels + 1))
    unet.load_state_dict(weights)
    return unet


@torch.no_grad()
def _encode(run: TrainingRun) -> Examples:
    parts = load_encoders(run)
    vae = parts["vae"].to(run.device, torch.float32, memory_format=torch.channels_last)

    def latents(pixels_BCHW: Tensor) -> Tensor:
        return vae.encode(pixels_BCHW).latent_dist.mean * vae.config.scaling_factor

    chunks = []
    for indices in torch.arange(run.scenes).split(run.batch):
        pictures, holes, prompts = zip(*(draw_example(run.seed, index) for index in indices.tolist()), strict=True)
        pixels_BCHW = torch.from_numpy(np.stack(pictures)).to(run.device).permute(0, 3, 1, 2) / 127.5 - 1
        hole_BCHW = torch.from_numpy(np.stack(holes)).to(run.device)[:, None].float()
        around_BCHW = latents(pixels_BCHW * (1 - hole_BCHW))
        known_BCHW = torch.cat([F.interpolate(hole_BCHW, around_BCHW.shape[2:]), around_BCHW], 1)
        chunks.append(Examples(latents(pixels_BCHW), known_BCHW, *encode_prompts(run, parts, prompts)))
    return Examples(*map(torch.cat, zip(*chunks, strict=True)))
