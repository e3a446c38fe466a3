"""Where new objects go: on the surface that their neighbours are on, at the size that perspective gives there."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from qlcore.boxes import Box, area, grow, intersections, ious
from qlcore.layout import Instance, cover
from qlcore.object_sizes import CAMERA_HEIGHT, USUAL
from qlcore.occlusion import SURFACES, carries
from qlcore.perspective import Model, models_for, sizes_at
from qlcore.surfaces import Map, Surfaces, map_size, mean_in

CANDIDATES = 3000
MARGIN = 0.012
"""Least distance to the frame."""
SCALES = ((0.55, 1.05), (0.5, 0.8), (0.4, 0.6))
"""Sizes against what perspective gives. The smaller ranges are tried if the objects do not all fit."""
LEAST_SIDE = 0.05
"""Nothing is shrunk to less than this share of the picture's side."""
CLEAR_SIDE, LARGE_SIDE = 0.07, 0.2
"""Shares of the picture's side. A place is preferred where a new object is at least the first, and no smaller than its
smallest neighbour unless that is over the second. A small object that is made smaller still is soon a speck."""
VARIETY = 0.08
"""The temperature at which a place is drawn, so that seeds give different places of about the same cost."""
MOST_HIDDEN = 0.4
"""Of a new object by those in front of it, and of an object of its class by the new one."""
MOST_IOU = 0.3
"""With an object of the same class. Detectors take two that overlap more for one."""


def place_objects(
    picture: Image.Image | None,
    label: str,
    count: int,
    present: Sequence[Instance],
    rng: np.random.Generator,
    region: Box | None = None,
    on: Instance | None = None,
) -> list[Box]:
    """`count` boxes for new objects among those `present`, or fewer if there is no room.

    Their centres lie in `region`, and they stand on `on`. Without the picture, every surface looks alike.
    """
    picture = picture or Image.new("RGB", (512, 512))
    models = models_for(label, present, picture.size)
    neighbours = [one for one in present if one.label == label and not one.crowd]
    obstacles = [one for one in present if one != on and not _is_ground(one, label, neighbours)]
    surfaces = Surfaces(picture, cover(obstacles, map_size(picture.size)))
    footing_HW, backdrop_HW = _suitability(surfaces, label, neighbours, present, on)

    best: list[Box] = []
    for scales in SCALES:
        boxes_ND, cost_N = _candidates(models, scales, region, on, rng)
        cost_N += 3 * (1 - mean_in(footing_HW, _feet(boxes_ND))) + 1.2 * (1 - mean_in(backdrop_HW, boxes_ND))
        for one in obstacles:
            cost_N += _clash(boxes_ND, one, label, surfaces.size)
        # The least of the costs less this noise is a draw from their softmax.
        cost_N -= rng.gumbel(0, VARIETY, len(cost_N))
        placed: list[Box] = []
        while len(placed) < count and np.isfinite(cost_N).any():
            placed.append(tuple(boxes_ND[cost_N.argmin()].tolist()))
            cost_N += _clash(boxes_ND, Instance(label, placed[-1]), label, surfaces.size)
        if len(placed) == count:
            return placed
        best = max(best, placed, key=len)
    return best


def _is_ground(one: Instance, label: str, neighbours: Sequence[Instance]) -> bool:
    """Whether new objects may stand on this thing, as they may on the table that their neighbours are on."""
    if one.label not in SURFACES and one.label in USUAL:
        return False
    if neighbours:
        return any(carries(one, neighbour) for neighbour in neighbours)
    return one.label in SURFACES and label in USUAL and USUAL[label].setting == "table"


def _suitability(
    surfaces: Surfaces, label: str, neighbours: Sequence[Instance], present: Sequence[Instance], on: Instance | None
) -> tuple[Map, Map]:
    """How well each pixel would do under a new object's feet, and behind it."""
    free_HW = 1.0 * ~surfaces.taken_HW
    if on:
        return free_HW * cover([on], surfaces.size), free_HW
    setting = USUAL[label].setting if label in USUAL else None
    kin = neighbours or [one for one in present if one.label in USUAL and USUAL[one.label].setting == setting]
    if kin:
        feet = [grow(tuple(box), 0.15) for box in _feet(np.array([one.box for one in kin])).tolist()]
        return surfaces.like(feet), surfaces.like([grow(one.box, 0.2) for one in kin])
    if tables := [one for one in present if _is_ground(one, label, [])]:
        return free_HW * cover(tables, surfaces.size), free_HW
    if setting is None or setting in CAMERA_HEIGHT:
        return surfaces.like([(0.2, 0.85, 0.8, 1)]), free_HW
    return (surfaces.like([(0.1, 0, 0.9, 0.2)]),) * 2


def _feet(boxes_ND: Map) -> Map:
    """The strip on which each box stands."""
    x0, y0, x1, y1 = boxes_ND.T
    return np.stack([x0, y1 - 0.1 * (y1 - y0), x1, y1 + 0.08 * (y1 - y0) + 0.01], 1).clip(0, 1)


def _candidates(
    models: Sequence[Model],
    scales: tuple[float, float],
    region: Box | None,
    on: Instance | None,
    rng: np.random.Generator,
) -> tuple[Map, Map]:
    """Random boxes inside the frame, and what each costs for its size and its distance from the models' ground."""
    left, top, right, bottom = on.box if on else (0, 0, 1, 1)
    bottoms_N = rng.uniform(top, bottom, CANDIDATES)
    usual_ND, grounded_N = sizes_at(models, bottoms_N)
    # A close-up leaves no room for a second object of its size.
    usual_ND *= np.minimum(1, 0.75 / usual_ND.max(1, keepdims=True))
    scale_N = np.maximum(rng.uniform(*scales, CANDIDATES), np.minimum(LEAST_SIDE / np.sqrt(usual_ND.prod(1)), 1))
    width_N, height_N = (usual_ND * scale_N[:, None]).T
    x0, y0, x1, y1 = region or (0, 0, 1, 1)
    middle_N = rng.uniform(max(x0, left), max(min(x1, right), x0, left), CANDIDATES)
    boxes_ND = np.stack([middle_N - width_N / 2, bottoms_N - height_N, middle_N + width_N / 2, bottoms_N], 1)

    drops_NM = bottoms_N[:, None] - [one.bottom for one in models]
    # Below the neighbours is still ground, whereas above them is soon sky or wall.
    rates_NM = np.where(np.isinf([one.depth for one in models]), 1.5, np.where(drops_NM < 0, 6, 3))
    # Too small an object passes for a distant one, unless it stands in front of a larger one.
    shrinking_N = np.where(drops_NM.min(1) > -0.02, 4.5, 2.5) * np.abs(np.log(scale_N))
    smallest = min(np.sqrt(one.width * one.height) for one in models)
    clear = max(CLEAR_SIDE, min(smallest, max(LARGE_SIDE, 0.7 * smallest)))
    speck_N = 6 * np.log(clear / np.sqrt(width_N * height_N)).clip(0)
    cost_N = (np.abs(drops_NM) * rates_NM).min(1) + shrinking_N + speck_N + 4 * ~grounded_N
    cost_N += 8 * (0.04 - np.minimum(boxes_ND, 1 - boxes_ND).min(1)).clip(0)
    centre_N = bottoms_N - height_N / 2
    inside_N = ((boxes_ND >= MARGIN) & (boxes_ND <= 1 - MARGIN)).all(1) & (y0 <= centre_N) & (centre_N <= y1)
    return boxes_ND[inside_N], cost_N[inside_N]


def _clash(boxes_ND: Map, one: Instance, label: str, size: tuple[int, int]) -> Map:
    """What it costs that each box hides `one` or is hidden by it. Infinite where too little of either would show."""
    boxes: list[Box] = boxes_ND.tolist()
    shape_HW = cover([one], size)
    areas_N = (boxes_ND[:, 2:] - boxes_ND[:, :2]).prod(1)
    of_new_N = mean_in(shape_HW, boxes_ND)
    of_old_N = (of_new_N * areas_N / max(float(shape_HW.mean()), 1e-9)).clip(0, 1)
    behind_N = boxes_ND[:, 3] < one.box[3]
    cost_N = np.where(behind_N, 7 * of_new_N, 3 * of_new_N + 1.5 * of_old_N)
    # Two things cannot stand in one spot.
    level_N = np.abs(boxes_ND[:, 3] - one.box[3]) < 0.08 * (boxes_ND[:, 3] - boxes_ND[:, 1])
    barred_N = (behind_N & (of_new_N > MOST_HIDDEN)) | (level_N & (of_new_N > 0.2))
    if one.label == label and not one.crowd:
        near = grow(one.box, 0.05)
        cost_N += 5 * intersections(boxes, [near])[:, 0] / np.minimum(areas_N, area(near))
        barred_N |= (~behind_N & (of_old_N > MOST_HIDDEN)) | (ious(boxes, [one.box])[:, 0] > MOST_IOU)
    return np.where(barred_N, np.inf, cost_N)
