"""What must go for no trace of an object to stay: its outline with a margin, and its shadow."""

from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image

from qlcore.boxes import area
from qlcore.layout import Instance, Mask
from qlcore.retouch.crops import Crop
from qlcore.retouch.pixels import Pixels, blur, dilate, magnitude, spread, to_lab

GROWTH = 0.045
"""The margin as a share of the object's size. Outlines are rough, and edges are blurred and sharpened."""
LEAST_GROWTH_PX = 3
SHADOW_REACH = (0.45, 0.3)
"""How far a shadow is looked for, in the object's size: to each side, and below."""
SHADOW_DARKNESS = 0.84
"""Ground with less than this share of the light around it is in shadow."""
WORKING_SIDE = 160


def growth_px(one: Instance, frame: tuple[int, int]) -> float:
    return LEAST_GROWTH_PX + GROWTH * min((area(one.box) * frame[0] * frame[1]) ** 0.5, 0.3 * max(frame))


def trace_of(picture: Image.Image, one: Instance, others: Sequence[Instance]) -> Instance | None:
    """The object's shadow, and the parts of it that its outline misses, as a shape of their own."""
    crop = Crop.around([one.box], picture.size, SHADOW_REACH[0] + 0.25, 4)
    size = crop.size_within(WORKING_SIDE)
    pixels_HWC, others_HW = crop.pixels(picture, size), dilate(crop.mask(others, size), 1.5)
    own_HW = dilate(crop.mask([one], size), growth_px(one, picture.size) * size[0] / crop.size[0])
    x0, y0, x1, y1 = one.box
    side = (area(one.box) * picture.width * picture.height) ** 0.5
    across, below = SHADOW_REACH[0] * side / picture.width, SHADOW_REACH[1] * side / picture.height
    zone_HW = crop.mask([Instance("", (x0 - across, y1 - 0.45 * (y1 - y0), x1 + across, y1 + below))], size)
    box_HW = dilate(crop.mask([Instance("", one.box)], size), 0.06 * side * size[0] / crop.size[0] + 1)
    trace_HW = _shadow(pixels_HWC, own_HW, others_HW, zone_HW) | _missed_parts(pixels_HWC, own_HW, others_HW, box_HW)
    return crop.instance(one, trace_HW)


def _shadow(pixels_HWC: Pixels, own_HW: Mask, others_HW: Mask, zone_HW: Mask) -> Mask:
    free_HW = ~own_HW & ~others_HW
    rim_HW = dilate(zone_HW, 6) & ~zone_HW & free_HW
    if rim_HW.sum() < 20:
        return np.zeros_like(zone_HW)
    light_HW = blur(pixels_HWC.mean(-1), 1)
    lit_HW = spread(pixels_HWC, rim_HW).mean(-1)
    dark_HW = (light_HW < SHADOW_DARKNESS * lit_HW - 3) & free_HW
    dark_HW = cv2.morphologyEx(dark_HW.view(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2))) > 0
    return _attached(dark_HW, own_HW, zone_HW, 0.1)


def _missed_parts(pixels_HWC: Pixels, own_HW: Mask, others_HW: Mask, box_HW: Mask) -> Mask:
    """Legs, tails and handles. They are known only on plain ground, where they stand out."""
    free_HW = ~own_HW & ~others_HW
    if not (box_HW & free_HW).any() or not (free_HW & ~box_HW).any():
        return np.zeros_like(box_HW)
    off_HW = magnitude(to_lab(pixels_HWC) - to_lab(spread(pixels_HWC, free_HW & ~box_HW)))
    odd_HW = (off_HW > max(9, 4 * float(np.median(off_HW[box_HW & free_HW])))) & free_HW
    return _attached(odd_HW, own_HW, cv2.erode(box_HW.view(np.uint8), None) > 0, 0.03)


def _attached(parts_HW: Mask, own_HW: Mask, zone_HW: Mask, beyond: float) -> Mask:
    """The parts that touch the object. One with more than `beyond` outside the zone is a thing of its own."""
    count, labels_HW = cv2.connectedComponents(parts_HW.view(np.uint8))
    total, outside, touching = (
        np.bincount(labels_HW[where_HW], minlength=count) for where_HW in (parts_HW, ~zone_HW, dilate(own_HW, 2))
    )
    return parts_HW & ((touching > 0) & (outside <= beyond * total))[labels_HW]
