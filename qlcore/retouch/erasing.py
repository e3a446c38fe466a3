"""Taking objects out of a picture with an eraser, one window at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy.sparse.csgraph import connected_components

from qlcore.boxes import grow, intersections
from qlcore.erasers import Eraser
from qlcore.layout import Instance
from qlcore.occlusion import carries, lies_within, surrounds
from qlcore.retouch.crops import Crop
from qlcore.retouch.holes import growth_px, trace_of
from qlcore.retouch.pixels import dilate, feather, to_bytes

CONTEXT = 0.5
"""How much of the picture around a hole the eraser sees, in the hole's size."""


@dataclass(frozen=True)
class Erased:
    picture: Image.Image
    holes: list[Instance]
    """The pixels that were filled."""


def erase(
    eraser: Eraser, picture: Image.Image, gone: Sequence[Instance], staying: Sequence[Instance], growth: float = 1
) -> Erased:
    """The picture without the objects and their shadows. `growth` scales the margin around each."""
    # A table is the ground under its cups, and is filled in like any other.
    others = [other for other in staying if not any(carries(other, one) for one in gone)]
    result, holes = picture.copy(), []
    groups = _groups(gone)
    for number, group in enumerate(groups):
        waiting = [one for later in groups[number + 1 :] for one in later]
        traces = [trace for one in group if (trace := trace_of(result, one, [*others, *waiting]))]
        crop = Crop.around([one.box for one in (*group, *traces)], picture.size, CONTEXT, 16)
        margin = growth * max(growth_px(one, picture.size) for one in group)
        own_HW = crop.mask(group)
        # Where two outlines claim the same pixels, a scrap of the erased object would be the worse fault.
        guarded_HW = crop.mask(other for other in others if other.mask is not None) & ~own_HW
        # But a labelled object that would vanish altogether must stay, or its label would be false.
        enclosed = [other for other in others if any(lies_within(other, one) for one in group)]
        guarded_HW |= crop.mask(other for other in enclosed if other.score == 1 or other.label != group[0].label)
        hole_HW = (dilate(own_HW, margin) | dilate(crop.mask(traces), 0.8 * margin)) & ~guarded_HW
        # What the hole is largely in must be continued.
        avoided = [other for other in others if not surrounds(other, group)]
        avoid_HW = dilate(crop.mask([*avoided, *waiting]), 0.7 * margin)
        # The fill reaches a little beyond the hole, and fades out there.
        alpha_HW = to_bytes(255 * feather(hole_HW, max(margin / 3, 1.5))) * ~guarded_HW
        filled_HW = alpha_HW > 0
        if hole := crop.instance(group[0], filled_HW):
            fill_HWC = eraser(np.asarray(result.crop(crop.box_px)), filled_HW, avoid_HW & ~filled_HW)
            result.paste(Image.fromarray(fill_HWC), crop.box_px[:2], Image.fromarray(alpha_HW))
            holes.append(hole)
    return Erased(result, holes)


def _groups(objects: Sequence[Instance]) -> list[list[Instance]]:
    """Objects that nearly touch make one hole."""
    boxes = [grow(one.box, 0.15) for one in objects]
    count, numbers = connected_components(intersections(boxes, boxes) > 0) if objects else (0, [])
    return [[one for one, own in zip(objects, numbers, strict=True) if own == number] for number in range(count)]
