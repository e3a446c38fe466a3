"""Doubling a map's size and convolving it, in 4/9 of the arithmetic and without the doubled copy."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

MERGED_TAPS = ((0, 0, 1), (0, 1, 1), (1, 1, 0), (1, 0, 0))
"""Along one axis, which of a kernel's three taps each tap of the transposed kernel sums."""


class Doubling(nn.Module):
    """Equals diffusers' upsampler. Of the 3 x 3 doubled cells under its kernel, only 2 x 2 differ."""

    def __init__(self, plain: Any) -> None:
        super().__init__()
        self.plain, weight = plain, plain.conv.weight
        taps = torch.tensor(MERGED_TAPS, dtype=torch.float32, device="cpu")
        merged = torch.einsum("ay,bx,oiyx->ioab", taps, taps, weight.to(taps))
        self.weight = nn.Parameter(merged.to(weight).contiguous(memory_format=torch.channels_last), requires_grad=False)

    def forward(self, x_BCHW: Tensor, size: Sequence[int] | None = None) -> Tensor:
        """An odd `size`, which only a very small canvas has, is not a doubling."""
        if size is not None and (size[0] % 2 or size[1] % 2):
            return self.plain(x_BCHW, size)
        return F.conv_transpose2d(x_BCHW, self.weight, self.plain.conv.bias, stride=2, padding=1)


def merge_upsamplers(up_blocks: Sequence[Any]) -> None:
    for level in up_blocks:
        if level.upsamplers:
            level.upsamplers = nn.ModuleList(map(Doubling, level.upsamplers))
