"""Many images' adapters training in one UNet batch, each with its own weights, optimiser, step count and noise."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass

import torch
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

LOSS_SCALE = 1024.0
"""Keeps float16 gradients from underflowing. Adam is blind to it once its epsilon is scaled alike."""
LARGEST_LOSS_SCALE = 65536.0
SCALE_GROWTH_STEPS = 200
"""In float16, an image's scale halves at each overflow and doubles after so many steps."""
MOMENTS = ("exp_avg", "exp_avg_sq")
SAFE_ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
"""cuDNN's attention can return NaN gradients on Hopper GPUs."""

State = Mapping[str, Tensor]
"""All that one image needs to go on in any other stack: weights, their moments, `losses` and `loss_scale`."""


@dataclass(frozen=True, kw_only=True)
class Example:
    """One image, encoded once."""

    size: Size
    features: Features
    latent_CHW: Tensor
    seed: int
    known_CHW: Tensor | None = None
    """The further input channels of an inpainting UNet."""
    state: State | None = None
    """None: it has taken no step."""

    @property
    def steps_done(self) -> int:
        return len(self.state["losses"]) if self.state else 0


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
        self._denoiser, self._blocks, self._settings, self._examples = denoiser, blocks, settings, examples
        device, rows = denoiser.device, len(examples)
        self._features = Features.join([example.features for example in examples])
        self._clean_SCHW = torch.stack([example.latent_CHW for example in examples])
        known = [example.known_CHW for example in examples if example.known_CHW is not None]
        self._known_SCHW = torch.stack(known) if denoiser.sees_mask else self._clean_SCHW[:, :0]
        self._condition = denoiser.condition(empty_text, rows, examples[0].size, {})
        self._alphas = denoiser.scheduler.alphas_cumprod.to(device)
        self._noise_SCHW = torch.empty_like(self._clean_SCHW)
        self._timestep_S = torch.empty(rows, dtype=torch.long, device=device)
        self._kept_S = torch.empty(rows, dtype=torch.bool, device=device)
        scales = [float((example.state or {}).get("loss_scale", LOSS_SCALE)) for example in examples]
        self._scale_S = torch.tensor(scales, device=device)
        self._losses = torch.zeros(settings.steps, rows, device=device)
        self._taken = 0

        self.network = deepcopy(untrained, {id(untrained.pretrained): untrained.pretrained})
        restack(self.network, [example.state or untrained.state_dict() for example in examples], device)
        self._optimisers = [self._optimiser(row) for row in range(rows)]

    def train(self, steps: int) -> Iterator[int]:
        """Take so many steps, yielding the count after each. Nothing here waits for the GPU."""
        run = replayed(self._step, self._denoiser.device, warm_ups=2)
        while self._taken < steps:
            self._draw()
            self._losses[self._taken] = run()
            self._taken += 1
            yield self._taken

    @torch.no_grad()
    def bake(self) -> list[BakedAdapter]:
        kept, dropped = (
            self.network(self._features, torch.full_like(self._kept_S, keep)).half().cpu() for keep in (True, False)
        )
        return [
            BakedAdapter(self.network.settings.site, a.clone(), b.clone()) for a, b in zip(kept, dropped, strict=True)
        ]

    def losses(self, row: int) -> Tensor:
        """Of every step that the image has taken, here and before."""
        state = self._examples[row].state
        return torch.cat([*([state["losses"]] if state else []), self._losses[: self._taken, row].cpu()])

    def weights(self, row: int) -> dict[str, Tensor]:
        return {name: weight.detach()[row : row + 1] for name, weight in self.network.named_parameters()}

    def state(self, row: int) -> dict[str, Tensor]:
        """A copy in the host's memory."""
        optimiser, tensors = self._optimisers[row], self.weights(row)
        for name, weight in zip(list(tensors), optimiser.param_groups[0]["params"], strict=True):
            tensors |= {f"{name}/{moment}": optimiser.state[weight][moment] for moment in MOMENTS}
        tensors |= {"losses": self.losses(row), "loss_scale": self._scale_S[row]}
        return {name: tensor.to("cpu", copy=True) for name, tensor in tensors.items()}

    def _optimiser(self, row: int) -> torch.optim.AdamW:
        """One image's, over its slices of the stacked weights."""
        device, example, weights = self._denoiser.device, self._examples[row], self.weights(row)
        optimiser = torch.optim.AdamW(
            weights.values(),
            self._settings.learning_rate,
            eps=1e-8 * LOSS_SCALE,
            weight_decay=self._settings.weight_decay,
            fused=True,
            capturable=device.type == "cuda",
        )
        if example.state:
            for name, weight in weights.items():
                moments = {moment: example.state[f"{name}/{moment}"].to(device, copy=True) for moment in MOMENTS}
                optimiser.state[weight] = {**moments, "step": torch.tensor(float(example.steps_done), device=device)}
        return optimiser

    def _draw(self) -> None:
        """This step's randomness, which depends on the image's seed and the step's number alone."""
        draws = []
        for row, example in enumerate(self._examples):
            step = example.steps_done + self._taken
            generator = torch.Generator().manual_seed(example.seed + step)
            noise = torch.randn(self._noise_SCHW.shape[1:], generator=generator)
            timestep = torch.randint(self._settings.min_timestep, len(self._alphas), (), generator=generator)
            draws.append((noise, timestep, torch.rand((), generator=generator) >= self._settings.dropout))
            if self._denoiser.dtype == torch.float16 and (step + 1) % SCALE_GROWTH_STEPS == 0:
                self._scale_S[row].mul_(2).clamp_(max=LARGEST_LOSS_SCALE)
        slots = (self._noise_SCHW, self._timestep_S, self._kept_S)
        for slot, column in zip(slots, zip(*draws, strict=True), strict=True):
            drawn = torch.stack(column)
            # MPS would read a non-blocking copy's source after it is freed.
            slot.copy_(drawn.pin_memory() if slot.is_cuda else drawn, non_blocking=slot.is_cuda)

    def _step(self) -> Tensor:
        with sdpa_kernel(SAFE_ATTENTION):
            keys_values_SND = self.network(self._features, self._kept_S)
            # All gradient reaches the float32 network through this one small tensor, so overflow is caught here.
            site_SND = keys_values_SND.detach().requires_grad_()
            loss_S = self._loss(site_SND)
            [scaled_SND] = torch.autograd.grad((loss_S * self._scale_S).sum(), site_SND)
            finite_S = scaled_SND.isfinite().flatten(1).all(1)
            gradient_SND = scaled_SND * (LOSS_SCALE / self._scale_S)[:, None, None]
            keys_values_SND.backward(torch.where(finite_S[:, None, None], gradient_SND, 0))
        self._scale_S.copy_(torch.where(finite_S, self._scale_S, self._scale_S / 2))
        gradients = [weight.grad for weight in self.network.parameters()]
        for row, optimiser in enumerate(self._optimisers):
            for weight, gradient in zip(optimiser.param_groups[0]["params"], gradients, strict=True):
                weight.grad = None if gradient is None else gradient[row : row + 1]
            optimiser.step()
            optimiser.zero_grad()
        self.network.zero_grad()
        return loss_S.detach()

    def _loss(self, keys_values_SND: Tensor) -> Tensor:
        """Eq. 8, for each image."""
        denoiser, clean_SCHW, noise_SCHW = self._denoiser, self._clean_SCHW, self._noise_SCHW
        condition = self._condition._replace(image=denoiser.split(self.network.settings.site, keys_values_SND))
        alpha = self._alphas[self._timestep_S].view(-1, 1, 1, 1)
        signal, sigma = alpha.sqrt(), (1 - alpha).sqrt()
        input_SCHW = torch.cat([signal * clean_SCHW + sigma * noise_SCHW, self._known_SCHW], 1)
        guess_SCHW, _ = denoiser(input_SCHW, self._timestep_S, condition, self._blocks)
        target_SCHW = signal * noise_SCHW - sigma * clean_SCHW if denoiser.predicts_velocity else noise_SCHW
        return (guess_SCHW - target_SCHW).square().mean((1, 2, 3))
