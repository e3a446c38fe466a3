"""Layout edits: objects move, change size, change places or line up, and keep their own shapes and labels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from qlcore import occlusion
from qlcore.boxes import Box
from qlcore.edits import Edit, Where
from qlcore.errors import ItemError
from qlcore.language.captions import describe
from qlcore.language.phrasing import place_words
from qlcore.layout import Instance
from qlcore.planning.additions import given_box, place_anchors
from qlcore.planning.contents import Changes, Contents
from qlcore.planning.relations import REGIONS, centre, extent, holds, surroundings
from qlcore.planning.room import MOST_HIDDEN, Boxes, cut_sides, hidden_share, in_frame, obstacles
from qlcore.planning.selection import anchors_of

USUAL_DISTANCE = (0.15, 0.3)
"""An object moves by its own width or height, within these shares of the picture."""
LEAST_DISTANCE = 0.03
LEAST_SCALE = 1.1
"""A smaller change than these would not show."""
STEP = 0.01
_WAYS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}


def arrange(contents: Contents, edit: Edit, subjects: Sequence[Instance], rng: np.random.Generator) -> Changes:
    """Where the instruction leaves the choice open, the objects are the most whole of those that it can be done to."""
    if edit.number is None:
        return _arrange(contents, edit, list(subjects))
    if edit.number > len(subjects):
        raise ItemError(f"Cannot {edit.operation} {edit.number}: the picture has only {_words(subjects)}.")
    flaws = [_flaws(instance, contents) for instance in subjects]
    ranked = [subjects[index] for index in np.lexsort((rng.random(len(subjects)), np.array(flaws)))]
    errors = []
    for start in range(len(ranked) - edit.number + 1):
        try:
            return _arrange(contents, edit, ranked[start : start + edit.number])
        except ItemError as error:
            errors.append(error)
    raise errors[0]


def _arrange(contents: Contents, edit: Edit, subjects: list[Instance]) -> Changes:
    if edit.operation == "swap":
        subjects += anchors_of(contents, [edit.other], subjects) if edit.other else []
        if len(subjects) != 2 or not all(map(contents.may_edit, subjects)):
            raise ItemError(f"Two labelled objects can change places, and this names {_words(subjects)}. Say which.")
        return subjects, _swap(contents, subjects)
    if edit.operation == "line up":
        return _line_up(contents, subjects)
    where = edit.where or Where()
    if where.direction:
        # The foremost goes first, and makes room for the next.
        way = _WAYS[where.direction]
        subjects.sort(key=lambda instance: -np.dot(centre(instance.box), way))
    anchors = place_anchors(contents, where, tuple(subjects))
    present = list(contents.everything)
    drawn = []
    for instance in subjects:
        others = obstacles(instance, present)
        if edit.scale:
            box = _resize(instance, edit.scale, others)
        elif where.box:
            box = _fit(instance, given_box(contents, where.box), len(subjects))
        elif where.direction:
            box = _shift(instance, where, others)
        else:
            box = _move(instance, where, anchors, others)
        drawn.append(replace(instance, box=box))
        present = [drawn[-1] if one is instance else one for one in present]
    return subjects, drawn


def _shift(instance: Instance, where: Where, others: Sequence[Instance]) -> Box:
    """As near to the distance as there is room for."""
    assert where.direction
    way = np.array(_WAYS[where.direction])
    wanted = where.distance or float(np.clip(abs(np.dot(extent(instance.box), way)), *USUAL_DISTANCE))
    to_frame = (np.abs(np.subtract(instance.box, (0, 0, 1, 1))) * np.concatenate([way < 0, way > 0])).sum()
    distances_N = np.append(np.arange(LEAST_DISTANCE, 1, STEP), [wanted, max(to_frame, LEAST_DISTANCE)])
    boxes_N4 = instance.box + distances_N[:, None] * np.tile(way, 2)
    return _best(instance, boxes_N4, np.abs(distances_N - wanted), others, f"move {{}} {where.direction}")


def _move(instance: Instance, where: Where, anchors: Sequence[Instance], others: Sequence[Instance]) -> Box:
    boxes_N4 = _positions(instance.box)
    centres_N2 = (boxes_N4[:, :2] + boxes_N4[:, 2:]) / 2
    # A change of height is a change of depth, which the object's size would not follow.
    travel_N = np.abs(centres_N2 - centre(instance.box)) @ (1, 3)
    task = f"move {{}} {place_words(where)}"
    if where.region and not anchors:
        x0, y0, x1, y1 = REGIONS[where.region]
        off_N2 = np.abs(centres_N2 - centre((x0, y0, x1, y1))) * (x1 - x0 < 1, y1 - y0 < 1)
        now = np.abs(np.subtract(centre(instance.box), centre((x0, y0, x1, y1)))) * (x1 - x0 < 1, y1 - y0 < 1)
        # A wide object cannot have its centre in the left third, so coming nearer is enough.
        allowed_N = np.hypot(*off_N2.T) < np.hypot(*now) - LEAST_DISTANCE / 2
        if np.hypot(*now) < LEAST_DISTANCE:
            raise ItemError(f"Nothing to change: the {instance.label} is already {place_words(where)}.")
        allowed_N &= np.hypot(*off_N2.T) < np.hypot(*extent(instance.box)) / 2 + 1 / 6
        return _best(instance, boxes_N4[allowed_N], (10 * off_N2.sum(1) + travel_N)[allowed_N], others, task)
    if not anchors or not where.relation:
        raise ItemError(f"Cannot move anything {place_words(where)}: name an object or a part of the picture.")
    anchor_boxes = [anchor.box for anchor in anchors]
    zones_Z4 = np.reshape(surroundings(where.relation, anchor_boxes, max(extent(instance.box)) + 0.1), (-1, 4))
    within_NZ2 = (centres_N2[:, None] >= zones_Z4[:, :2]) & (centres_N2[:, None] <= zones_Z4[:, 2:])
    inside_N = np.asarray(within_NZ2.min(2).any(1))
    inside_N[inside_N] = [holds(tuple(box), where.relation, anchor_boxes) for box in boxes_N4[inside_N]]
    boxes_N4, centres_N2, travel_N = boxes_N4[inside_N], centres_N2[inside_N], travel_N[inside_N]
    x, y = np.mean([centre(box) for box in anchor_boxes], 0)
    if where.relation == "on":
        top, height = anchor_boxes[0][1], extent(anchor_boxes[0])[1]
        off_N = np.abs(boxes_N4[:, 3] - top - height / 4) + np.abs(centres_N2[:, 0] - x) / 2
    elif where.relation in ("left of", "right of", "next to", "between"):
        off_N = np.abs(boxes_N4[:, 3] - np.mean([box[3] for box in anchor_boxes])) + np.abs(centres_N2[:, 0] - x)
    else:
        off_N = np.hypot(*(centres_N2 - (x, y)).T)
    others = [other for other in others if where.relation not in ("on", "in") or other not in anchors]
    return _best(instance, boxes_N4, 2 * off_N + travel_N / 4 + 10 * (travel_N < LEAST_DISTANCE), others, task)


def _resize(instance: Instance, scale: float, others: Sequence[Instance]) -> Box:
    """About the place where it stands, and as near to the scale as there is room for."""
    least = min(LEAST_SCALE, scale) if scale > 1 else scale
    errors = []
    for factor in dict.fromkeys(np.linspace(scale, least, 6)):
        try:
            return _stand(instance, instance.box, factor, others, "make {} that size", reach=0.2)
        except ItemError as error:
            errors.append(error)
    raise errors[0]


def _swap(contents: Contents, pair: Sequence[Instance]) -> list[Instance]:
    rest = [instance for instance in contents.everything if instance not in pair]
    drawn: list[Instance] = []
    for instance, other in zip(pair, pair[::-1], strict=True):
        in_the_way = obstacles(other, rest) + drawn
        drawn.append(replace(instance, box=_stand(instance, other.box, 1, in_the_way, "swap {}", reach=0.15)))
    return drawn


def _line_up(contents: Contents, subjects: Sequence[Instance]) -> Changes:
    """Evenly, in their order from left to right, on one line, and smaller if they do not fit side by side."""
    if len(subjects) < 2:
        raise ItemError(f"A row needs several objects, and this names {_words(subjects)}.")
    if cut := [instance for instance in subjects if cut_sides(instance).any()]:
        raise ItemError(f"Cannot line them up: the frame cuts {_words(cut)}.")
    row = sorted(subjects, key=lambda instance: centre(instance.box))
    sizes_N2 = np.array([extent(instance.box) for instance in row])
    sizes_N2 *= min(1, (1 - 2 * STEP * (len(row) + 1)) / sizes_N2[:, 0].sum()) if len(row) < 25 else 0
    if sizes_N2[0, 0] < extent(row[0].box)[0] / 2:
        raise ItemError(f"No room to line up {_words(row)}: they would have to shrink to under half their size.")
    space = min((1 - sizes_N2[:, 0].sum()) / (len(row) + 1), sizes_N2[:, 0].mean() / 2)
    rights_N = np.cumsum(sizes_N2[:, 0] + space) - space
    rights_N += (1 - rights_N[-1]) / 2
    grounds_G = np.arange(sizes_N2[:, 1].max(), 1 + 1e-9, STEP)
    rest = [instance for instance in contents.everything if instance not in row]
    options_NG4 = [
        np.stack(np.broadcast_arrays(right - width, grounds_G - height, right, grounds_G), 1)
        for right, (width, height) in zip(rights_N, sizes_N2, strict=True)
    ]
    hidden_G = np.max(
        [hidden_share(one, boxes, obstacles(one, rest)) for one, boxes in zip(row, options_NG4, strict=True)], 0
    )
    if hidden_G.min() > MOST_HIDDEN:
        raise ItemError(f"No room to line up {_words(row)} without hiding other objects.")
    cost_G = np.abs(grounds_G - np.median([instance.box[3] for instance in row])) + hidden_G
    best = np.where(hidden_G <= MOST_HIDDEN, cost_G, np.inf).argmin()
    return row, [replace(one, box=_box(boxes[best])) for one, boxes in zip(row, options_NG4, strict=True)]


def _fit(instance: Instance, box: Box, count: int) -> Box:
    """As large as the box allows in its own proportions, standing on the box's lower edge."""
    if count > 1:
        raise ItemError(f"A box takes one object, and this names {count}. Say which.")
    width, height = np.multiply(extent(instance.box), np.divide(extent(box), extent(instance.box)).min())
    return _box(np.array([centre(box)[0] - width / 2, box[3] - height, centre(box)[0] + width / 2, box[3]]))


def _stand(instance: Instance, on: Box, scale: float, others: Sequence[Instance], task: str, reach: float) -> Box:
    """The object at a scale, as near as it can be to where the box `on` stands."""
    width, height = np.multiply(extent(instance.box), scale)
    x = centre(on)[0]
    wanted = np.array([x - width / 2, on[3] - height, x + width / 2, on[3]])
    cut = cut_sides(instance)
    # An edge that the frame cuts stays on the frame.
    shift = np.where(cut[:2], -wanted[:2], np.where(cut[2:], 1 - wanted[2:], 0))
    start = wanted + np.tile(shift, 2)
    start += np.tile(np.maximum(-start[:2], 0) - np.maximum(start[2:] - 1, 0), 2)
    boxes_N4 = _positions(_box(start, clip=False))
    away_N2 = np.abs(boxes_N4 - (wanted if scale == 1 else start))[:, :2]
    near_N = away_N2.max(1) <= reach
    return _best(instance, boxes_N4[near_N], (away_N2 @ (1, 2))[near_N], others, task)


def _best(
    instance: Instance, boxes_N4: Boxes, cost_N: NDArray[np.float64], others: Sequence[Instance], task: str
) -> Box:
    """The cheapest of the boxes that the object can take. `task` is for the message, with {} for the object."""
    task = task.replace("{}", f"the {instance.label}")
    allowed_N = in_frame(boxes_N4)
    if not allowed_N.any():
        raise ItemError(f"No room to {task}: it would leave the frame.")
    cut = cut_sides(instance)
    allowed_N &= (np.abs(boxes_N4 - (0, 0, 1, 1))[:, cut] < STEP / 2).all(1)
    if not allowed_N.any():
        raise ItemError(f"Cannot {task}: the frame cuts it, and the cut edge would show.")
    boxes_N4, cost_N = boxes_N4[allowed_N], cost_N[allowed_N]
    hidden_N = hidden_share(instance, boxes_N4, others)
    most = max(MOST_HIDDEN, hidden_share(instance, np.array([instance.box]), others)[0])
    if hidden_N.min() > most:
        raise ItemError(f"No room to {task} without hiding other objects.")
    return _box(boxes_N4[np.where(hidden_N <= most, cost_N + hidden_N, np.inf).argmin()])


def _positions(box: Box) -> Boxes:
    """The box at each step from where it is, within the frame."""
    offsets = np.arange(-100, 101) * STEP
    dx, dy = (offsets[(box[axis] + offsets > -1e-9) & (box[axis + 2] + offsets < 1 + 1e-9)] for axis in (0, 1))
    return box + np.tile(np.stack(np.meshgrid(dx, dy), -1).reshape(-1, 2), 2)


def _flaws(instance: Instance, contents: Contents) -> float:
    """0 for an object that is whole: clear of the frame and of others."""
    hidden = occlusion.hidden_share(instance, contents.everything)
    return round(hidden + occlusion.cut_by_frame(instance.box) + cut_sides(instance).sum(), 1)


def _box(values: NDArray[np.float64], *, clip: bool = True) -> Box:
    x0, y0, x1, y1 = (values.clip(0, 1) if clip else values).tolist()
    return x0, y0, x1, y1


def _words(instances: Sequence[Instance]) -> str:
    return describe(instance.label for instance in instances)
