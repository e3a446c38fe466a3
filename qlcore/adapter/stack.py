"""Many images' adapters training in one UNet batch, each with its own weights, optimiser state and noise."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass

import torch
from safetensors.torch import load, save
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from qlcore.adapter.baked import BakedAdapter
from qlcore.adapter.network import Features, QLAdapter
from qlcore.adapter.stacked import restack
from qlcore.canvas import Size
from qlcore.diffusion.acceleration import replayed
from qlcore.diffusion.blocks import Blocks
from qlcore.diffusion.denoiser import Denoiser
from qlcore.diffusion.text import Prompts
from qlcore.settings.training import FinetuneSettings

LOSS_SCALE = 1024
"""Keeps float16 gradients from underflowing. Adam is blind to it once its epsilon is scaled alike."""
MOMENTS = ("exp_avg", "exp_avg_sq")
SAFE_ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
"""cuDNN's attention can return NaN gradients on Hopper GPUs."""


@dataclass(frozen=True, kw_only=True)
class Example:
    """One image, encoded once."""

    size: Size
    features: Features
    latent_CHW: Tensor
    seed: int
    checkpoint: bytes | None = None


class Stack:
    """No operation mixes rows, so an image's result, a non-finite one included, never reaches its neighbours."""

    def __init__(
        self,
        denoiser: Denoiser,
        blocks: Blocks,
        untrained: QLAdapter,
        empty_text: Prompts,
        examples: Sequence[Example],
        settings: FinetuneSettings,
    ) -> None:
        self._denoiser, self._blocks, self._settings = denoiser, blocks, settings
        device, rows = denoiser.device, len(examples)
        self._seeds = [example.seed for example in examples]
        self._features = Features.join([example.features for example in examples])
        self._clean_SCHW = torch.stack([example.latent_CHW for example in examples])
        self._condition = denoiser.condition(empty_text, rows, examples[0].size, {})
        self._alphas = denoiser.scheduler.alphas_cumprod.to(device)
        self._noise_SCHW = torch.empty_like(self._clean_SCHW)
        self._timestep_S = torch.empty(rows, dtype=torch.long, device=device)
        self._kept_S = torch.empty(rows, dtype=torch.bool, device=device)
        self.losses = torch.zeros(settings.steps, rows, device=device)
        self.steps_done = 0

        saved = [load(example.checkpoint) for example in examples if example.checkpoint]
        self.network = deepcopy(untrained, {id(untrained.pretrained): untrained.pretrained})
        restack(self.network, saved or [untrained.state_dict()] * rows, device)
        self._optimiser = torch.optim.AdamW(
            self.network.parameters(),
            settings.learning_rate,
            eps=1e-8 * LOSS_SCALE,
            weight_decay=settings.weight_decay,
            fused=True,
            capturable=device.type == "cuda",
        )
        if saved:
            self._resume(saved)

    def train(self) -> Iterator[int]:
        """Take the remaining steps, yielding the count after each. Nothing here waits for the GPU."""
        run = replayed(self._step, self._denoiser.device, warm_ups=2)
        while self.steps_done < self._settings.steps:
            self._draw()
            self.losses[self.steps_done] = run()
            self.steps_done += 1
            yield self.steps_done

    @torch.no_grad()
    def bake(self) -> list[BakedAdapter]:
        kept, dropped = (
            self.network(self._features, torch.full_like(self._kept_S, keep)).half().cpu() for keep in (True, False)
        )
        return [
            BakedAdapter(self.network.settings.site, a.clone(), b.clone()) for a, b in zip(kept, dropped, strict=True)
        ]

    def weights(self, row: int) -> dict[str, Tensor]:
        return {name: weight[row : row + 1] for name, weight in self.network.state_dict().items()}

    def checkpoint(self, row: int) -> bytes:
        """All that one image needs to go on, in any other stack."""
        moments = {
            f"{name}/{moment}": self._optimiser.state[parameter][moment][row : row + 1]
            for name, parameter in self.network.named_parameters()
            for moment in MOMENTS
        }
        return save({**self.weights(row), **moments, "losses": self.losses[: self.steps_done, row].contiguous()})

    def _resume(self, saved: list[dict[str, Tensor]]) -> None:
        device = self._denoiser.device
        self.steps_done = len(saved[0]["losses"])
        self.losses[: self.steps_done] = torch.stack([image["losses"] for image in saved], 1)
        for name, parameter in self.network.named_parameters():
            state = {moment: torch.cat([image[f"{name}/{moment}"] for image in saved]).to(device) for moment in MOMENTS}
            self._optimiser.state[parameter] = {**state, "step": torch.tensor(float(self.steps_done), device=device)}

    def _draw(self) -> None:
        """This step's randomness, which depends on the image's seed and the step's number alone."""
        draws = []
        for seed in self._seeds:
            generator = torch.Generator().manual_seed(seed + self.steps_done)
            noise = torch.randn(self._noise_SCHW.shape[1:], generator=generator)
            timestep = torch.randint(self._settings.min_timestep, len(self._alphas), (), generator=generator)
            draws.append((noise, timestep, torch.rand((), generator=generator) >= self._settings.dropout))
        slots = (self._noise_SCHW, self._timestep_S, self._kept_S)
        for slot, column in zip(slots, zip(*draws, strict=True), strict=True):
            drawn = torch.stack(column)
            slot.copy_(drawn.pin_memory() if slot.is_cuda else drawn, non_blocking=True)

    def _step(self) -> Tensor:
        with sdpa_kernel(SAFE_ATTENTION):
            image = self._denoiser.split(self.network.settings.site, self.network(self._features, self._kept_S))
            alpha = self._alphas[self._timestep_S].view(-1, 1, 1, 1)
            noisy_SCHW = alpha.sqrt() * self._clean_SCHW + (1 - alpha).sqrt() * self._noise_SCHW
            guess_SCHW = self._denoiser(
                noisy_SCHW, self._timestep_S, self._condition._replace(image=image), self._blocks
            )
            loss_S = (guess_SCHW - self._noise_SCHW).square().mean((1, 2, 3))  # Eq. 8
            (loss_S.sum() * LOSS_SCALE).backward()
        self._optimiser.step()
        self._optimiser.zero_grad()
        return loss_S.detach()
