"""Pictures as float arrays in 0..255, and small operations on them and their masks."""

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from qlcore.layout import Mask

Pixels = NDArray[np.float32]


def to_array(picture: Image.Image) -> Pixels:
    return np.asarray(picture, np.float32)


def to_picture(pixels_HWC: Pixels) -> Image.Image:
    return Image.fromarray(pixels_HWC.clip(0, 255).round().astype(np.uint8))


def distance_to(mask_HW: Mask) -> Pixels:
    return cv2.distanceTransform((~mask_HW).view(np.uint8), cv2.DIST_L2, 5)


def dilate(mask_HW: Mask, radius: float) -> Mask:
    return distance_to(mask_HW) <= radius


def erode(mask_HW: Mask, radius: float) -> Mask:
    return ~dilate(~mask_HW, radius)


def feather(mask_HW: Mask, width: float) -> Pixels:
    """1 on the mask, falling to exactly 0 at `width` outside it."""
    return (1 - distance_to(mask_HW) / width).clip(0, 1)


def mix(under_HWC: Pixels, over_HWC: Pixels, alpha_HW: Pixels | Mask) -> Pixels:
    return under_HWC + (over_HWC - under_HWC) * alpha_HW[..., None]


def resize(array: Pixels, size: tuple[int, int]) -> Pixels:
    shrinks = size[0] * size[1] < array.shape[0] * array.shape[1] / 2
    return cv2.resize(array, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC)


def spread(pixels_HWC: Pixels, known_HW: Mask) -> Pixels:
    """The known pixels, continued smoothly over the rest: holes take their colour from ever coarser averages."""
    weight_HW = known_HW.astype(np.float32)
    return mix(_pull_push(pixels_HWC * weight_HW[..., None], weight_HW), pixels_HWC, weight_HW)


def _pull_push(weighted_HWC: Pixels, weight_HW: Pixels) -> Pixels:
    mean_HWC: Pixels = np.divide(weighted_HWC, weight_HW[..., None] + 1e-12)
    if max(weight_HW.shape) == 1:
        return mean_HWC
    coarse_HWC = _pull_push(cv2.pyrDown(weighted_HWC), cv2.pyrDown(weight_HW))
    return mix(cv2.pyrUp(coarse_HWC, dstsize=weight_HW.shape[::-1]), mean_HWC, (weight_HW * 3).clip(0, 1))
