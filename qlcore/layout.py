"""What is where in a picture."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from qlcore.boxes import Box, grow, to_pixels

Mask = NDArray[np.bool_]


@dataclass(frozen=True, slots=True)
class Instance:
    """One object: found by a detector, given by the user, or planned."""

    label: str
    """Lower-case singular class name."""
    box: Box
    score: float = 1.0
    mask: Mask | None = field(default=None, compare=False, repr=False)
    """The object's shape at any resolution, spanning exactly its box. None: the whole box."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Layout:
    caption: str
    """The caption in its plain form, such as "six dogs"."""
    objects: tuple[Instance, ...]
    """What the caption counts, and instructions act on."""
    others: tuple[Instance, ...] = ()
    """Everything else that was found or labelled. Edits leave it alone where they can."""
    disagreement: str | None = None
    """How the detector and the caption differed."""


def cover(instances: Iterable[Instance], size: tuple[int, int]) -> Mask:
    """The pixels of a (width, height) picture that the instances occupy."""
    covered_HW = np.zeros(size[::-1], bool)
    for instance in instances:
        x0, y0, x1, y1 = to_pixels(instance.box, size)
        if instance.mask is None:
            covered_HW[y0:y1, x0:x1] = True
        else:
            shape = Image.fromarray(instance.mask).convert("L").resize((x1 - x0, y1 - y0), Image.Resampling.BILINEAR)
            covered_HW[y0:y1, x0:x1] |= np.asarray(shape) > 127
    return covered_HW


def share_on(mask_HW: Mask, instance: Instance) -> float:
    """How much of the instance lies on the mask: none, if it is too thin to cover a pixel."""
    under = mask_HW[cover([instance], (mask_HW.shape[1], mask_HW.shape[0]))]
    return float(under.sum() / max(under.size, 1))


def cover_boxes(instances: Iterable[Instance], size: tuple[int, int], margin: float = 0) -> Mask:
    """The pixels of the instances' boxes, each grown by `margin` of its size."""
    return cover([Instance(instance.label, grow(instance.box, margin)) for instance in instances], size)
