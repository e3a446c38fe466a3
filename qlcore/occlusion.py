"""What hides what. Of two objects, the one that reaches lower in the picture is taken to be nearer."""

from collections.abc import Sequence

import numpy as np

from qlcore.boxes import Box, area, enclose, grow, intersections
from qlcore.layout import Instance, Mask, cover_window

SURFACES = frozenset({"dining table", "bed", "couch", "bench"})
"""Classes that other things are put on."""
GRID = (96, 96)
HIDDEN = 0.06
"""An object is whole if less than this share of it seems to be hidden."""


def cut_by_frame(box: Box) -> bool:
    return min(box) < 0.004 or max(box) > 0.996


def carries(under: Instance, one: Instance) -> bool:
    """Whether `one` lies on `under`, as a cake on a table or a tie on a shirt, and so is not hidden by it."""
    if under.label == one.label or under.crowd:
        return False
    inside = intersections([one.box], [under.box])[0, 0] / area(one.box)
    if under.label in SURFACES:
        return bool(inside > 0.4 and area(under.box) > area(one.box))
    return bool(inside > 0.85 and area(under.box) > 3 * area(one.box))


def lies_within(one: Instance, outer: Instance) -> bool:
    """Whether a smaller object is mostly inside another's outline, or its box if it has none."""
    if one.crowd or area(one.box) > 0.8 * area(outer.box) or not intersections([one.box], [outer.box]).any():
        return False
    own_HW, outer_HW = (cover_window([shape], one.box, GRID) for shape in (one, outer))
    return bool((own_HW & outer_HW).sum() > 0.7 * own_HW.sum())


def holds(outer: Instance, one: Instance) -> bool:
    """Whether `one` is part of `outer` or in it, as fruit is in a bowl. A box alone cannot tell."""
    return outer.mask is not None and outer.label != one.label and lies_within(one, outer)


def surrounds(other: Instance, group: Sequence[Instance]) -> bool:
    """Whether a larger object makes up much of what is around the group, as a coat does behind a bag."""
    import cv2

    if any(one.label == other.label or area(one.box) > area(other.box) for one in group):
        return False
    window = grow(enclose(one.box for one in group), 0.2)
    own_HW = cover_window(group, window, GRID)
    rim_HW = (cv2.dilate(own_HW.view(np.uint8), np.ones((9, 9))) > 0) & ~own_HW
    return bool((cover_window([other], window, GRID) & rim_HW).sum() > 0.25 * rim_HW.sum())


def in_front(one: Instance, of: Instance) -> bool:
    """Whether `one` hides the other where they overlap."""
    return one.box[3] > of.box[3] and not carries(one, of)


def hidden_share(one: Instance, everyone: Sequence[Instance]) -> float:
    """Roughly how much of an object is behind others, from the outlines alone."""
    import cv2

    window = grow(one.box, 0.1)
    touching = intersections([window], [other.box for other in everyone])[0] > 0
    near = [other for other, touches in zip(everyone, touching, strict=True) if touches and other != one]
    # A rider is no lower than the horse and still hides it, but something much larger that is no lower is behind.
    near = [other for other in near if in_front(other, one) or area(other.box) < 2 * area(one.box)]
    near = [other for other in near if not carries(other, one)]
    own_HW = cover_window([one], window, GRID)
    if not own_HW.any():
        return 1.0
    hull_HW = np.zeros(GRID, np.uint8)
    cv2.fillConvexPoly(hull_HW, cv2.convexHull(cv2.findNonZero(own_HW.view(np.uint8))), 1)
    intruding = (cover_window(near, window, GRID) & (hull_HW > 0)).sum() / own_HW.sum()
    rim_HW = (cv2.dilate(own_HW.view(np.uint8), np.ones((7, 7))) > 0) & ~own_HW
    bordering = (
        cover_window([other for other in near if in_front(other, one) or carries(one, other)], window, GRID) & rim_HW
    ).sum()
    return float(min(max(intruding, 0.6 * bordering / max(rim_HW.sum(), 1), _in_pieces(own_HW)), 1))


def is_whole(one: Instance, everyone: Sequence[Instance]) -> bool:
    # What a person holds has a hand or an arm across it, which outlines do not show.
    held = one.label != "tie" and any(other.label == "person" and carries(other, one) for other in everyone)
    return not (one.crowd or held or cut_by_frame(one.box)) and hidden_share(one, everyone) < HIDDEN


def _in_pieces(mask_HW: Mask) -> float:
    """An outline in several pieces has something in front of it, labelled or not."""
    import cv2

    areas = cv2.connectedComponentsWithStats(cv2.dilate(mask_HW.view(np.uint8), np.ones((2, 2))))[2][1:, 4]
    return float(2 * (1 - areas.max() / areas.sum()))
