"""What must go for no trace of an object to stay. Here too much is harmless, and too little is a ghost."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from qlcore.layout import Instance, Mask, cover, cover_boxes
from qlcore.retouch.healing import fill
from qlcore.retouch.matting import doubt_px
from qlcore.retouch.pixels import Pixels, dilate, magnitude

MARGIN = 0.12
"""Share of its size by which an edit may reach beyond an object's box."""


def footprint(pixels_HWC: Pixels, instances: Sequence[Instance], shapes: Sequence[Mask], others_HW: Mask) -> Mask:
    """The instances with a margin, and whatever is joined to them that the ground around cannot explain."""
    size = others_HW.shape[1], others_HW.shape[0]
    gone_HW = np.zeros_like(others_HW)
    for instance, shape in zip(instances, shapes, strict=True):
        gone_HW |= dilate(shape | cover([instance], size), max(2.5, 0.9 * doubt_px(instance, size)))
    reach_HW = cover_boxes(instances, size, MARGIN)
    rest_HW = reach_HW & ~gone_HW & ~others_HW
    if not rest_HW.any():
        return gone_HW
    off_HW = magnitude(pixels_HWC - fill(pixels_HWC, reach_HW, others_HW))
    odd_HW = rest_HW & (off_HW > max(25, 5 * float(np.median(off_HW[rest_HW]))))
    if not odd_HW.any():
        return gone_HW
    unit = max(size) / 128
    parts, _ = ndimage.label(dilate(odd_HW, 2 * unit))
    # What goes on beyond the reach is a thing of its own, which the object merely touches.
    beyond = parts[odd_HW & dilate(~reach_HW, 1.5 * unit)]
    return gone_HW | np.isin(parts, np.setdiff1d(parts[gone_HW], [0, *beyond]))
