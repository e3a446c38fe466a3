"""From an object's outline to its opacity."""

import numpy as np

from qlcore.layout import Mask
from qlcore.retouch.pixels import Pixels, blur, dilate, dot, erode, magnitude, spread, thrice


def matte(pixels_HWC: Pixels, mask_HW: Mask) -> tuple[Pixels, Pixels]:
    """The object's own colours and its opacity. Edge pixels are unmixed from the ground, which would be a halo."""
    edge = max(1, max(mask_HW.shape) / 320)
    ground_HWC = spread(pixels_HWC, ~dilate(mask_HW, 1.5 * edge))
    offset_HWC = pixels_HWC - ground_HWC
    # The colour close by that is farthest from the ground's is the least mixed with it.
    purity_HW: Pixels = np.square(dot(offset_HWC, offset_HWC) / 100**2 + 1e-3) * mask_HW
    step_HWC = blur(offset_HWC * thrice(purity_HW), 0.8 * edge)
    step_HWC /= thrice(blur(purity_HW, 0.8 * edge) + 1e-12)
    # Where object and ground are alike in colour, the outline itself is the better guess.
    prior_HW, trust = blur(mask_HW.astype(np.float32), 0.5 * edge), 300
    alpha_HW = (dot(offset_HWC, step_HWC) + trust * prior_HW) / (dot(step_HWC, step_HWC) + trust)
    # A pixel that is no mixture of the two shows another of the object's colours.
    unexplained_HW = magnitude(offset_HWC - thrice(alpha_HW.clip(0, 1)) * step_HWC)
    alpha_HW = np.maximum(alpha_HW * 1.15 - 0.07, (unexplained_HW - 15) / 35 * mask_HW).clip(0, 1)
    alpha_HW = np.where(erode(mask_HW, 2 * edge), 1, alpha_HW * dilate(mask_HW, edge)).astype(np.float32)
    return (ground_HWC + offset_HWC / thrice(alpha_HW.clip(0.2))).clip(0, 255), alpha_HW
