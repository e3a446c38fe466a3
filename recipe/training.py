"""The optimisation loop that every part shares."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

WARM_UP = 150


@dataclass(frozen=True, kw_only=True)
class TrainingRun:
    name: str
    folder: Path
    device: torch.device
    seed: int
    steps: int
    batch: int
    scenes: int

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.device.type == "cuda")

    def uniform(self, low: float, high: float, *shape: int) -> Tensor:
        return torch.empty(shape, device=self.device).uniform_(low, high)


def fit(
    run: TrainingRun,
    model: nn.Module,
    loss_of: Callable[[Tensor], Tensor],
    rate: float,
    smoothing: float = 0.0,
    checkpoint: Callable[[], None] = lambda: None,
) -> None:
    """AdamW with warm-up and cosine decay. `loss_of` takes the indices of a batch of the run's scenes.

    With `smoothing`, the model ends at the moving average of its weights that has that decay. `checkpoint` is called
    after each tenth of the steps.
    """
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    average = [weight.detach().clone() for weight in weights]
    optimiser = torch.optim.AdamW(weights, rate, betas=(0.9, 0.99), weight_decay=0.01, fused=True)
    update_average = torch.optim.swa_utils.get_ema_multi_avg_fn(smoothing)
    losses: list[float] = []
    skipped = 0
    model.train()
    for step in range(1, run.steps + 1):
        decay = 0.01 + 0.99 * math.cos(math.pi / 2 * (step - 1) / run.steps) ** 2
        optimiser.param_groups[0]["lr"] = rate * min(step / WARM_UP, 1) * decay
        optimiser.zero_grad()
        loss = loss_of(torch.randint(run.scenes, (run.batch,), device=run.device))
        loss.backward()
        if nn.utils.clip_grad_norm_(weights, 1.0).isfinite():
            optimiser.step()
            update_average(average, weights, step)
            losses.append(loss.item())
        elif (skipped := skipped + 1) > min(20, run.steps / 2) + step / 100:
            raise FloatingPointError(f"{run.name}: {skipped} of {step} steps had gradients that were not finite.")
        if losses and (step % max(run.steps // 10, 1) == 0):
            print(f"{run.name}: step {step} of {run.steps}, loss {sum(losses) / len(losses):.4f}", flush=True)
            losses.clear()
            checkpoint()
    with torch.no_grad():
        for weight, mean in zip(weights, average, strict=True):
            weight.copy_(mean)
    model.eval()
