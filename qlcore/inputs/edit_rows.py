"""One row of an instruction set as an edit: from its words, its explicit columns, or both."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import get_args

from qlcore.edits import Edit, Kind, Where, chain
from qlcore.errors import Refused, unknown
from qlcore.inputs import columns
from qlcore.inputs.edit_columns import DECIDING, background_in, box_in, edit_in
from qlcore.inputs.tables import Row, about
from qlcore.inputs.urls import beside, file_name
from qlcore.language.instructions import parse_instruction, phrase
from qlcore.language.words import check_length, tidy
from qlcore.limits import MAX_TEXT

_NAMES_BACKGROUND = re.compile(r"(?:(?:change|replace|swap|set|use|new) (?:the |a new )?)?(?:background|backdrop)|\S+")


@dataclass(frozen=True, slots=True)
class Instruction:
    text: str
    """As the user wrote it, or the plain words for explicit columns."""
    edit: Edit | None
    """None where there is an `error`."""
    result: str | None = field(default=None, repr=False)
    """For `ql score`: the URL of this edit as made elsewhere. It may hold credentials."""
    background: str | None = field(default=None, repr=False)
    """The URL of the picture for a step whose `background` is "picture". It may hold credentials."""
    error: str | None = None
    """Why the row cannot be read, with its file and place. Its own results fail, and the rest go on."""
    meta: dict[str, str] = field(default_factory=dict, hash=False)
    """The row's other columns, where it is a row of the manifest."""


def instruction_in(row: Row, table_url: str, known: frozenset[str] = frozenset()) -> Instruction:
    """`known` are the classes of the user's labels. Words that come from no table have an empty `table_url`."""
    try:
        with about(*filter(None, (table_url, row.where))):
            return _read(row, table_url, known)
    except Refused as error:
        text = str(row.cells.get("instruction", row.where))[:MAX_TEXT]
        return Instruction(text, None, error=str(error).removeprefix(": "), meta=row.meta)


def _read(row: Row, table_url: str, known: frozenset[str]) -> Instruction:
    words, prompt = row.text("instruction"), row.text("prompt")
    check_length(prompt or "")
    given = row.cells.keys() & {*columns.EXPLICIT, *columns.DETAILS}
    if words and given <= {"background", "box"}:
        edit = _completed(words, row, known)
    elif given:
        edit = edit_in(row, known)
        # Beside explicit columns the words may be any name for the edit, but not another edit.
        said = edit
        with suppress(Refused):
            said = parse_instruction(words or "", known)
        if said != edit:
            raise Refused(f"The instruction is {words!r}, but the other columns say {phrase(edit)!r}. Keep one.")
    else:
        raise Refused(f"It asks for no edit. Fill in `instruction`, or one of {', '.join(DECIDING)}.")
    if (kind := (row.text("kind") or edit.kind).lower()) != edit.kind:
        valid = kind in get_args(Kind)
        raise Refused(
            f"This is a {edit.kind} edit, not a {kind} edit." if valid else unknown("kind", kind, get_args(Kind))
        )
    if (result := row.text("result")) and "image" not in row.cells:
        raise Refused("A `result` is of one picture. Name it in `image`.")
    picture = row.text("background") if any(step.background == "picture" for step in edit.steps) else None
    text = words or phrase(edit) + "".join(f" ({note})" for note in (picture and file_name(picture), prompt) if note)
    result, picture = (name and beside(table_url, name) for name in (result, picture))
    return Instruction(text, replace(edit, prompt=prompt), result, picture, meta=row.meta)


def _completed(words: str, row: Row, known: frozenset[str]) -> Edit:
    """The edit in the words, with the background and the box that only a column can give."""
    background, box = background_in(row), box_in(row)
    try:
        steps = list(parse_instruction(words, known, boxed=bool(box)).steps)
    except Refused:
        # "Change the background" is a name for what the column says. Other words may ask for more.
        if not background or box or not _NAMES_BACKGROUND.fullmatch(tidy(words)):
            raise
        return edit_in(row, known)
    if box:
        placed = [index for index, step in enumerate(steps) if step.operation in ("add", "move")]
        if len(placed) != 1 or steps[placed[0]].where not in (None, Where()):
            raise Refused("A `box` goes with one addition or move that names no other place.")
        steps[placed[0]] = replace(steps[placed[0]], where=box)
    scenes = [step for step in steps if step.kind == "scene"]
    if not background:
        if any(step.background == "picture" for step in scenes):
            raise Refused(f"{words!r} needs a picture. Name it in the column `background`.")
        return chain(steps)
    if any(
        step.background not in ("picture", background) and (step.background or background != "picture")
        for step in scenes
    ):
        raise Refused(f"The instruction is {words!r}, but `background` says otherwise. Keep one.")
    steps = [replace(step, background=background, scene=None) if step in scenes else step for step in steps]
    return chain(steps if scenes else [*steps, Edit(kind="scene", background=background)])
