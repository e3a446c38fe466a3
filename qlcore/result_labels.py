"""The labels that are true of a result."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from qlcore.boxes import grow, intersections, to_pixels
from qlcore.edits import Target
from qlcore.layout import Instance, Layout, Mask, cover_window

if TYPE_CHECKING:
    from qlcore.methods.request import Edited

LEAST_VISIBLE = 0.25
"""An object of which less still shows is no longer labelled."""
NOTICEABLE = 0.02
"""An object that has lost less than this share keeps its label as it is."""
ALIKE_LEVELS = 12
"""Of 255: how far a patch of an object may be from the source's and still be the same."""


def result_objects(layout: Layout, target: Target, source: Image.Image, edited: Edited) -> list[Instance]:
    """What the method says that it left in the picture, or else the plan and the bystanders that look as they did."""
    if edited.objects is not None:
        objects = list(edited.objects)
    else:
        # A white sheep that a scene edit turned into snow would still look alike.
        has_scene = any(step.edit.kind == "scene" for step in target.steps or [target])
        others = [] if has_scene else [one for one in target.bystanders if survives(one, source, edited.picture)]
        objects = [*target.objects, *still_visible(others, target.drawn, source.size)]
    if not layout.labelled:
        return objects
    # What the detector saw beside the user's labels was only ever an obstacle.
    return [one for one in objects if one.score == 1]


def still_visible(objects: Sequence[Instance], covers: Sequence[Instance], size: tuple[int, int]) -> list[Instance]:
    """What shows of each object behind `covers`: the object as it is, a trimmed one, or none."""
    shared = intersections([one.box for one in objects], [one.box for one in covers])
    left = [_trimmed(one, covers, size) if row.any() else one for one, row in zip(objects, shared, strict=True)]
    return [one for one in left if one]


def tightened(one: Instance, mask_HW: Mask) -> Instance:
    """The instance with a new mask that spans its box and is not empty, and the box drawn tight around that."""
    rows, columns = np.flatnonzero(mask_HW.any(1)), np.flatnonzero(mask_HW.any(0))
    left, top, right, bottom = columns[0], rows[0], columns[-1] + 1, rows[-1] + 1
    x0, y0, x1, y1 = one.box
    steps = np.tile([(x1 - x0) / mask_HW.shape[1], (y1 - y0) / mask_HW.shape[0]], 2)
    box = (np.array([x0, y0, x0, y0]) + steps * (left, top, right, bottom)).clip(0, 1)
    return replace(one, box=tuple(box.tolist()), mask=mask_HW[top:bottom, left:right].copy())


def _trimmed(one: Instance, covers: Sequence[Instance], size: tuple[int, int]) -> Instance | None:
    x0, y0, x1, y1 = to_pixels(one.box, size)
    own_HW, hidden_HW = (cover_window(group, one.box, (x1 - x0, y1 - y0)) for group in ([one], covers))
    visible_HW = own_HW & ~hidden_HW
    share = visible_HW.sum() / max(own_HW.sum(), 1)
    if share > 1 - NOTICEABLE or not own_HW.any():
        return one
    if share < LEAST_VISIBLE:
        return None
    trimmed = replace(tightened(one, visible_HW), changed=True)
    return trimmed if one.mask is not None else replace(trimmed, mask=None)


def survives(one: Instance, source: Image.Image, result: Image.Image) -> bool:
    """Whether most of the box's middle looks as it did. A method that redraws the whole picture may lose an object."""
    before, after = (
        np.asarray(picture.crop(to_pixels(grow(one.box, -0.25), picture.size)).convert("RGB").resize((12, 12)), int)
        for picture in (source, result)
    )
    return bool((np.abs(before - after).max(-1) <= ALIKE_LEVELS).mean() >= 0.5)
