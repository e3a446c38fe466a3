"""Where new objects go."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from qlcore.boxes import Box
from qlcore.edits import Where
from qlcore.errors import ItemError
from qlcore.language.captions import counted
from qlcore.language.phrasing import place_words
from qlcore.language.vocabulary import is_scenery
from qlcore.layout import Instance
from qlcore.limits import MAX_OBJECTS
from qlcore.occlusion import SURFACES
from qlcore.placement import place_objects
from qlcore.planning.contents import Contents
from qlcore.planning.relations import REGIONS, holds, surroundings
from qlcore.planning.selection import Absent, anchors_of

REACHES = (0.15, 0.3, 0.6)
"""Tried in turn: how far from its anchor a new object's centre may be."""
TOP = 0.15
"""What is put on a thing other than furniture has its centre above this share of the thing's height."""
SKY: Box = (0, 0, 1, 0.3)


def add(contents: Contents, label: str, count: int, where: Where | None, rng: np.random.Generator) -> list[Instance]:
    if len(contents.objects) + count > MAX_OBJECTS:
        raise ItemError(
            f"Cannot add {count} to {len(contents.objects)} objects: the limit is {MAX_OBJECTS} in a picture."
        )
    where = where or Where()
    if where.box and count == 1:
        return [Instance(label, given_box(contents, where.box))]
    anchors = place_anchors(contents, where)
    placed: list[Instance] = []
    for region, on in _attempts(contents, where, anchors, rng):
        present = [*contents.everything, *placed]
        for box in place_objects(contents.picture, label, count - len(placed), present, rng, region=region, on=on):
            if (
                where.relation in ("on", "in", None)
                or not anchors
                or holds(box, where.relation, [one.box for one in anchors])
            ):
                placed.append(Instance(label, box))
        if len(placed) == count:
            return placed
    wanted = f"{counted(label, count)} {place_words(where)}".strip()
    raise ItemError(f"No room to add {wanted}: {len(placed) or 'none'} would fit.")


def given_box(contents: Contents, box: Box) -> Box:
    """The user's box in 0..1."""
    if max(box) <= 1:
        return box
    if contents.picture is None:
        raise ItemError("A box in pixels needs the picture.")
    width, height = contents.picture.size
    if box[2] > width or box[3] > height:
        raise ItemError(f"The box {list(box)} reaches outside the picture, which is {width} x {height} pixels.")
    return box[0] / width, box[1] / height, box[2] / width, box[3] / height


def place_anchors(contents: Contents, where: Where, apart: tuple[Instance, ...] = ()) -> list[Instance]:
    """The objects that `where` names. None for ground such as "on the grass", which no detector reports."""
    try:
        anchors = anchors_of(contents, where.anchors or (), apart)
    except Absent:
        labels = [anchor.label or "" for anchor in where.anchors or ()]
        if where.relation in ("on", "in") and all(map(is_scenery, labels)):
            return []
        raise Absent(f"Cannot put anything {place_words(where)}: no such thing was found in the picture.") from None
    if where.relation == "between" and len(anchors) < 2:
        raise ItemError(f"Cannot put anything {place_words(where)}: the picture has only one.")
    return anchors


def _attempts(
    contents: Contents, where: Where, anchors: list[Instance], rng: np.random.Generator
) -> Iterator[tuple[Box | None, Instance | None]]:
    """Regions and supports to try, the most fitting first."""
    if not anchors or not where.relation:
        in_the_sky = any(anchor.label in ("sky", "air") for anchor in where.anchors or ())
        region = REGIONS[where.region] if where.region else SKY if in_the_sky else None
        yield given_box(contents, where.box) if where.box else region, None
    elif where.relation in ("on", "in"):
        for anchor in anchors:
            if where.relation == "on" and anchor.label not in SURFACES:
                x0, y0, x1, y1 = anchor.box
                yield (x0, 0, x1, y0 + TOP * (y1 - y0)), anchor
            yield REGIONS[where.region] if where.region else None, anchor
    else:
        support = None
        with suppress(Absent):
            support = anchors_of(contents, [where.on])[0] if where.on else None
        for reach in REACHES:
            zones = surroundings(where.relation, [anchor.box for anchor in anchors], reach, where.region)
            for index in rng.permutation(len(zones)):
                yield zones[index], support
