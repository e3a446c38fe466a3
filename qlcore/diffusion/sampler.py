"""Euler sampling with guidance and held regions."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from diffusers import EulerDiscreteScheduler
from torch import Tensor

from qlcore.settings.editing import EditSettings


class Step(NamedTuple):
    timestep: float
    sigma: float
    next_sigma: float
    guided: bool
    adapted: bool


Predict = Callable[[Tensor, Step], Tensor]
"""The noise in a scaled latent."""


def step_counts(settings: EditSettings, strength: float) -> tuple[int, int]:
    """How many steps a denoising of `strength` takes, and how many of them are guided."""
    steps = max(round(settings.steps * strength), 1)
    return steps, round(steps * settings.guided_share) if settings.guidance > 1 else 0


def schedule(scheduler: EulerDiscreteScheduler, settings: EditSettings, strength: float) -> list[Step]:
    """The last `strength` of the scheduler's steps."""
    scheduler.set_timesteps(settings.steps)
    steps, guided = step_counts(settings, strength)
    timesteps, sigmas = scheduler.timesteps[-steps:].tolist(), scheduler.sigmas[-steps - 1 :].tolist()
    return [
        Step(timesteps[i], sigmas[i], sigmas[i + 1], i < guided, i < steps * settings.adapter_share)
        for i in range(steps)
    ]


def sample(
    conditional: Predict,
    unconditional: Predict,
    steps: list[Step],
    guidance: float,
    x_BCHW: Tensor,
    hold: Callable[[Tensor, float], Tensor],
) -> Tensor:
    """Denoise `x`. After each step, `hold` puts back what must not change, at the new noise level."""
    for step in steps:
        scaled_BCHW = x_BCHW / (step.sigma**2 + 1) ** 0.5
        noise_BCHW = conditional(scaled_BCHW, step)
        if step.guided:
            noise_BCHW = torch.lerp(unconditional(scaled_BCHW, step), noise_BCHW, guidance)  # Eq. 9
        x_BCHW = hold(x_BCHW + (step.next_sigma - step.sigma) * noise_BCHW, step.next_sigma)
    return x_BCHW
