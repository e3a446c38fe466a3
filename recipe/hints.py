"""Teaching the adapter's site to steer layout.

A UNet this small ignores its deepest level, where the site is, so an adapter there would do nothing. In training,
some samples have their true layout written into the site's image keys and values. Two side losses ask that the
layout can be read back from the UNet, and that the site's queries know their position. None of this is saved.
"""

import math
from itertools import product

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from recipe.ip_adapter import IMAGE_TOKENS, SITE, WIDTH

MAP_SIDE = 16
SITE_SIDE = 8
POSITION_WEIGHT = 0.15


def layout_maps(boxes_BN4: Tensor, real_BN: Tensor) -> Tensor:
    """Two channels a scene: a bump at each object's centre, and the share of each cell that a box covers."""
    cells = (torch.arange(MAP_SIDE, device=boxes_BN4.device) + 0.5) / MAP_SIDE
    # Both maps are a product of one profile along x and one along y.
    low, high = boxes_BN4[..., :2, None], boxes_BN4[..., 2:, None]
    bump = torch.exp(-0.5 * ((cells - (low + high) / 2) / 0.05) ** 2)
    covered = (torch.minimum(cells - low, high - cells) * MAP_SIDE + 0.5).clamp(0, 1)
    along_x, along_y = torch.stack([bump, covered], 2).unbind(3)
    return torch.einsum("bn,bnch,bncw->bnchw", real_BN.float(), along_y, along_x).amax(1)


class Hints(nn.Module):
    position_ND: Tensor

    def __init__(self, unet: nn.Module) -> None:
        super().__init__()
        site = unet.get_submodule(SITE)
        blocks = list(site.get_submodule("transformer_blocks").children())
        self.write = nn.Linear(2 * MAP_SIDE**2, len(blocks) * IMAGE_TOKENS * 2 * WIDTH)
        # The site has half the map's resolution, and the first up block ends at the map's own.
        self.read_site = nn.Sequential(nn.GroupNorm(1, WIDTH, affine=False), nn.Conv2d(WIDTH, 8, 1), nn.PixelShuffle(2))
        self.read_up = nn.Sequential(nn.GroupNorm(1, WIDTH, affine=False), nn.Conv2d(WIDTH, 2, 1))
        self.register_buffer("position_ND", _position_code())
        self._seen: list[Tensor] = []
        # In the order in which they run.
        for module in (
            *(block.get_submodule("attn2.to_q") for block in blocks),
            site,
            unet.get_submodule("up_blocks.0"),
        ):
            module.register_forward_hook(self._note)

    def forward(self, layout_BCHW: Tensor) -> Tensor:
        """What to add to the joined keys and values of each layer L of the site."""
        centred_BD = layout_BCHW.flatten(1) * 4 - 0.6
        return self.write(centred_BD).view(len(layout_BCHW), -1, IMAGE_TOKENS, 2 * WIDTH) / 2

    def side_loss(self, layout_BCHW: Tensor) -> Tensor:
        """Of the UNet pass that has just run."""
        *queries, site_BCHW, up_BCHW = self._seen
        self._seen = []
        recall = F.mse_loss(self.read_site(site_BCHW), layout_BCHW) + F.mse_loss(self.read_up(up_BCHW), layout_BCHW)
        return recall + POSITION_WEIGHT * (torch.stack(queries) - self.position_ND).square().mean()

    def _note(self, _module: nn.Module, _inputs: tuple, output: Tensor | tuple[Tensor]) -> None:
        self._seen.append((output[0] if isinstance(output, tuple) else output).float())


def _position_code() -> Tensor:
    """The two-dimensional cosine basis at each cell of the site, slowest waves first, repeated to the width."""
    steps = torch.arange(SITE_SIDE)
    waves = F.normalize(torch.cos(torch.outer(steps, steps + 0.5) * math.pi / SITE_SIDE)) * SITE_SIDE**0.5
    frequencies = sorted(product(range(SITE_SIDE), repeat=2), key=lambda pair: math.hypot(*pair))
    basis_ND = torch.stack([torch.outer(waves[down], waves[across]).flatten() for down, across in frequencies], 1)
    return basis_ND.repeat(1, WIDTH // SITE_SIDE**2)
