"""What words for places mean in boxes: "left of the dog", "the top right corner"."""

from collections.abc import Sequence

import numpy as np

from qlcore.boxes import Box, area, enclose, grow, intersections
from qlcore.edits import Region, Relation

THIRD = 1 / 3
REGIONS: dict[Region, Box] = {
    "left": (0, 0, THIRD, 1),
    "right": (2 * THIRD, 0, 1, 1),
    "top": (0, 0, 1, THIRD),
    "bottom": (0, 2 * THIRD, 1, 1),
    "middle": (THIRD, THIRD, 2 * THIRD, 2 * THIRD),
    "front": (0, 0.6, 1, 1),
    "back": (0, 0, 1, 0.55),
    "top left": (0, 0, THIRD, THIRD),
    "top right": (2 * THIRD, 0, 1, THIRD),
    "bottom left": (0, 2 * THIRD, THIRD, 1),
    "bottom right": (2 * THIRD, 2 * THIRD, 1, 1),
}
"""Where the centre of an object lies that is in that part of the picture."""


def centre(box: Box) -> tuple[float, float]:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2


def extent(box: Box) -> tuple[float, float]:
    return box[2] - box[0], box[3] - box[1]


def gap(first: Box, second: Box) -> float:
    """The distance between two boxes' edges, and a little of that between their centres to order those that touch."""
    apart = np.maximum(np.subtract(first[:2], second[2:]), np.subtract(second[:2], first[2:])).clip(min=0)
    return float(np.hypot(*apart) + 0.2 * np.hypot(*np.subtract(centre(first), centre(second))))


def holds(box: Box, relation: Relation, anchors: Sequence[Box]) -> bool:
    """Whether an object in `box` is so placed with respect to the anchors."""
    x, y = centre(box)
    if relation == "between":
        xs, ys = zip(*map(centre, anchors), strict=True)
        return min(xs) < x < max(xs) if np.ptp(xs) >= np.ptp(ys) else min(ys) < y < max(ys)
    if relation in ("left of", "right of"):
        sign = 1 if relation == "right of" else -1
        return all(sign * (x - centre(anchor)[0]) > extent(anchor)[0] / 4 for anchor in anchors)
    return any(_holds_for(box, relation, anchor) for anchor in anchors)


def _holds_for(box: Box, relation: Relation, anchor: Box) -> bool:
    (x, y), shared = centre(box), float(intersections([box], [anchor])[0, 0])
    in_line = box[0] < anchor[2] and anchor[0] < box[2]
    match relation:
        case "above":
            return in_line and y < anchor[1] + extent(anchor)[1] / 4
        case "below":
            return in_line and y > centre(anchor)[1] and box[3] > anchor[3] - extent(anchor)[1] / 4
        case "on":
            return anchor[0] < x < anchor[2] and box[3] > anchor[1] - 0.02 and y < anchor[3] and shared < area(anchor)
        case "in":
            return shared > area(box) / 2
        case "in front of":
            return in_line and box[3] > anchor[3]
        case "behind":
            return in_line and box[3] < anchor[3]
        case "with":
            return shared > 0
    return gap(box, anchor) < max(*extent(box), *extent(anchor), 0.15)


def surroundings(relation: Relation, anchors: Sequence[Box], reach: float, region: Region | None = None) -> list[Box]:
    """Where the centre of an object may lie that is so placed, at most `reach` from the anchors."""
    x0, y0, x1, y1 = enclose(anchors)
    left, right = (x0 - reach, y0 - reach / 4, x0, y1 + reach / 2), (x1, y0 - reach / 4, x1 + reach, y1 + reach / 2)
    middle = (y0 + y1) / 2
    centres = enclose([(*centre(anchor), *centre(anchor)) for anchor in anchors])
    across = extent(centres)[0] >= extent(centres)[1]
    zones = {
        "left of": [left],
        "right of": [right],
        "above": [(x0, y0 - reach, x1, y0)],
        "below": [(x0, y1 - (y1 - y0) / 4, x1, y1 + reach)],
        "in front of": [(x0, middle, x1, y1 + reach)],
        "behind": [(x0, y0 - reach, x1, middle)],
        "in": [(x0, y0, x1, y1)],
        "on": [(x0, y0 - reach, x1, y1)],
        "between": [(centres[0], y0, centres[2], y1 + reach / 4) if across else (x0, centres[1], x1, centres[3])],
    }.get(relation, [left, right])
    limits = grow(REGIONS[region], 0.5) if region else (0, 0, 1, 1)
    inside = [(max(a, limits[0]), max(b, limits[1]), min(c, limits[2]), min(d, limits[3])) for a, b, c, d in zones]
    return [zone for zone in inside if min(extent(zone)) > 0]
