"""PatchMatch (Barnes et al., 2009), which fills a hole with patches of the picture and needs no weights."""

import numpy as np
from patchmatch import patch_match

from qlcore.erasers import Bytes
from qlcore.erasers.scaling import fill_at_size
from qlcore.layout import Mask
from qlcore.retouch.pixels import spread, to_bytes

SIDE = 200
"""It works at about this many pixels squared. Its patches then span enough of a hole to carry lines across."""
PATCH_RADIUS = 3
LEVEL_WEIGHT = 0.04
"""How much patches from the same height are preferred. That keeps a horizon level, and texture at its own scale."""
SOFTNESS = 1.0
"""It averages overlapping patches, which blurs by about this many pixels."""


def erase(picture_HWC: Bytes, hole_HW: Mask, avoid_HW: Mask) -> Bytes:
    scale = min(1, SIDE / hole_HW.size**0.5)
    height, width = (max(round(side * scale), 1) for side in hole_HW.shape)
    return fill_at_size(_fill, picture_HWC, hole_HW, avoid_HW, (width, height), SOFTNESS)


def _fill(picture_HWC: Bytes, hole_HW: Mask, avoid_HW: Mask) -> Bytes:
    if (~hole_HW & ~avoid_HW).mean() < 0.15:
        avoid_HW = np.zeros_like(hole_HW)
    # Where it finds no patch it leaves the hole's own pixels, so those must not be the object's.
    start_HWC = to_bytes(spread(picture_HWC.astype(np.float32), ~hole_HW & ~avoid_HW))
    # The library compares these coordinates modulo 1.
    levels_HWC = np.zeros(picture_HWC.shape, np.float32)
    levels_HWC[..., 0] = np.linspace(0, 0.5, len(hole_HW))[:, None]
    return patch_match.inpaint_regularity(
        start_HWC, hole_HW, levels_HWC, global_mask=avoid_HW, patch_size=PATCH_RADIUS, guide_weight=LEVEL_WEIGHT
    )
