"""From a detector's rough mask to an object's exact outline."""

from collections.abc import Sequence
from itertools import compress

import cv2
import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from qlcore.boxes import area, grow, intersections, to_pixels
from qlcore.layout import Instance, Mask, cover, cover_boxes
from qlcore.retouch.pixels import Pixels, blur, dilate, distance_to, dot, erode, magnitude, spread, thrice

DOUBT = 0.1
"""How far a detector's outline may be off, as a share of the object's size."""
WORKING_SIDE = 96
MOST_SAMPLES = 400


def doubt_px(instance: Instance, size: tuple[int, int]) -> float:
    return max(2, min(DOUBT * (area(instance.box) * size[0] * size[1]) ** 0.5, 0.025 * max(size)))


def outlines(pixels_HWC: Pixels, instances: Sequence[Instance], crowd: Sequence[Instance]) -> list[Mask]:
    """The pixels of each of `instances`, told apart from each other and from the rest of the `crowd`."""
    everyone = list(dict.fromkeys([*instances, *crowd]))
    near = intersections([grow(one.box, 0.4) for one in instances], [one.box for one in everyone]) > 0
    return [
        _outline(pixels_HWC, one, [other for other in compress(everyone, row) if other != one])
        for one, row in zip(instances, near, strict=True)
    ]


def _outline(pixels_HWC: Pixels, instance: Instance, neighbours: Sequence[Instance]) -> Mask:
    """The object's pixels. Near the rough outline, each goes to the side on which its colour occurs close by."""
    size = pixels_HWC.shape[1], pixels_HWC.shape[0]
    x0, y0, x1, y1 = to_pixels(grow(instance.box, 0.3), size)
    scale = min(1, WORKING_SIDE / ((x1 - x0) * (y1 - y0)) ** 0.5)
    small = max(round((x1 - x0) * scale), 1), max(round((y1 - y0) * scale), 1)

    def crop(array: Pixels | Mask) -> Pixels:
        return cv2.resize(array[y0:y1, x0:x1].astype(np.float32), small, interpolation=cv2.INTER_AREA)

    patch_HWC = crop(pixels_HWC)
    rough, others = crop(cover([instance], size)) > 0.5, crop(cover(neighbours, size)) > 0.5
    if instance.mask is None:
        rough = _within_box(patch_HWC, rough)
    doubt = max(doubt_px(instance, size) * scale, 1.5)
    box = crop(cover_boxes([instance], size)) > 0
    crowd = crop(cover_boxes(neighbours, size)) > 0
    # Parts that a mask misses, such as legs and tails, still lie within the box.
    possible = dilate(box, doubt * 0.7) & (rough | ~crowd | (distance_to(rough) < distance_to(others)))
    depth = _depth(rough)
    certain = depth > min(2 * doubt, depth.max() * 0.6)
    ground = ~dilate(box, doubt * 0.7 + 1) & ~dilate(others, doubt)
    if (ground & ~crowd).sum() > ground.sum() / 4:
        ground &= ~crowd
    found = rough
    if certain.any() and ground.any():
        found = _classify(patch_HWC, certain, possible, ground, distance_to(rough) / doubt)
    mask_HW = np.zeros(size[::-1], bool)
    mask_HW[y0:y1, x0:x1] = cv2.resize(found.astype(np.float32), (x1 - x0, y1 - y0)) > 0.5
    return mask_HW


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


def _depth(mask_HW: Mask) -> Pixels:
    """How far inside the mask each pixel lies. The frame counts as outside."""
    return distance_to(~np.pad(mask_HW, 1))[1:-1, 1:-1]


def _within_box(pixels_HWC: Pixels, box: Mask) -> Mask:
    """A rough mask by GrabCut, for a detector that gives none. The whole box where that finds too little."""
    if min(box.sum(), (~box).sum()) < 20:
        return box
    labels = np.where(box, cv2.GC_PR_FGD, cv2.GC_BGD).astype(np.uint8)
    # Left to itself, GrabCut gives up an object that looks like its ground. The very middle is taken on trust.
    depth = _depth(box)
    labels[depth > 0.8 * depth.max()] = cv2.GC_FGD
    cv2.setRNGSeed(0)  # This thread's generator only.
    no_model = np.zeros((2, 1, 65))
    cv2.grabCut(pixels_HWC.clip(0, 255).astype(np.uint8), labels, (0, 0, 0, 0), *no_model, 3, cv2.GC_INIT_WITH_MASK)
    found = np.isin(labels, (cv2.GC_FGD, cv2.GC_PR_FGD))
    return found if found.sum() > 0.15 * box.sum() else box


def _classify(pixels_HWC: Pixels, certain: Mask, possible: Mask, ground: Mask, outside_HW: Pixels) -> Mask:
    """`outside` is each pixel's distance from the rough mask, in doubts."""
    rows, columns = np.indices(certain.shape) * (45 / max(certain.shape))
    points_ND = np.dstack([pixels_HWC, rows, columns]).reshape(-1, 5)

    def off(side: Mask, asked: Mask) -> Pixels:
        """How far each asked pixel's colour is from the most alike one close by on that side. Elsewhere 0."""
        samples_ND = points_ND[np.flatnonzero(side)[:: side.sum() // MOST_SAMPLES + 1]]
        asked_ND = points_ND.compress(asked.ravel(), 0)
        _, nearest = KDTree(samples_ND).query(asked_ND, eps=1)
        off_HW = np.zeros(asked.shape, np.float32)
        off_HW[asked] = np.sqrt(sum(np.square(samples_ND.take(nearest, 0) - asked_ND).T[:3]))
        return off_HW

    def bar(off_object: Pixels | float) -> Pixels:
        """How far off the ground's colours a pixel must be to belong to the object.

        The rough mask breaks ties. Close to it, a colour that the ground lacks altogether is enough.
        """
        return np.select(
            [outside_HW == 0, outside_HW < 2],
            [np.minimum(off_object / 2, 35) - 3, np.minimum(off_object + 12, 55)],
            off_object + 25,
        )

    # A mask often spans the gap between legs. On plain ground, such a gap is known by its colour however deep it is.
    plain = np.median(np.abs(cv2.Laplacian(pixels_HWC, -1))[ground]) < 3
    off_ground = off(ground, possible if plain else possible & ~certain)
    if plain:
        # Without the pixels at the edge, which are part ground.
        unlike_ground = erode(off_ground > 12, 1.5)
        if unlike_ground[certain].mean() > 0.6:
            certain = certain & unlike_ground
    # The search is the costly part, so it is left out where no answer would change the side.
    undecided = possible & ~certain & (off_ground > bar(0)) & (off_ground <= bar(np.inf))
    found = certain | (possible & (off_ground > bar(off(certain, undecided))))
    parts, _ = ndimage.label(found, np.ones((3, 3)))
    found = np.isin(parts, parts[certain])
    return found | (ndimage.binary_fill_holes(found) & (outside_HW == 0))
