"""What is where in a picture."""

import io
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
    annotation: int | None = None
    """Its position among the labels that the user gave for the picture. None: detected, or new."""
    crowd: bool = False
    """A region of many objects that are not labelled one by one. It is never counted, edited or copied."""
    changed: bool = False
    """In a result: an object of the source that was moved, resized or partly covered, so its old label is untrue."""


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
    labelled: bool = False
    """The user gave the labels. Objects without an `annotation` are then only obstacles, and no labels of a result."""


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


def encode_mask(mask_HW: Mask) -> bytes:
    """As a 1-bit PNG."""
    png = io.BytesIO()
    Image.fromarray(mask_HW).save(png, "PNG", compress_level=1)
    return png.getvalue()


def decode_mask(png: bytes) -> Mask:
    return np.array(Image.open(io.BytesIO(png)))
