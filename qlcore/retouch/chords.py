"""Interpolating along straight chords across a hole, which continues the lines that run behind it.

Arrays are laid out as channel, end of the chord, direction, pixel of the hole.
"""

from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from qlcore.layout import Mask
from qlcore.retouch.pixels import Pixels, blur, distance_to, dot

DIRECTIONS = 16
BEYOND = 12
"""Pixels for which a colour must go on past the end of a chord that has only one."""
LEAPS = (4, 4, 16)
"""A ray that needs more than their sum is given up. Those that have arrived are set aside after each group."""
ANGLES = np.arange(DIRECTIONS, dtype=np.float32)[:, None] * np.pi / DIRECTIONS


def along_chords(pixels_HWC: Pixels, hole_HW: Mask, unknown_HW: Mask) -> Pixels:
    """A colour for each pixel of the hole, from the chords through it whose two ends agree."""
    rows, columns = np.argwhere(hole_HW).T.astype(np.float32)
    down, across = (np.stack([part, -part]) for part in (np.sin(ANGLES), np.cos(ANGLES)))
    rays = np.stack(np.broadcast_arrays(rows, columns, down, across))
    length = _lengths(rays, distance_to(~unknown_HW), hole_HW)

    ends = _cells(rays, length, hole_HW.shape)
    landed = np.pad(~unknown_HW, 1).take(ends)
    colour, edges = (_framed(array, "constant").take(ends, 1) for array in (pixels_HWC, _edges(pixels_HWC, unknown_HW)))
    farther = _framed(pixels_HWC, "edge").take(_cells(rays, length + BEYOND, hole_HW.shape), 1)
    both = landed.all(0)

    nearness = landed / length + np.float32(1e-9)
    chord = (colour * nearness).sum(1) / nearness.sum(0)
    # A chord that leaves the frame has one end. It is trusted if that colour goes on, and if it is level, as most
    # lines behind objects are.
    unchecked = np.where(ANGLES == 0, 60, 2000).astype(np.float32)
    unchecked = unchecked + (np.square(colour - farther).sum(0) * landed).sum(0) / 4
    mismatch = np.where(both, np.square(colour[:, 0] - colour[:, 1]).sum(0), unchecked)
    # Positive where an edge at the chord's end runs along it, negative where one crosses it.
    along = (edges[0] * np.cos(2 * ANGLES) + edges[1] * np.sin(2 * ANGLES)).min(0).clip(0) * both
    span = ((length * landed).sum(0) * np.where(both, np.float32(1), np.float32(2))).clip(1)
    weight = landed.any(0) * (1 + along / 4) / (mismatch + 60) ** 2 / span
    return (((chord * weight).sum(1) + 1e-16 * pixels_HWC[hole_HW].T) / (weight.sum(0) + 1e-16)).T


def _lengths(rays: Pixels, depth_HW: Pixels, hole_HW: Mask) -> Pixels:
    """How far each ray runs to a known pixel or the frame. It can always leap as far as the nearest known pixel is."""
    depths, lengths = np.pad(depth_HW, 1), np.tile(depth_HW[hole_HW], 2 * DIRECTIONS)
    moving, which, length = rays.reshape(4, -1), np.arange(lengths.size), lengths
    for leaps in LEAPS:
        for _ in range(leaps):
            leap = depths.take(_cells(moving, length, depth_HW.shape))
            length += leap
        lengths[which] = length
        left = np.flatnonzero(leap > 0)
        moving, which, length = moving.take(left, 1), which[left], length[left]
    return lengths.reshape(rays.shape[1:])


def _cells(rays: Pixels, length: Pixels, shape: tuple[int, ...]) -> NDArray[np.intp]:
    """Where the rays are at `length`, as flat indices into the picture with a frame of one pixel around it."""
    row, column = (np.rint(rays[axis] + rays[2 + axis] * length).clip(-1, shape[axis]) for axis in (0, 1))
    return (row * (shape[1] + 2) + column + (shape[1] + 3)).astype(np.intp)


def _framed(array_HWC: Pixels, mode: Literal["constant", "edge"]) -> Pixels:
    planes_CHW = np.pad(array_HWC.transpose(2, 0, 1), ((0, 0), (1, 1), (1, 1)), mode)
    return planes_CHW.reshape(len(planes_CHW), -1)


def _edges(pixels_HWC: Pixels, unknown_HW: Mask) -> Pixels:
    """Local edges as a vector at twice their angle, so that its length is their strength."""
    dx, dy = (cv2.Sobel(pixels_HWC, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    tensor = np.dstack([(dot(dy, dy) - dot(dx, dx)) * ~unknown_HW, -2 * dot(dx, dy) * ~unknown_HW])
    return blur(tensor, 1.5)
