"""Which objects a description means. Where it fits more or fewer than it says, the edit fails."""

from collections.abc import Callable, Sequence

import numpy as np

from qlcore.boxes import area, intersections
from qlcore.colours import basic_colour, colour_share
from qlcore.edits import Reference, Which
from qlcore.errors import ItemError
from qlcore.language.captions import counted, describe
from qlcore.language.classes import classes_meant
from qlcore.language.colours import css_colour
from qlcore.language.nouns import class_name
from qlcore.language.phrasing import mention
from qlcore.layout import Instance
from qlcore.planning.contents import Contents
from qlcore.planning.relations import REGIONS, centre, extent, gap, holds

SAME_PLACE = 0.001
"""Objects whose positions differ by less are equally far left, or equally near the front."""
SAME_SIZE = 0.005
"""As a difference of logarithms."""
LEAST_COLOUR = 0.1
"""A red bus is also windows and tyres, so this share of it is enough."""
CLEARLY = 0.6
"""An object fits a colour or a nearness less well than the best one if it has under this share of its score."""


class Absent(ItemError):
    """The picture has nothing of the class."""


def select(contents: Contents, reference: Reference, among: Sequence[Instance]) -> list[Instance]:
    """The objects that the reference means, in the picture's order."""
    which = reference.which or Which()
    fitting, name, exactly = _of_class(contents, reference, among)
    pool = fitting
    doubtful = not exactly or bool(which.looks and which.looks not in name)
    if which.colour and not any(css_colour(word) == which.colour for word in name.split()[:-1]):
        fitting = _of_colour(contents, fitting, which.colour)
    if which.relation and fitting:
        try:
            fitting = _related(contents, fitting, which)
        except Absent:
            doubtful = True
    if which.size and fitting:
        fitting = _by_size(fitting, which) if which.count or not which.side else fitting
    if which.side and fitting:
        fitting = _by_side(fitting, which)
    if len(fitting) < (which.count or 1):
        raise ItemError(f"Nothing in the picture is {mention(reference)}: it has {_words(pool)}.")
    if len(fitting) > (which.count or (1 if doubtful and not which.side else len(fitting))):
        raise ItemError(
            f"Cannot tell which is meant by {mention(reference)!r}: it fits {_words(fitting)}. "
            'Choose by side, order or size, as in "the second from the left".'
        )
    return [instance for instance in pool if instance in fitting]


def anchors_of(contents: Contents, references: Sequence[Reference], apart: Sequence[Instance] = ()) -> list[Instance]:
    """The objects that a place is given by. They may be any that were seen, but not those to be placed."""
    among = [instance for instance in contents.everything if not instance.crowd and instance not in apart]
    return [instance for reference in references for instance in select(contents, reference, among)]


def choose(
    candidates: Sequence[Instance],
    number: int | None,
    present: Sequence[Instance],
    rng: np.random.Generator,
    *,
    verb: str,
    then_by: Sequence[float] | None = None,
) -> list[Instance]:
    """`number` of the candidates, or all. Those that overlap others least can be changed most cleanly."""
    if number is None:
        return list(candidates)
    if number > len(candidates):
        raise ItemError(f"Cannot {verb} {number}: the picture has only {_words(candidates)}.")
    boxes = [instance.box for instance in candidates]
    crowding = intersections(boxes, [instance.box for instance in present]).sum(1) / [area(box) for box in boxes]
    order = np.lexsort((rng.random(len(boxes)), np.array(then_by or [0] * len(boxes)), crowding.round(2)))
    return [candidates[index] for index in sorted(order[:number])]


def size_of(instance: Instance) -> float:
    return area(instance.box) * (1 if instance.mask is None else float(instance.mask.mean()))


def _of_class(contents: Contents, reference: Reference, among: Sequence[Instance]) -> tuple[list[Instance], str, bool]:
    """The objects of the class, the name that found them, and whether that name says no more than their class."""
    which, name = reference.which or Which(), reference.label
    present = {instance.label for instance in among}
    if name is None:
        meant = (which.previous and contents.latest) or contents.objects
        found, name, exactly = [instance for instance in among if instance in meant], "", True
    else:
        # "Red apple" may be one of the user's classes.
        fuller = [class_name(f"{word} {name}") for word in (which.looks, which.colour) if word]
        name = next((label for label in fuller if label in present), name)
        labels, exactly = classes_meant(name, present)
        found = [instance for instance in among if instance.label in labels]
    if not found:
        wanted = counted(name, None) if name else "objects"
        raise Absent(f"The picture has no {wanted} to edit: its layout is {_words(contents.objects)}.")
    return found, name, exactly


def _of_colour(contents: Contents, candidates: Sequence[Instance], colour: str) -> list[Instance]:
    def share(instance: Instance) -> float:
        seen = contents.appearance.get(instance, instance)
        if isinstance(seen, str):
            return float(basic_colour(colour) in [basic_colour(name) for name in map(css_colour, seen.split()) if name])
        if contents.picture is None:
            raise ItemError("Choosing objects by their colour needs the picture.")
        return colour_share(contents.picture, seen, colour)

    shares = [share(instance) for instance in candidates]
    least = max(LEAST_COLOUR, CLEARLY * max(shares))
    return [instance for instance, value in zip(candidates, shares, strict=True) if value >= least]


def _related(contents: Contents, candidates: Sequence[Instance], which: Which) -> list[Instance]:
    assert which.relation and which.anchors
    anchors = anchors_of(contents, which.anchors)
    boxes = [anchor.box for anchor in anchors]
    candidates = [instance for instance in candidates if instance not in anchors]
    if which.relation == "next to" and which.count and not (which.side or which.size) and candidates:
        gaps = [min(gap(instance.box, box) for box in boxes) for instance in candidates]
        furthest = sorted(gaps)[: which.count][-1] / (1 + CLEARLY) * 2
        return [instance for instance, value in zip(candidates, gaps, strict=True) if value <= furthest]
    return [instance for instance in candidates if holds(instance.box, which.relation, boxes)]


def _by_size(candidates: Sequence[Instance], which: Which) -> list[Instance]:
    masked = all(instance.mask is not None for instance in candidates)
    sign = -1 if which.size in ("largest", "tallest") else 1

    def key(instance: Instance) -> float:
        if which.size in ("tallest", "shortest"):
            return sign * float(np.log(extent(instance.box)[1]))
        return sign * float(np.log(max(size_of(instance) if masked else area(instance.box), 1e-12)))

    if which.count and which.side:
        # In "the big dog on the left" the side decides.
        return list(candidates)
    if which.count or len(candidates) == 1:
        return _first(candidates, key, which, SAME_SIZE)
    ordered = sorted(candidates, key=key)
    steps = np.diff([key(instance) for instance in ordered])
    if steps.max() < np.log(1.3):
        raise ItemError(f"Cannot tell which are the {which.size}: the {_words(candidates)} are much alike in size.")
    return ordered[: steps.argmax() + 1]


def _by_side(candidates: Sequence[Instance], which: Which) -> list[Instance]:
    assert which.side
    xs, ys = np.array([centre(instance.box) for instance in candidates]).T
    grounds = [instance.box[3] for instance in candidates]
    horizon = (min(grounds) + max(grounds)) / 2
    along = xs if np.ptp(xs) >= np.ptp(ys) / 2 else ys
    median = np.argsort(along)[len(along) // 2]
    # Of three in a row the middle one is the second, wherever the row stands.
    middle = (xs[median], ys[median]) if len(along) % 2 else (0.5, 0.5)

    def key(instance: Instance) -> float:
        """Smaller is further that way, and below 0 is in that half."""
        x, y = centre(instance.box)
        ways = {"left": x - 0.5, "right": 0.5 - x, "top": y - 0.5, "bottom": 0.5 - y}
        ways |= {"front": horizon - instance.box[3], "back": instance.box[3] - horizon}
        if which.side == "middle":
            to_x, to_y = middle if which.count == 1 else (0.5, 0.5)
            return float(np.hypot(x - to_x, y - to_y)) - extent(REGIONS["middle"])[0] * 0.75
        distances = [ways[word] for word in str(which.side).split()]
        return sum(distances) if which.count else max(distances)

    if which.count:
        return _first(candidates, key, which, SAME_PLACE)
    return [instance for instance in candidates if key(instance) <= 0]


def _first(
    candidates: Sequence[Instance], key: Callable[[Instance], float], which: Which, tolerance: float
) -> list[Instance]:
    """The first `count` in the order of `key` from `rank` on, with any that tie with them."""
    keys = [key(instance) for instance in candidates]
    start = (which.rank or 1) - 1
    if not (taken := sorted(keys)[start : start + (which.count or 1)]):
        return []
    low, high = taken[0] - tolerance, taken[-1] + tolerance
    return [instance for instance, value in zip(candidates, keys, strict=True) if low <= value <= high]


def _words(instances: Sequence[Instance]) -> str:
    return describe(instance.label for instance in instances)
