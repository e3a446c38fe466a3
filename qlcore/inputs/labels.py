"""Labels that the user supplies, and how they are written in a manifest."""

import reprlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field, FiniteFloat, TypeAdapter, ValidationError

from qlcore.boxes import Box
from qlcore.errors import ItemError, Refused
from qlcore.inputs import outlines
from qlcore.inputs.formats import json_of
from qlcore.language.captions import parse_caption
from qlcore.language.nouns import class_name
from qlcore.layout import Instance
from qlcore.limits import MAX_BOXES

# Labelling tools let a box stick out of the frame a little.
_OVERHANG = 0.05

Corners = tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]


@dataclass(frozen=True, slots=True)
class Label:
    label: Annotated[str, Field(min_length=1)]
    box: Corners
    outline: str | None = None
    """Its polygons or mask, as `outlines` writes them. None: only a box was given."""
    crowd: bool = False


@dataclass(frozen=True, slots=True)
class Labels:
    """Every labelled object of a picture, whether or not its caption counts it. None at all: nothing is there."""

    objects: tuple[Label, ...]
    unit: Literal["fraction", "pixel"]
    frame: tuple[int, int] | None = None
    """The size of the picture that was labelled, if the label file says."""
    fault: str | None = None
    """Why the picture's labels cannot be read. Its edits then fail with this message."""

    def __post_init__(self) -> None:
        if len(self.objects) > MAX_BOXES:
            raise Refused(f"{len(self.objects):,} boxes on one picture are too many; the limit is {MAX_BOXES:,}.")

    def instances(self, size: tuple[int, int], *, masks: bool = True) -> tuple[Instance, ...]:
        """The objects on the upright (width, height) picture. Raises ItemError if they cannot belong to it."""
        if self.fault:
            raise ItemError(self.fault)
        width, height = self.frame or size
        if abs(width / height * size[1] / size[0] - 1) > 0.02:
            raise ItemError(
                f"Its boxes are for a picture of {width}x{height}, but upright it is {size[0]}x{size[1]}. "
                "Label the picture as a viewer shows it."
            )
        scale = (width, height) if self.unit == "pixel" else (1, 1)
        instances = []
        for position, item in enumerate(self.objects):
            box = _inside(item.box, *scale)
            mask = outlines.mask_of(item.outline, box, scale, size) if masks and item.outline else None
            instances.append(Instance(item.label, box, mask=mask, annotation=position, crowd=item.crowd))
        return tuple(instances)


_WRITTEN: TypeAdapter[list[Label | Corners] | Corners] = TypeAdapter(list[Label | Corners] | Corners)


def written_labels(value: Any, caption: str | None, label_of: Callable[[str], str] = class_name) -> Labels:
    """A `boxes` cell: [x0, y0, x1, y1] boxes of the caption's class, or {"label", "box"} objects."""
    try:
        items = _WRITTEN.validate_python(json_of(as_json(value)) if isinstance(value, str) else value)
    except (ValidationError, Refused):
        raise Refused(
            f"Cannot read the boxes {reprlib.repr(value)}. Write [[x0, y0, x1, y1], ...] or "
            '[{"label": "dog", "box": [x0, y0, x1, y1]}, ...], or name a COCO, YOLO or VOC file.'
        ) from None
    objects = []
    for item in items if isinstance(items, list) else [items]:
        if isinstance(item, Label):
            objects.append(Label(label_of(item.label), item.box))
        elif caption and len(groups := parse_caption(caption).groups) == 1:
            objects.append(Label(label_of(groups[0][0]), item))
        else:
            raise Refused('Boxes without labels need a caption of one class. Add it, or give each box a "label".')
        x0, y0, x1, y1 = objects[-1].box
        if x1 <= x0 or y1 <= y0:
            raise Refused(f"The box {[x0, y0, x1, y1]} is empty. Give its corners as [x0, y0, x1, y1], not its size.")
    # A box within the first two pixels is no object, so these must be fractions.
    fractions = {max(item.box) < 2 for item in objects}
    if len(fractions) > 1:
        raise Refused("Some boxes are in pixels and some in fractions of the picture. Use one unit.")
    return Labels(tuple(objects), "fraction" if all(fractions) else "pixel")


def clipped(box: Box, frame: tuple[int, int] | None) -> Box | None:
    """The part of a label file's box that is in the picture, which is what its own tools train on. None: nothing."""
    x0, y0 = max(box[0], 0.0), max(box[1], 0.0)
    x1, y1 = (min(box[2], float(frame[0])), min(box[3], float(frame[1]))) if frame else box[2:]
    return (x0, y0, x1, y1) if x1 > x0 and y1 > y0 else None


def as_json(text: str) -> str:
    """A data frame saves lists as Python prints them."""
    return text if '"' in text else text.translate(str.maketrans("'()", '"[]'))


def _inside(box: Box, width: int, height: int) -> Box:
    shares = (box[0] / width, box[1] / height, box[2] / width, box[3] / height)
    x0, y0, x1, y1 = (min(max(share, 0.0), 1.0) for share in shares)
    if min(shares) < -_OVERHANG or max(shares) > 1 + _OVERHANG or x1 <= x0 or y1 <= y0:
        raise ItemError(f"The box {list(box)} is not within 0..{width} by 0..{height}. Correct it.")
    return x0, y0, x1, y1
