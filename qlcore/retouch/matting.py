"""From a detector's rough mask to an object's exact outline."""

from collections.abc import Sequence
from itertools import compress

import cv2
import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from qlcore.boxes import area, grow, intersections, to_pixels
from qlcore.layout import Instance, Mask, cover
from qlcore.retouch.pixels import Pixels, dilate, distance_to, erode, spread

DOUBT = 0.1
"""How far a detector's outline may be off, as a share of the object's size."""
WORKING_SIDE = 96


def _doubt_px(instance: Instance, size: tuple[int, int]) -> float:
    return max(2, min(DOUBT * (area(instance.box) * size[0] * size[1]) ** 0.5, 0.025 * max(size)))


def outlines(pixels_HWC: Pixels, instances: Sequence[Instance], crowd: Sequence[Instance]) -> list[Mask]:
    """The pixels of each of `instances`, told apart from each other and from the rest of the `crowd`."""
    everyone = list(dict.fromkeys([*instances, *crowd]))
    near = intersections([grow(one.box, 0.4) for one in instances], [one.box for one in everyone]) > 0
    return [
        _outline(pixels_HWC, one, [other for other in compress(everyone, row) if other != one])
        for one, row in zip(instances, near, strict=True)
    ]


def footprint(instances: Sequence[Instance], shapes: Sequence[Mask], size: tuple[int, int]) -> Mask:
    """All that must go for no trace of the objects to stay. Here too much is harmless, and too little is a ghost."""
    gone_HW = np.zeros(size[::-1], bool)
    for instance, shape in zip(instances, shapes, strict=True):
        gone_HW |= dilate(shape | cover([instance], size), max(2.5, 0.9 * _doubt_px(instance, size)))
    return gone_HW


def _outline(pixels_HWC: Pixels, instance: Instance, neighbours: Sequence[Instance]) -> Mask:
    """The object's pixels. Near the rough outline, each goes to the side on which its colour occurs close by."""
    size = pixels_HWC.shape[1], pixels_HWC.shape[0]
    x0, y0, x1, y1 = to_pixels(grow(instance.box, 0.3), size)
    scale = min(1, WORKING_SIDE / ((x1 - x0) * (y1 - y0)) ** 0.5)
    small = max(round((x1 - x0) * scale), 1), max(round((y1 - y0) * scale), 1)

    def crop(array: Pixels | Mask) -> Pixels:
        return cv2.resize(array[y0:y1, x0:x1].astype(np.float32), small, interpolation=cv2.INTER_AREA)

    rough, others = crop(cover([instance], size)) > 0.5, crop(cover(neighbours, size)) > 0.5
    doubt = max(_doubt_px(instance, size) * scale, 1.5)
    box = crop(cover([Instance(instance.label, instance.box)], size)) > 0
    # Parts that a mask misses, such as legs and tails, still lie within the box.
    possible = dilate(box, doubt * 0.7) & (rough | (distance_to(rough) < distance_to(others)))
    depth = distance_to(~np.pad(rough, 1))[1:-1, 1:-1]
    certain = depth > (min(doubt, depth.max() / 2) if instance.mask is not None else depth.max() * 0.6)
    crowd = crop(cover([Instance(other.label, other.box) for other in neighbours], size)) > 0
    ground = ~dilate(box, doubt * 0.7 + 1) & ~dilate(others, doubt)
    if (ground & ~crowd).sum() > ground.sum() / 4:
        ground &= ~crowd
    found = rough
    if certain.any() and ground.any():
        found = _classify(crop(pixels_HWC), certain, possible, ground, distance_to(rough) / doubt)
    mask_HW = np.zeros(size[::-1], bool)
    mask_HW[y0:y1, x0:x1] = cv2.resize(found.astype(np.float32), (x1 - x0, y1 - y0)) > 0.5
    return mask_HW


def matte(pixels_HWC: Pixels, mask_HW: Mask) -> tuple[Pixels, Pixels]:
    """The object's own colours and its opacity. Edge pixels are unmixed from the ground, which would be a halo."""
    edge = max(1, max(mask_HW.shape) / 256)
    inside, near = erode(mask_HW, edge), dilate(mask_HW, edge)
    ground_HWC = spread(pixels_HWC, ~dilate(mask_HW, 1.5 * edge))
    thin = mask_HW & ~dilate(inside, 1.5 * edge)
    front_HWC = spread(pixels_HWC, inside | thin)
    step_HWC = front_HWC - ground_HWC
    # Where object and ground are alike in colour, the outline itself is the better guess.
    prior_HW, trust = cv2.GaussianBlur(mask_HW.astype(np.float32), (0, 0), 0.5 * edge), 200
    alpha_HW = (((pixels_HWC - ground_HWC) * step_HWC).sum(-1) + trust * prior_HW) / (
        np.square(step_HWC).sum(-1) + trust
    )
    alpha_HW = np.where(inside, 1, (alpha_HW * 1.1 - 0.05).clip(0, 1) * near).astype(np.float32)
    unmixed_HWC = pixels_HWC + (1 - alpha_HW[..., None]) * step_HWC
    return unmixed_HWC.clip(0, 255), alpha_HW


def _classify(pixels_HWC: Pixels, certain: Mask, possible: Mask, ground: Mask, outside_HW: Pixels) -> Mask:
    """`outside` is each pixel's distance from the rough mask, in doubts."""
    rows, columns = np.indices(certain.shape) * (45 / max(certain.shape))
    points = np.dstack([pixels_HWC, rows, columns])
    doubtful = possible & ~certain
    off_object, off_ground = (
        np.linalg.norm(
            pixels_HWC[side][KDTree(points[side]).query(points[doubtful], eps=0.5)[1]] - pixels_HWC[doubtful], axis=-1
        )
        for side in (certain, ground)
    )
    # The rough mask breaks ties. Close to it, a colour that the ground lacks altogether belongs to the object.
    outside = outside_HW[doubtful]
    found = certain.copy()
    found[doubtful] = off_ground > np.select(
        [outside == 0, outside < 2],
        [np.minimum(off_object / 2, 35) - 3, np.minimum(off_object + 12, 55)],
        off_object + 25,
    )
    parts, _ = ndimage.label(found, np.ones((3, 3)))
    found = np.isin(parts, parts[certain])
    return found | (ndimage.binary_fill_holes(found) & (outside_HW == 0))
