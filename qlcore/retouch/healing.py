"""Filling the hole that an object leaves, and joining redrawn pixels to old ones."""

import cv2
import numpy as np
from scipy import ndimage

from qlcore.layout import Mask
from qlcore.retouch.chords import along_chords
from qlcore.retouch.pixels import Pixels, blur, dilate, distance_to, extent, masked, mix, resize, spread

WORKING_SIDE = 128
"""Chords are followed at about this size. They carry no fine detail."""


def heal(pixels_HWC: Pixels, hole_HW: Mask, avoid_HW: Mask) -> Pixels:
    """The picture with the hole filled from around it, though not from `avoid`."""
    filled_HWC = fill(pixels_HWC, hole_HW, avoid_HW)
    grain = 1.5 * max(hole_HW.size**0.5 / WORKING_SIDE, 1)
    unknown_HW = hole_HW | avoid_HW
    detail_HWC, roughness = _texture(pixels_HWC, hole_HW, unknown_HW, grain)
    # A denoiser reads a smooth patch as out of focus, and would keep it so. The limit keeps edges from being mirrored
    # as ghosts, and leaves plain ground plain.
    limit = 3 * (roughness - 0.8)
    if limit <= 0:
        return filled_HWC
    return mix(filled_HWC, filled_HWC + _mirrored(detail_HWC, unknown_HW).clip(-limit, limit), hole_HW)


def fill(pixels_HWC: Pixels, hole_HW: Mask, avoid_HW: Mask) -> Pixels:
    """As `heal`, without texture. A smooth fill would smear every line behind the object, such as a horizon."""
    if not hole_HW.any():
        return pixels_HWC
    height, width = hole_HW.shape
    scale = min(1, WORKING_SIDE / (height * width) ** 0.5)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    small_hole, unknown = (
        cv2.resize(mask.astype(np.float32), size, interpolation=cv2.INTER_AREA) > 0
        for mask in (hole_HW, hole_HW | avoid_HW)
    )
    if unknown.all():
        return mix(pixels_HWC, np.full_like(pixels_HWC, pixels_HWC.mean((0, 1))), hole_HW)
    small = spread(cv2.resize(pixels_HWC, size, interpolation=cv2.INTER_AREA), ~unknown)
    calm = cv2.medianBlur(small, 3)
    calm[small_hole] = along_chords(calm, small_hole, unknown)
    lines = blur(cv2.medianBlur(calm, 3), 0.6)
    # On rough ground most chords only drag texture into streaks, so deep in the hole they give way to a blur.
    _, roughness = _texture(small, small_hole, unknown, 1.5)
    doubt_HW = np.float32(np.clip((roughness - 0.5) / 1.5, 0, 1)) * (distance_to(~unknown) / 5).clip(0, 1)
    fill_HWC = resize(mix(lines, blur(lines, 5), doubt_HW), (width, height))
    return mix(pixels_HWC, fill_HWC, hole_HW)


def match_colours(new_HWC: Pixels, old_HWC: Pixels, shared_HW: Mask, reach: float) -> Pixels:
    """`new` without its drift in colour from `old`, as measured where both should show the same thing.

    Even held latents decode to shifted colours, since the VAE normalises over the whole picture.
    """
    return new_HWC + blur(spread(old_HWC - new_HWC, shared_HW), reach)


def _texture(pixels_HWC: Pixels, hole_HW: Mask, unknown_HW: Mask, grain: float) -> tuple[Pixels, float]:
    """The detail finer than `grain`, and its usual size around the hole. Lone edges do not count."""
    ground_HWC = spread(pixels_HWC, ~unknown_HW)
    detail_HWC = masked(ground_HWC - blur(ground_HWC, grain), ~unknown_HW)
    around_NC = detail_HWC.reshape(-1, 3).compress((dilate(hole_HW, 8 * grain) & ~unknown_HW).ravel(), 0)
    return detail_HWC, float(np.median(np.abs(around_NC))) if len(around_NC) else 0.0


def _mirrored(detail_HWC: Pixels, unknown_HW: Mask) -> Pixels:
    """Each unknown pixel takes the detail that lies as far beyond the nearest known one."""
    near = extent(unknown_HW, 1)
    nearest = ndimage.distance_transform_edt(unknown_HW[near], return_distances=False, return_indices=True)
    y, x = (2 * nearest - np.indices(nearest.shape[1:], np.int32)).astype(np.float32)
    mirrored_HWC = np.zeros_like(detail_HWC)
    mirrored_HWC[near] = cv2.remap(
        detail_HWC, x + int(near[1].start), y + int(near[0].start), cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT
    )
    return mirrored_HWC
