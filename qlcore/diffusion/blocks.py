"""The UNet's repeated blocks as plain functions of diffusers' modules. The fast path is these, compiled."""

import os
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from platformdirs import user_cache_path
from torch import Tensor


def attend(q_BND: Tensor, k_BND: Tensor, v_BND: Tensor, heads: int, mask: Tensor | None = None) -> Tensor:
    """Multi-head attention (Eq. 3)."""
    q, k, v = (part.unflatten(-1, (heads, -1)).transpose(1, 2) for part in (q_BND, k_BND, v_BND))
    return F.scaled_dot_product_attention(q, k, v, mask).transpose(1, 2).flatten(2)


def resnet(block: Any, x_BCHW: Tensor, skip_BCHW: Tensor | None, time_BD: Tensor) -> Tensor:
    return block(x_BCHW if skip_BCHW is None else torch.cat([x_BCHW, skip_BCHW], 1), time_BD)


def to_tokens(transformer: Any, x_BCHW: Tensor) -> Tensor:
    return transformer.proj_in(transformer.norm(x_BCHW).permute(0, 2, 3, 1).flatten(1, 2))


def layer(block: Any, x_BND: Tensor, text_BND: Tensor | None, image_BND: Tensor | None) -> Tensor:
    """One transformer layer with the two-branch attention of Eq. 7.

    `text` and `image` hold keys and values side by side, lambda already in the image's values. SDXL's absent text
    is all zeros, and so are its values: that branch is then skipped, not computed.
    """
    own, cross = block.attn1, block.attn2
    q, k, v = own.to_qkv(block.norm1(x_BND)).chunk(3, -1)
    x_BND = x_BND + own.to_out[0](attend(q, k, v, own.heads))
    branches = [branch.chunk(2, -1) for branch in (text_BND, image_BND) if branch is not None]
    if branches:
        q = cross.to_q(block.norm2(x_BND))
        first, *rest = (attend(q, k, v, cross.heads) for k, v in branches)
        x_BND = x_BND + cross.to_out[0](sum(rest, first))
    else:
        x_BND = x_BND + cross.to_out[0].bias
    # GEGLU as two products. As one, its backward pass joins the halves in a kernel that takes 7% of a training step.
    widen, narrow, normal_BND = block.ff.net[0].proj, block.ff.net[-1], block.norm3(x_BND)
    value, gate = (F.linear(normal_BND, *half) for half in zip(widen.weight.chunk(2), widen.bias.chunk(2), strict=True))
    return x_BND + narrow(value * F.gelu(gate))


def whole(module: Any, x_BCHW: Tensor) -> Tensor:
    """A half of the autoencoder."""
    return module(x_BCHW)


class Blocks(NamedTuple):
    resnet: Callable[..., Tensor]
    to_tokens: Callable[..., Tensor]
    layer: Callable[..., Tensor]
    whole: Callable[..., Tensor]


PLAIN = Blocks(resnet, to_tokens, layer, whole)


@cache
def compiled() -> Blocks:
    """Blocks of one shape share their code, so 70 layers cost a handful of compilations."""
    from torch._inductor.runtime.cache_dir_utils import cache_dir, default_cache_dir

    # Torch's own choice is a temporary folder; compiled blocks should outlive a reboot.
    if cache_dir() == default_cache_dir():
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(user_cache_path("ql-edit") / "compiled")
    torch._dynamo.config.recompile_limit = torch._dynamo.config.accumulated_recompile_limit = 1024
    return Blocks(*(torch.compile(block, dynamic=False, fullgraph=True) for block in PLAIN))
