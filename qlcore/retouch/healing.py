"""Filling the hole that an object leaves, and joining redrawn pixels to old ones."""

import cv2
import numpy as np

from qlcore.layout import Mask
from qlcore.retouch.pixels import Pixels, distance_to, mix, resize, spread

DIRECTIONS = 16
WORKING_SIDE = 160
"""A fill has no fine detail to lose; the denoising that follows supplies that."""


def heal(pixels_HWC: Pixels, hole_HW: Mask, avoid_HW: Mask) -> Pixels:
    """The picture with the hole filled from around it, though not from `avoid`.

    A smooth fill would smear every line that runs behind the object, such as a horizon or a table's edge. So each
    pixel is interpolated along straight chords across the hole, and trusts those whose two ends agree.
    """
    if not hole_HW.any():
        return pixels_HWC
    height, width = hole_HW.shape
    scale = min(1, WORKING_SIDE / (height * width) ** 0.5)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    small_hole, unknown = (
        cv2.resize(mask.astype(np.float32), size, interpolation=cv2.INTER_AREA) > 0
        for mask in (hole_HW, hole_HW | avoid_HW)
    )
    small = spread(cv2.resize(pixels_HWC, size, interpolation=cv2.INTER_AREA), ~unknown)
    if not unknown.all():
        small[small_hole] = _along_chords(small, small_hole, unknown)
        small = mix(small, cv2.GaussianBlur(small, (0, 0), 0.6), small_hole)
    return mix(pixels_HWC, resize(small, (width, height)), hole_HW)


def match_colours(new_HWC: Pixels, old_HWC: Pixels, shared_HW: Mask, reach: float) -> Pixels:
    """`new` without its drift in colour from `old`, as measured where both should show the same thing.

    Even held latents decode to shifted colours, since the VAE normalises over the whole picture.
    """
    return new_HWC + cv2.GaussianBlur(spread(old_HWC - new_HWC, shared_HW), (0, 0), reach)


def _along_chords(pixels_HWC: Pixels, hole_HW: Mask, unknown_HW: Mask) -> Pixels:
    angles = np.arange(DIRECTIONS) * np.pi / DIRECTIONS
    heading = np.stack([np.sin(angles), np.cos(angles)], -1).astype(np.float32)
    origin = np.argwhere(hole_HW).astype(np.float32)
    depth_HW, corner = distance_to(~unknown_HW), np.subtract(hole_HW.shape, 1)
    edges_HWC = _edge_tensor(pixels_HWC, ~unknown_HW)

    # Axes from here on: end of the chord, direction, pixel.
    rays = np.stack([heading, -heading])[:, :, None]
    length = np.zeros((2, DIRECTIONS, len(origin)), np.float32)
    for _ in range(14):
        at = origin + rays * length[..., None]
        y, x = np.moveaxis(at.round().clip(0, corner).astype(np.intp), -1, 0)
        length += depth_HW[y, x]
    landed = (depth_HW[y, x] == 0) & (np.abs(at[..., 0] - y) + np.abs(at[..., 1] - x) < 2)
    colour = pixels_HWC[y, x]

    nearness = landed / length.clip(1) + 1e-9
    chord = (colour * nearness[..., None]).sum(0) / nearness.sum(0)[..., None]
    mismatch = np.where(landed.all(0), np.square(colour[0] - colour[1]).sum(-1), 900)
    # Positive where an edge at the chord's end runs along it, negative where one crosses it.
    turn = np.stack([np.cos(2 * angles), np.sin(2 * angles)], -1)[:, None]
    along = np.where(landed, (edges_HWC[y, x] * turn).sum(-1), np.inf).min(0)
    span = np.where(landed.all(0), length.sum(0), 2 * (length * landed).sum(0)).clip(1)
    weight = landed.any(0) * (1 + np.nan_to_num(along, posinf=0).clip(0) / 4) / (mismatch + 60) ** 2 / span
    weight = weight.astype(np.float64)[..., None]
    return ((chord * weight).sum(0) + 1e-16 * pixels_HWC[hole_HW]) / (weight.sum(0) + 1e-16)


def _edge_tensor(pixels_HWC: Pixels, known_HW: Mask) -> Pixels:
    """Local edges as a vector at twice their angle, so that its length is their strength."""
    dx, dy = (cv2.Sobel(pixels_HWC, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    tensor = np.stack([(dy * dy - dx * dx).sum(-1), -2 * (dx * dy).sum(-1)], -1) * known_HW[..., None]
    return cv2.GaussianBlur(tensor, (0, 0), 1.5)
