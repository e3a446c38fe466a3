"""Pictures as float arrays in 0..255, and small operations on them and their masks.

numpy is ten to twenty times slower where it broadcasts or sums along an axis of three. `thrice` and `dot` avoid both.
"""

import math
from typing import TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from qlcore.layout import Mask

Pixels = NDArray[np.float32]
Array = TypeVar("Array", Pixels, NDArray[np.uint8])
Window = tuple[slice, slice]

WIDE_SIGMA = 5.5


def to_array(picture: Image.Image) -> Pixels:
    return np.asarray(picture, np.float32)


def to_bytes(pixels_HWC: Pixels) -> NDArray[np.uint8]:
    return cv2.convertScaleAbs(np.maximum(pixels_HWC, 0))


def to_picture(pixels_HWC: Pixels) -> Image.Image:
    return Image.fromarray(to_bytes(pixels_HWC))


def to_lab(pixels_HWC: Pixels) -> Pixels:
    return cv2.cvtColor(pixels_HWC / 255, cv2.COLOR_RGB2Lab)


def thrice(values_HW: Pixels | Mask) -> Pixels:
    """The same value in every channel."""
    return cv2.merge([np.asarray(values_HW, np.float32)] * 3)


def dot(a_HWC: Pixels, b_HWC: Pixels) -> Pixels:
    return cv2.transform(a_HWC * b_HWC, np.ones((1, 3)))


def magnitude(offset_HWC: Pixels) -> Pixels:
    return np.sqrt(dot(offset_HWC, offset_HWC))


def extent(mask_HW: Mask, margin: float = 0) -> Window:
    """The rows and columns within `margin` of any of the mask. A corner of the frame if the mask is empty."""
    x, y, width, height = cv2.boundingRect(mask_HW.view(np.uint8))
    reach = math.ceil(margin)
    return slice(max(y - reach, 0), max(y + height + reach, 1)), slice(max(x - reach, 0), max(x + width + reach, 1))


def distance_to(mask_HW: Mask) -> Pixels:
    return cv2.distanceTransform((~mask_HW).view(np.uint8), cv2.DIST_L2, 5)


def dilate(mask_HW: Mask, radius: float) -> Mask:
    grown_HW, near = np.zeros(mask_HW.shape, bool), extent(mask_HW, radius)
    grown_HW[near] = distance_to(mask_HW[near]) <= radius
    return grown_HW


def erode(mask_HW: Mask, radius: float) -> Mask:
    return ~dilate(~mask_HW, radius)


def feather(mask_HW: Mask, width: float) -> Pixels:
    """1 on the mask, falling to exactly 0 at `width` outside it."""
    return (1 - distance_to(mask_HW) / width).clip(0, 1)


def masked(pixels_HWC: Pixels, mask_HW: Mask) -> Pixels:
    """Zero outside the mask."""
    return cv2.copyTo(pixels_HWC, mask_HW.view(np.uint8), np.zeros_like(pixels_HWC))


def mix(under_HWC: Pixels, over_HWC: Pixels, alpha_HW: Pixels | Mask) -> Pixels:
    if alpha_HW.dtype == bool:
        return cv2.copyTo(over_HWC, alpha_HW.view(np.uint8), under_HWC.copy())
    mixed_HWC = over_HWC - under_HWC
    mixed_HWC *= thrice(alpha_HW)
    mixed_HWC += under_HWC
    return mixed_HWC


def resize(array: Array, size: tuple[int, ...]) -> Array:
    shrinks = size[0] * size[1] < array.shape[0] * array.shape[1] * 0.8
    return cv2.resize(array, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC)


def blur(array: Array, sigma: float) -> Array:
    """A Gaussian blur. A wide one is done at half the size, which is five times as quick."""
    if sigma < WIDE_SIGMA:
        return cv2.GaussianBlur(array, (0, 0), sigma)
    # The pyramid has its own idea of a border, which must stay out of reach. Down and up again adds a variance of 2.
    rim = math.ceil(2.5 * sigma)
    half = cv2.pyrDown(cv2.copyMakeBorder(array, rim, rim, rim, rim, cv2.BORDER_REFLECT_101))
    blurred = cv2.pyrUp(cv2.GaussianBlur(half, (0, 0), math.sqrt(sigma**2 - 2) / 2))
    return blurred[rim : rim + array.shape[0], rim : rim + array.shape[1]]


def spread(pixels_HWC: Pixels, known_HW: Mask) -> Pixels:
    """The known pixels, continued smoothly over the rest: holes take their colour from ever coarser averages."""
    if known_HW.all():
        return pixels_HWC
    return mix(_from_coarser(masked(pixels_HWC, known_HW), known_HW.astype(np.float32)), pixels_HWC, known_HW)


def _from_coarser(weighted_HWC: Pixels, weight_HW: Pixels) -> Pixels:
    coarse_HWC, coarse_HW = cv2.pyrDown(weighted_HWC), cv2.pyrDown(weight_HW)
    mean_HWC = coarse_HWC / thrice(coarse_HW + 1e-12)
    if coarse_HW.size > 1:
        mean_HWC = mix(_from_coarser(coarse_HWC, coarse_HW), mean_HWC, np.minimum(coarse_HW * 3, 1))
    return cv2.pyrUp(mean_HWC, dstsize=weight_HW.shape[::-1])
