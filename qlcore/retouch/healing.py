"""Filling the hole that an object leaves, and joining redrawn pixels to old ones."""

import cv2
import numpy as np
from scipy import ndimage

from qlcore.layout import Mask
from qlcore.retouch.pixels import Pixels, dilate, distance_to, mix, resize, spread

DIRECTIONS = 16
BEYOND = 12
WORKING_SIDE = 128
"""Chords are followed at about this size. They carry no fine detail."""


def heal(pixels_HWC: Pixels, hole_HW: Mask, avoid_HW: Mask) -> Pixels:
    """The picture with the hole filled from around it, though not from `avoid`."""
    filled_HWC = fill(pixels_HWC, hole_HW, avoid_HW)
    grain = 1.5 * max(hole_HW.size**0.5 / WORKING_SIDE, 1)
    return filled_HWC + _mirrored_texture(pixels_HWC, hole_HW, hole_HW | avoid_HW, grain) * hole_HW[..., None]


def fill(pixels_HWC: Pixels, hole_HW: Mask, avoid_HW: Mask) -> Pixels:
    """As `heal`, without texture.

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
    if unknown.all():
        return mix(pixels_HWC, np.full_like(pixels_HWC, pixels_HWC.mean((0, 1))), hole_HW)
    small = spread(cv2.resize(pixels_HWC, size, interpolation=cv2.INTER_AREA), ~unknown)
    calm = cv2.medianBlur(small, 3)
    calm[small_hole] = _along_chords(calm, small_hole, unknown)
    lines = cv2.GaussianBlur(cv2.medianBlur(calm, 3), (0, 0), 0.6)
    # On rough ground most chords only drag texture into streaks, so deep in the hole they give way to a blur.
    _, roughness = _texture(small, small_hole, unknown, 1.5)
    doubt_HW = np.float32(np.clip((roughness - 0.5) / 1.5, 0, 1)) * (distance_to(~unknown) / 5).clip(0, 1)
    fill_HWC = resize(mix(lines, cv2.GaussianBlur(lines, (0, 0), 5), doubt_HW), (width, height))
    return mix(pixels_HWC, fill_HWC, hole_HW)


def match_colours(new_HWC: Pixels, old_HWC: Pixels, shared_HW: Mask, reach: float) -> Pixels:
    """`new` without its drift in colour from `old`, as measured where both should show the same thing.

    Even held latents decode to shifted colours, since the VAE normalises over the whole picture.
    """
    return new_HWC + cv2.GaussianBlur(spread(old_HWC - new_HWC, shared_HW), (0, 0), reach)


def _texture(pixels_HWC: Pixels, hole_HW: Mask, unknown_HW: Mask, grain: float) -> tuple[Pixels, float]:
    """The detail finer than `grain`, and its usual size around the hole. Lone edges do not count."""
    ground_HWC = spread(pixels_HWC, ~unknown_HW)
    detail_HWC = (ground_HWC - cv2.GaussianBlur(ground_HWC, (0, 0), grain)) * ~unknown_HW[..., None]
    around_HW = dilate(hole_HW, 8 * grain) & ~unknown_HW
    return detail_HWC, float(np.median(np.abs(detail_HWC[around_HW]))) if around_HW.any() else 0.0


def _mirrored_texture(pixels_HWC: Pixels, hole_HW: Mask, unknown_HW: Mask, grain: float) -> Pixels:
    """Detail reflected into the hole. A denoiser reads a smooth patch as out of focus, and would keep it so."""
    detail_HWC, roughness = _texture(pixels_HWC, hole_HW, unknown_HW, grain)
    nearest = ndimage.distance_transform_edt(unknown_HW, return_distances=False, return_indices=True)
    y, x = (2 * nearest - np.indices(hole_HW.shape)).astype(np.float32)
    mirrored_HWC = cv2.remap(detail_HWC, x, y, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT)
    # The limit keeps edges from being mirrored as ghosts, and is zero on plain ground.
    limit = 3 * max(roughness - 0.8, 0)
    return mirrored_HWC.clip(-limit, limit)


def _along_chords(pixels_HWC: Pixels, hole_HW: Mask, unknown_HW: Mask) -> Pixels:
    angles = np.arange(DIRECTIONS, dtype=np.float32) * np.pi / DIRECTIONS
    origin = np.argwhere(hole_HW).astype(np.float32)
    depth_HW = distance_to(~unknown_HW)

    # Axes from here on: end of the chord, direction, pixel. A ray can always go as far as the nearest known pixel.
    length = np.repeat(depth_HW[hole_HW][None], 2 * DIRECTIONS, 0)
    y, x = (np.concatenate([part, -part])[:, None] for part in (np.sin(angles), np.cos(angles)))

    def at_ends(array: Pixels, beyond: int = 0, border: int = cv2.BORDER_CONSTANT) -> Pixels:
        across, down = origin[:, 1] + x * (length + beyond), origin[:, 0] + y * (length + beyond)
        return cv2.remap(array, across, down, cv2.INTER_NEAREST, borderMode=border)

    for _ in range(24):
        length += at_ends(depth_HW)
    ends = at_ends(np.dstack([pixels_HWC, (~unknown_HW).astype(np.float32)])).reshape(2, DIRECTIONS, -1, 4)
    farther = at_ends(pixels_HWC, BEYOND, cv2.BORDER_REPLICATE).reshape(2, DIRECTIONS, -1, 3)
    edges = at_ends(_edge_tensor(pixels_HWC, ~unknown_HW)).reshape(2, DIRECTIONS, -1, 2)
    colour, landed, length = ends[..., :3], ends[..., 3] > 0, length.reshape(2, DIRECTIONS, -1)

    nearness = landed / length + np.float32(1e-9)
    chord = (colour * nearness[..., None]).sum(0) / nearness.sum(0)[..., None]
    # A chord that leaves the frame has one end. It is trusted if that colour goes on, and if it is level, as most
    # lines behind objects are.
    unchecked = np.where(angles == 0, 60, 2000).astype(np.float32)[:, None]
    unchecked = unchecked + (np.square(colour - farther).sum(-1) * landed).sum(0) / 4
    mismatch = np.where(landed.all(0), np.square(colour[0] - colour[1]).sum(-1), unchecked)
    # Positive where an edge at the chord's end runs along it, negative where one crosses it.
    along = edges[..., 0] * np.cos(2 * angles)[:, None] + edges[..., 1] * np.sin(2 * angles)[:, None]
    along = along.min(0).clip(0) * landed.all(0)
    span = (2 * (length * landed).sum(0) / landed.sum(0).clip(1)).clip(1)
    weight = (landed.any(0) * (1 + along / 4) / (mismatch + 60) ** 2 / span)[..., None]
    return ((chord * weight).sum(0) + 1e-16 * pixels_HWC[hole_HW]) / (weight.sum(0) + 1e-16)


def _edge_tensor(pixels_HWC: Pixels, known_HW: Mask) -> Pixels:
    """Local edges as a vector at twice their angle, so that its length is their strength."""
    dx, dy = (cv2.Sobel(pixels_HWC, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    tensor = np.stack([(dy * dy - dx * dx).sum(-1), -2 * (dx * dy).sum(-1)], -1) * known_HW[..., None]
    return cv2.GaussianBlur(tensor, (0, 0), 1.5)
