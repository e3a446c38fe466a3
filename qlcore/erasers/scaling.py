"""Filling a hole at a smaller size, and giving the fill the picture's own fine texture."""

from collections.abc import Callable
from itertools import product

import cv2
import numpy as np

from qlcore.erasers import Bytes
from qlcore.layout import Mask
from qlcore.retouch.pixels import Pixels, blur, extent, resize, to_bytes

TILE, STRIDE = 14, 9
"""In pixels of the smaller size."""


def fill_at_size(
    fill: Callable[[Bytes, Mask, Mask], Bytes],
    picture_HWC: Bytes,
    hole_HW: Mask,
    avoid_HW: Mask,
    size: tuple[int, int],
    softness: float = 0,
) -> Bytes:
    """The picture with its hole filled by `fill`, which sees it at (width, height) `size`.

    Detail that this size cannot hold is copied from the parts that look most like the fill. `softness` is how
    much `fill` itself blurs, in its own pixels, and that detail is made up for too.
    """
    small_hole_HW, small_avoid_HW = (_shrunk(mask_HW, size) for mask_HW in (hole_HW, avoid_HW))
    small_HWC = fill(resize(picture_HWC, size), small_hole_HW, small_avoid_HW & ~small_hole_HW)
    filled_HWC = resize(small_HWC, hole_HW.shape[::-1])
    enlarged = (hole_HW.size / small_hole_HW.size) ** 0.5
    if softness or enlarged > 1.3:
        sigma = enlarged * max(softness, 0.6)
        _add_detail(filled_HWC, picture_HWC, small_HWC, small_hole_HW, small_hole_HW | small_avoid_HW, sigma)
    return cv2.copyTo(filled_HWC, hole_HW.view(np.uint8), picture_HWC.copy())


def _shrunk(mask_HW: Mask, size: tuple[int, int]) -> Mask:
    return cv2.resize(mask_HW.view(np.uint8) * 255, size, interpolation=cv2.INTER_AREA) > 0


def _add_detail(
    filled_HWC: Bytes, picture_HWC: Bytes, small_HWC: Bytes, hole_HW: Mask, unknown_HW: Mask, sigma: float
) -> None:
    """In place. The masks are at the small size."""
    height, width = hole_HW.shape
    if min(height, width) < 2 * TILE:
        return
    square = np.ones((TILE + 2, TILE + 2), np.uint8)
    barred_HW = cv2.dilate(unknown_HW.view(np.uint8), square, anchor=(1, 1))[: 1 - TILE, : 1 - TILE] > 0
    if barred_HW.all():
        return
    scale = np.divide(picture_HWC.shape[:2], (height, width))
    tile = np.maximum(TILE * scale, 2).astype(int)
    rows, columns = extent(hole_HW, TILE // 2)
    corners = [
        (min(top, height - TILE), min(left, width - TILE))
        for top, left in product(range(rows.start, rows.stop, STRIDE), range(columns.start, columns.stop, STRIDE))
    ]
    origin = (np.min(corners, 0) * scale).astype(int)
    sides = (np.max(corners, 0) * scale).astype(int) + tile - origin
    detail_HWC, weights_HW = np.zeros((*sides, 3), np.float32), np.zeros(sides, np.float32)
    window_HW = np.outer(*(np.hanning(side + 2)[1:-1] for side in tile)).astype(np.float32) ** 2
    soft_HWC = blur(small_HWC, 1)
    for top, left in corners:
        if not hole_HW[top : top + TILE, left : left + TILE].any():
            continue
        cost_HW = cv2.matchTemplate(soft_HWC, soft_HWC[top : top + TILE, left : left + TILE], cv2.TM_SQDIFF)
        best = np.unravel_index(np.where(barred_HW, np.inf, cost_HW).argmin(), cost_HW.shape)
        patch_HWC = picture_HWC[_block(np.multiply(best, scale), tile)].astype(np.float32)
        block = _block((np.multiply((top, left), scale)).astype(int) - origin, tile)
        detail_HWC[block] += _detail(patch_HWC, sigma) * window_HW[..., None]
        weights_HW[block] += window_HW
    known_HW = weights_HW > 0
    detail_HWC[known_HW] /= weights_HW[known_HW][:, None]
    part_HWC = filled_HWC[_block(origin, sides)]
    part_HWC[:] = to_bytes(blur(part_HWC.astype(np.float32), 0.75 * sigma) + detail_HWC)


def _detail(patch_HWC: Pixels, sigma: float) -> Pixels:
    return patch_HWC - blur(patch_HWC, sigma)


def _block(corner: np.ndarray, sides: np.ndarray) -> tuple[slice, slice]:
    top, left = int(corner[0]), int(corner[1])
    return slice(top, top + sides[0]), slice(left, left + sides[1])
