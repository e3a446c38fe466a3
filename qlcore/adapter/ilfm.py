"""The Image-Layout Fusion Module (section 2.1 of the paper)."""

import math

import torch
from torch import Tensor, nn

from qlcore.adapter.stacked import Attention, Linear, normalise
from qlcore.diffusion.blocks import attend
from qlcore.settings.training import AdapterSettings


def patch_boxes(patches: int, device: torch.device) -> Tensor:
    """Each patch's box, row by row (Eq. 2), as (x, y) like the layout's boxes. The paper prints (y, x)."""
    side = math.isqrt(patches)
    index = torch.arange(patches, device=device)
    x, y = index % side, index // side
    return torch.stack([x, y, x + 1, y + 1], -1) / side


class ILFM(nn.Module):
    def __init__(
        self, patches: int, patch_width: int, feature: int, settings: AdapterSettings, generator: torch.Generator
    ) -> None:
        super().__init__()
        width, self.heads = settings.width, settings.heads
        self.embed_box = Linear(4, width, generator)
        self.to_position = Linear(width, width, generator)
        self.embed_patch = Linear(patch_width, width, generator)
        self.image_qkv = Linear(width, 3 * width, generator)
        self.layout_kv = Linear(width, 2 * width, generator)
        self.to_out = Linear(width, width, generator)
        self.pool_position = nn.Parameter(torch.randn(1, patches + 1, width, generator=generator) / width**0.5)
        self.pool = Attention(width, width, settings, generator, zero=False)
        self.to_feature = Linear(width, feature, generator)

    def forward(self, patches_SND: Tensor, boxes_SND: Tensor, real_SN: Tensor) -> Tensor:
        """F_L, one token an image. `real` is false for the boxes that pad a layout."""
        images, count, _ = patches_SND.shape
        layout_SND = self.embed_box(boxes_SND)  # Eq. 1
        image_position = self.to_position(self.embed_box(patch_boxes(count, boxes_SND.device).expand(images, -1, -1)))
        x_SND = self.embed_patch(normalise(patches_SND))
        q, image_k, image_v = self.image_qkv(normalise(x_SND)).chunk(3, -1)
        layout_k, layout_v = self.layout_kv(layout_SND).chunk(2, -1)
        # The paper swaps the two joins. Content meets position along channels; image meets layout in sequence.
        k = torch.cat([self._join(image_k, image_position), self._join(layout_k, self.to_position(layout_SND))], 1)
        v = torch.cat([image_v, layout_v], 1)
        visible = torch.cat([real_SN.new_ones(images, count), real_SN], 1)[:, None, None]
        # Fused attention wants values as wide as keys, so they are padded, and the padding is dropped again.
        padded_SND = attend(self._join(q, image_position), k, self._join(v, torch.zeros_like(v)), self.heads, visible)
        x_SND = x_SND + self.to_out(padded_SND.unflatten(-1, (self.heads, 2, -1))[..., 0, :].flatten(2))
        # CLIP's attention pool: the mean token asks.
        x_SND = torch.cat([x_SND.mean(1, keepdim=True), x_SND], 1) + self.pool_position
        return self.to_feature(self.pool(x_SND[:, :1], x_SND))

    def _join(self, content_SND: Tensor, position_SND: Tensor) -> Tensor:
        """Per head, or half of the heads would see only content and half only position."""
        return torch.cat([x.unflatten(-1, (self.heads, -1)) for x in (content_SND, position_SND)], -1).flatten(2)
