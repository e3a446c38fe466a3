"""One row of an instruction set as an edit: from its words, its explicit columns, or both."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import get_args

from qlcore.edits import Edit, Kind
from qlcore.errors import Refused, unknown
from qlcore.inputs import columns
from qlcore.inputs.tables import Row, about
from qlcore.inputs.urls import beside
from qlcore.language.instructions import parse_instruction, phrase, with_preposition
from qlcore.language.nouns import class_name
from qlcore.language.words import NUMBER, check_length, number_value, tidy

# The column that decides the kind, and the others that may go with it.
_SHAPES: dict[str, tuple[Kind, set[str]]] = {
    "into": ("class", {"subject", "number"}),
    "scene": ("scene", {"subject"}),
    "operation": ("count", {"subject", "number"}),
    "style": ("style", set()),
}
_OPERATIONS = ("add", "remove", "set")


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


def instruction_in(row: Row, table_url: str) -> Instruction:
    try:
        with about(*filter(None, (table_url, row.where))):
            return _read(row, table_url)
    except Refused as error:
        return Instruction(str(row.cells.get("instruction", row.where))[:1000], None, error=str(error))


def _read(row: Row, table_url: str) -> Instruction:
    words, prompt = row.text("instruction"), row.text("prompt")
    given = {column: tidy(text) for column in columns.EXPLICIT if (text := row.text(column))}
    if given:
        edit = _explicit(given)
        # Beside explicit columns the words may be any name for the edit, but not another edit.
        said = edit
        with suppress(Refused):
            said = parse_instruction(words or "")
        if said != edit:
            raise Refused(f"The instruction is {words!r}, but the other columns say {phrase(edit)!r}. Keep one.")
    elif words:
        edit = parse_instruction(words)
    else:
        raise Refused(f"It asks for no edit. Fill in `instruction`, or one of {', '.join(_SHAPES)}.")
    if (kind := (row.text("kind") or edit.kind).lower()) != edit.kind:
        known = kind in get_args(Kind)
        raise Refused(
            f"This is a {edit.kind} edit, not a {kind} edit." if known else unknown("kind", kind, get_args(Kind))
        )
    check_length(prompt or "")
    text = words or phrase(edit) + (f" ({prompt})" if prompt else "")
    if (result := row.text("result")) and "image" not in row.cells:
        raise Refused("A `result` is of one picture. Name it in `image`.")
    return Instruction(text, replace(edit, prompt=prompt), result and beside(table_url, result))


def _explicit(given: dict[str, str]) -> Edit:
    deciding = [column for column in _SHAPES if column in given]
    if len(deciding) != 1:
        raise Refused(f"An edit needs exactly one of the columns {', '.join(_SHAPES)}; it has {', '.join(given)}.")
    kind, allowed = _SHAPES[deciding[0]]
    if extra := given.keys() - allowed - {deciding[0]}:
        raise Refused(f"A {kind} edit has no use for `{min(extra)}`. Leave it empty.")
    number = _number(given.get("number", "all"))
    operation = given.get("operation")
    if operation not in (None, *_OPERATIONS):
        raise Refused(unknown("operation", str(operation), _OPERATIONS))
    # An empty cell must not come to mean "remove everything".
    if operation and ("number" not in given or (number is None and operation != "remove")):
        raise Refused(
            f"`number` must say how many to {operation}" + (", or be `all`." if operation == "remove" else ".")
        )
    if number == 0:
        if operation != "set":
            raise Refused("A `number` of 0 changes nothing. Give at least 1.")
        operation, number = "remove", None
    return Edit(
        kind=kind,
        subject=class_name(given["subject"]) if "subject" in given else None,
        into=class_name(given["into"]) if "into" in given else None,
        number=number,
        operation=operation,  # type: ignore[arg-type]
        scene=with_preposition(given["scene"]) if "scene" in given else None,
        style=given.get("style"),
    )


def _number(words: str) -> int | None:
    # A data frame writes a column of whole numbers with gaps as 2.0.
    words = words.removesuffix(".0")
    if words != "all" and not re.fullmatch(NUMBER, words):
        raise Refused(f"`number` is {words!r}. Give a whole number, or `all`.")
    return None if words == "all" else number_value(words)
