"""Euler sampling with guidance and held regions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import torch
from diffusers import EulerDiscreteScheduler
from torch import Tensor


@dataclass(frozen=True, kw_only=True)
class Sampling:
    """What the rows of one batch share."""

    steps: int
    """Of the whole schedule."""
    taken: int
    """The last so many are run."""
    from_noise: bool
    """Even the highest noise leaves a picture's mean colour readable, so at full strength none of it is mixed in."""
    guided: int
    """The first so many of those run are guided."""
    guidance: float
    negative_prompt: str | None = None
    adapter_scale: float
    adapter_share: float
    deep_interval: int = 1

    @property
    def passes(self) -> int:
        return self.taken + self.guided


class Step(NamedTuple):
    timestep: float
    sigma: float
    next_sigma: float
    guided: bool
    adapted: bool
    deep: bool
    """It runs the whole UNet. Otherwise only the outer level runs, on the deep features of the last step that did."""


Predict = Callable[[Tensor, Step], Tensor]
"""The noise in a scaled latent."""


def schedule(scheduler: EulerDiscreteScheduler, sampling: Sampling) -> list[Step]:
    scheduler.set_timesteps(sampling.steps)
    taken = sampling.taken
    timesteps, sigmas = scheduler.timesteps[-taken:].tolist(), scheduler.sigmas[-taken - 1 :].tolist()
    return [
        Step(
            timesteps[i],
            sigmas[i],
            sigmas[i + 1],
            guided=i < sampling.guided,
            adapted=i < taken * sampling.adapter_share,
            deep=i % sampling.deep_interval == 0,
        )
        for i in range(taken)
    ]


def noise_from_velocity(velocity_BCHW: Tensor, scaled_BCHW: Tensor, sigma: float) -> Tensor:
    return (velocity_BCHW + sigma * scaled_BCHW) / (sigma**2 + 1) ** 0.5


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
