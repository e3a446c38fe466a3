"""An IP-Adapter that trains along with its UNet, in the key layout of the official files."""

from typing import Any, NamedTuple

import torch.nn.functional as F
from torch import Tensor, nn

from recipe.clip import EMBEDDING

SITE = "down_blocks.2.attentions.1"
WIDTH = 2 * EMBEDDING
"""Of the cross-attention context, and of the UNet's deepest level."""
IMAGE_TOKENS = 4


class Context(NamedTuple):
    """The UNet hands its `encoder_hidden_states` to every cross-attention unopened, so they can be this."""

    text_BND: Tensor
    image_BND: Tensor
    gate_B: Tensor
    """The image branch's weight away from the site."""
    site_gate_B: Tensor
    hints_BLND: Tensor


class ImageBranch(nn.Module):
    """An attention processor: text cross-attention plus a gated one over the image tokens."""

    def __init__(self, inner: int, site_layer: int | None) -> None:
        super().__init__()
        self.to_k_ip = nn.Linear(WIDTH, inner, bias=False)
        self.to_v_ip = nn.Linear(WIDTH, inner, bias=False)
        self.site_layer = site_layer

    def forward(self, attn: Any, x_BND: Tensor, encoder_hidden_states: Context, attention_mask: None = None) -> Tensor:
        context = encoder_hidden_states
        query_BND = attn.to_q(x_BND)

        def attend(keys_BND: Tensor, values_BND: Tensor) -> Tensor:
            by_head = (
                part.unflatten(-1, (attn.heads, -1)).transpose(1, 2) for part in (query_BND, keys_BND, values_BND)
            )
            return F.scaled_dot_product_attention(*by_head).transpose(1, 2).flatten(2)

        keys_BND, values_BND, gate_B = self.to_k_ip(context.image_BND), self.to_v_ip(context.image_BND), context.gate_B
        if self.site_layer is not None:
            key_hint_BND, value_hint_BND = context.hints_BLND[:, self.site_layer].chunk(2, -1)
            keys_BND, values_BND, gate_B = keys_BND + key_hint_BND, values_BND + value_hint_BND, context.site_gate_B
        from_text_BND = attend(attn.to_k(context.text_BND), attn.to_v(context.text_BND))
        return attn.to_out[0](from_text_BND + gate_B[:, None, None] * attend(keys_BND, values_BND))


class IPAdapter(nn.Module):
    """Installs itself in the UNet."""

    def __init__(self, unet: Any) -> None:
        super().__init__()
        self.image_proj = nn.ModuleDict(
            {"proj": nn.Linear(EMBEDDING, IMAGE_TOKENS * WIDTH), "norm": nn.LayerNorm(WIDTH)}
        )
        self.ip_adapter = nn.ModuleDict()
        # The official files number a branch by its place among all processors, self-attention included.
        for index, name in enumerate(unet.attn_processors):
            if name.endswith("attn2.processor"):
                attn = unet.get_submodule(name.removesuffix(".processor"))
                site_layer = int(name.split(".")[-3]) if name.startswith(SITE) else None
                self.ip_adapter[str(index)] = branch = ImageBranch(attn.inner_dim, site_layer)
                attn.set_processor(branch)

    def forward(self, image_BD: Tensor) -> Tensor:
        return self.image_proj["norm"](self.image_proj["proj"](image_BD).unflatten(1, (IMAGE_TOKENS, WIDTH)))
