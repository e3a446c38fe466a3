"""Layers that hold separate weights for each image of a stack. They are built for one image, then repeated."""

from collections.abc import Mapping, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from qlcore.diffusion.blocks import attend
from qlcore.settings.training import AdapterSettings


def normalise(x: Tensor) -> Tensor:
    return F.layer_norm(x, x.shape[-1:])


class Linear(nn.Module):
    def __init__(self, inputs: int, outputs: int, generator: torch.Generator | None) -> None:
        """Without a generator the layer starts at zero, so that a residual path starts as the identity."""
        super().__init__()
        shape = (1, inputs, outputs)
        self.weight = nn.Parameter(
            torch.zeros(shape) if generator is None else torch.randn(shape, generator=generator) / inputs**0.5
        )
        self.bias = nn.Parameter(torch.zeros(1, 1, outputs))

    def forward(self, x_SND: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, x_SND, self.weight)


class Attention(nn.Module):
    """MHCA (Eq. 4) on a residual path, which the paper omits in places: one key alone would ignore the query."""

    def __init__(
        self, query: int, context: int, settings: AdapterSettings, generator: torch.Generator, *, zero: bool
    ) -> None:
        super().__init__()
        self.heads = settings.heads
        self.to_q = Linear(query, settings.width, generator)
        self.to_kv = Linear(context, 2 * settings.width, generator)
        self.to_out = Linear(settings.width, query, None if zero else generator)

    def forward(self, x_SND: Tensor, context_SND: Tensor) -> Tensor:
        k, v = self.to_kv(normalise(context_SND)).chunk(2, -1)
        return x_SND + self.to_out(attend(self.to_q(normalise(x_SND)), k, v, self.heads))


def restack(module: nn.Module, images: Sequence[Mapping[str, Tensor]], device: torch.device) -> None:
    """Give the module one set of weights for each of `images`."""
    for name, parameter in module.named_parameters():
        parameter.data = torch.cat([weights[name].to(device) for weights in images])
