"""The arguments of `Editor.edit`, in the forms that Python programs have them, as the values that the stages take."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from qlcore.edits import Edit, chain
from qlcore.errors import ItemError, Refused
from qlcore.images import decode, normalised
from qlcore.inputs import Labels, read_source
from qlcore.inputs.edit_rows import instruction_in
from qlcore.inputs.labels import written_labels
from qlcore.inputs.tables import Row
from qlcore.inputs.urls import absolute, shown, stem
from qlcore.language.captions import caption_in_name, parse_caption
from qlcore.language.instructions import phrase
from qlcore.stages import Known

PictureLike = str | os.PathLike[str] | bytes | Image.Image | np.ndarray
InstructionLike = str | Edit | Sequence[Edit]

_A_PICTURE = "background.png"
"""Stands in the `background` column for a picture that is given in memory."""


@dataclass(frozen=True)
class Arguments:
    """Those of one edit."""

    image: PictureLike
    instruction: InstructionLike | None
    caption: str | None
    boxes: Any
    background: PictureLike | None

    @property
    def text(self) -> str:
        if isinstance(self.instruction, str | None):
            return self.instruction or "a new background"
        return phrase(_one_edit(self.instruction))


def paired(images: Any, instructions: Any, caption: Any, boxes: Any, background: Any) -> tuple[list[Arguments], bool]:
    """Each edit's arguments, and whether they were given as lists. A single value goes with every edit."""
    given = {"images": images, "instructions": instructions, "captions": caption, "backgrounds": background}
    lists = {name: list(value) for name, value in given.items() if _is_many(value)}
    if "images" in lists and boxes is not None:
        lists["boxes"] = list(boxes)
    if len(lengths := {len(values) for values in lists.values()}) > 1:
        counts = " and ".join(f"{len(values)} {name}" for name, values in lists.items())
        raise Refused(f"There are {counts}. Give one for all, or one for each edit.")
    count = lengths.pop() if lengths else 1
    columns = {name: lists.get(name, [value] * count) for name, value in (given | {"boxes": boxes}).items()}
    order = ("images", "instructions", "captions", "boxes", "backgrounds")
    return [Arguments(*values) for values in zip(*(columns[name] for name in order), strict=True)], bool(lists)


def picture_of(value: PictureLike) -> Image.Image:
    if isinstance(value, str | os.PathLike):
        url = absolute(os.fspath(value))
        return decode(read_source(url), shown(os.fspath(value)))
    if isinstance(value, bytes):
        return decode(value, "The picture")
    if isinstance(value, Image.Image):
        return normalised(value)
    if hasattr(value, "__array__"):
        return normalised(_from_array(np.asarray(value)))
    raise ItemError(f"A {type(value).__name__} is not a picture. Give a path, a URL, bytes, a PIL image or an array.")


def known_of(arguments: Arguments) -> Known:
    """As a manifest's row would be read: without a caption, a file's name is a hint."""
    caption, boxes = arguments.caption, arguments.boxes
    labels = None if boxes is None else written_labels(_plain(boxes), caption)
    text = caption
    if not text and isinstance(arguments.image, str | os.PathLike) and (labels is None or labels.objects):
        text = caption_in_name(stem(os.fspath(arguments.image)))
    return Known(parse_caption(text, _classes(labels)) if text else None, bool(text) and not caption, labels)


def edit_of(arguments: Arguments, known: Known) -> tuple[Edit, PictureLike | None]:
    """The edit, and its background picture if it has one. They are read as a row of an instruction set is."""
    instruction, background = arguments.instruction, arguments.background
    if isinstance(instruction, str | None):
        cells = {
            "instruction": instruction,
            "background": background if isinstance(background, str | None) else _A_PICTURE,
        }
        read = instruction_in(Row("", {name: cell for name, cell in cells.items() if cell}), "", _classes(known.boxes))
        if not read.edit:
            raise ItemError(read.error)
        edit = read.edit
    else:
        edit = _one_edit(instruction)
    if not any(step.background == "picture" for step in edit.steps):
        return edit, None
    if background is None:
        raise ItemError("This edit needs a picture for the background. Give it as `background`.")
    return edit, background


def _classes(labels: Labels | None) -> frozenset[str]:
    return frozenset(one.label for one in labels.objects) if labels else frozenset()


def _one_edit(edits: Edit | Sequence[Edit]) -> Edit:
    if isinstance(edits, Edit):
        return edits
    if not isinstance(edits, Sequence) or not edits or not all(isinstance(one, Edit) for one in edits):
        raise Refused(f"{edits!r} is not an instruction. Give its words, or what `parse` returns.")
    return chain([step for edit in edits for step in edit.steps])


def _is_many(value: Any) -> bool:
    if hasattr(value, "__array__") and not isinstance(value, Image.Image):
        # A data frame's column has one axis, and a stack of pictures four.
        return np.ndim(value) in (1, 4)
    # What `parse` returns is one instruction.
    if isinstance(value, Sequence) and value and all(isinstance(one, Edit) for one in value):
        return False
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Image.Image)


def _plain(value: Any) -> Any:
    """Arrays as lists, at any depth."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, dict):
        return {name: _plain(part) for name, part in value.items()}
    return [_plain(part) for part in value] if isinstance(value, list | tuple) else value


def _from_array(array: np.ndarray) -> Image.Image:
    if not array.size or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (1, 3, 4))):
        raise ItemError(
            f"An array of shape {array.shape} is not a picture. Give height by width by 1, 3 or 4 channels."
        )
    if array.dtype != np.uint8:
        white = 65535 if array.dtype == np.uint16 else 255 if array.dtype.kind in "iu" else 1
        if not (array.min() >= 0 and array.max() <= white):
            raise ItemError(
                f"The values of a picture of {array.dtype} must lie in 0..{white}. Scale them, or use uint8."
            )
        array = (array.astype(np.float32) * (255 / white)).round().astype(np.uint8)
    return Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array)
