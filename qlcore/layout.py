"""What is where in a picture."""

import io
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from qlcore.boxes import Box, PixelBox, grow, to_pixels

Mask = NDArray[np.bool_]


@dataclass(frozen=True, slots=True)
class Instance:
    """One object: found by a detector, given by the user, or planned."""

    label: str
    """Lower-case singular class name."""
    box: Box
    score: float = 1.0
    """1 for what is given or planned. In a layout, what only a detector saw has less."""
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
    return _drawn([(one, to_pixels(one.box, size)) for one in instances], size)


def cover_window(instances: Iterable[Instance], window: Box, size: tuple[int, int]) -> Mask:
    """As `cover`, for a part of the picture that is shown at `size`."""
    scale = np.divide(size, np.subtract(window[2:], window[:2]))
    placed = []
    for one in instances:
        x0, y0, x1, y1 = ((np.reshape(one.box, (2, 2)) - window[:2]) * scale).round().astype(int).ravel().tolist()
        placed.append((one, (x0, y0, max(x1, x0 + 1), max(y1, y0 + 1))))
    return _drawn(placed, size)


def _drawn(placed: Iterable[tuple[Instance, PixelBox]], size: tuple[int, int]) -> Mask:
    covered_HW = np.zeros(size[::-1], bool)
    for one, (x0, y0, x1, y1) in placed:
        left, top, right, bottom = max(x0, 0), max(y0, 0), min(x1, size[0]), min(y1, size[1])
        if left >= right or top >= bottom:
            continue
        if one.mask is None:
            covered_HW[top:bottom, left:right] = True
            continue
        shape = Image.fromarray(one.mask).convert("L")
        part = np.subtract((left, top, right, bottom), (x0, y0) * 2) * (shape.size * 2) / ((x1 - x0, y1 - y0) * 2)
        shape = shape.resize((right - left, bottom - top), Image.Resampling.BILINEAR, tuple(part.tolist()))
        covered_HW[top:bottom, left:right] |= np.asarray(shape) > 127
    return covered_HW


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
