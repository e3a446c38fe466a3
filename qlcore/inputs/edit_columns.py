"""An edit that is spelt out in columns."""

import re
from typing import Any, get_args

from qlcore import images
from qlcore.edits import Edit, Kind, Operation, Where, Which
from qlcore.errors import Refused, unknown
from qlcore.inputs import columns
from qlcore.inputs.tables import Row
from qlcore.inputs.urls import shown, suffix
from qlcore.language.colours import css_colour, hex_colour
from qlcore.language.instructions import parse_place, parse_reference
from qlcore.language.kinds.layout import MOST_SCALE
from qlcore.language.nouns import class_name
from qlcore.language.phrasing import with_preposition
from qlcore.language.vocabulary import MATERIALS
from qlcore.language.words import NUMBER, number_value, tidy

_CHOOSING = {"subject", "which", "number", "keep"}
# What decides the edit, with its kind and the other columns that may go with it.
_SHAPES: dict[str, tuple[Kind, set[str]]] = {
    "into": ("class", _CHOOSING | {"description"}),
    "scene": ("scene", {"subject", "keep"}),
    "background": ("scene", {"subject", "keep"}),
    "style": ("style", set()),
    "colour": ("attribute", _CHOOSING | {"material"}),
    "material": ("attribute", _CHOOSING),
    "add": ("count", {"subject", "number", "description", "where", "box"}),
    "remove": ("count", _CHOOSING),
    "set": ("count", {"subject", "number"}),
    "move": ("layout", _CHOOSING | {"where", "box"}),
    "resize": ("layout", _CHOOSING | {"scale"}),
    "swap": ("layout", _CHOOSING | {"other"}),
    "line up": ("layout", _CHOOSING),
}
DECIDING = ("into", "scene", "background", "operation", "style", "colour", "material")
_DIRECTIONS = ("left", "right", "up", "down")


def edit_in(row: Row, known: frozenset[str]) -> Edit:
    """Raises Refused."""
    names = [name for name in (*columns.EXPLICIT, *columns.DETAILS) if name in row.cells]
    given = {
        name.replace("color", "colour"): "" if name in ("box", "background") else tidy(str(row.text(name)))
        for name in names
    }
    deciding = [name for name in DECIDING if name in given and (name != "material" or "colour" not in given)]
    if len(deciding) != 1:
        raise Refused(f"An edit needs exactly one of the columns {', '.join(DECIDING)}; it has {', '.join(given)}.")
    operation: Any = given.get("operation")
    if operation not in (None, *get_args(Operation)):
        raise Refused(unknown("operation", operation, get_args(Operation)))
    kind, allowed = _SHAPES[operation or deciding[0]]
    if extra := given.keys() - allowed - {deciding[0]}:
        raise Refused(f"This {kind} edit has no use for `{min(extra)}`. Leave it empty.")
    number = _number(given.get("number", "all"))
    # An empty cell must not come to mean "remove everything".
    unsaid = "number" not in given and "which" not in given
    if kind == "count" and (unsaid or (number is None and operation != "remove")):
        raise Refused(
            f"`number` must say how many to {operation}" + (", or be `all`." if operation == "remove" else ".")
        )
    if number == 0:
        if operation != "set":
            raise Refused("A `number` of 0 changes nothing. Give at least 1.")
        operation, number = "remove", None
    subject, into = (_label(given.get(name), known) for name in ("subject", "into"))
    return Edit(
        kind=kind,
        subject=subject,
        into=into,
        number=number,
        operation=operation,
        scene=with_preposition(given["scene"]) if "scene" in given else None,
        style=given.get("style"),
        description=_description(given.get("description"), into or subject),
        background=background_in(row),
        colour=_colour(given["colour"]) if "colour" in given else None,
        material=MATERIALS.get(given["material"], given["material"]) if "material" in given else None,
        which=_which(given["which"], known) if "which" in given else None,
        where=_where(row, given.get("where"), operation, known),
        scale=_scale(given.get("scale", "")) if operation == "resize" else None,
        other=parse_reference(given["other"], known)[0] if "other" in given else None,
        keep=parse_reference(given["keep"], known) if "keep" in given else None,
    )


def background_in(row: Row) -> str | None:
    """As an Edit has it: a colour, "transparent" or "picture"."""
    if not (text := row.text("background")):
        return None
    if "://" in text or suffix(text) in images.SUFFIXES:
        return "picture"
    if (words := tidy(text)) == "transparent":
        return words
    if not (colour := css_colour(words)):
        raise Refused(
            f"`background` is {shown(text)!r}. Give a picture's path or URL, a colour such as white or #f5f5f5, or "
            "`transparent`. A background that is to be drawn goes in `scene`."
        )
    return hex_colour(colour)


def box_in(row: Row) -> Where | None:
    if (cell := row.cells.get("box")) is None:
        return None
    try:
        x0, y0, x1, y1 = map(float, re.split(r"[\s,;]+", cell.strip("[]() ")) if isinstance(cell, str) else cell)
        if 0 <= x0 < x1 < float("inf") and 0 <= y0 < y1 < float("inf"):
            return Where(box=(x0, y0, x1, y1))
    except (TypeError, ValueError):
        pass
    raise Refused(f"`box` is {str(cell)[:80]!r}. Give [x0, y0, x1, y1] with x0 < x1 and y0 < y1, in 0..1 or in pixels.")


def _label(name: str | None, known: frozenset[str]) -> str | None:
    return name and (name if name in known else class_name(name))


def _description(words: str | None, label: str | None) -> str | None:
    return words if not words or not label or f" {label} " in f" {words} " else f"{words} {label}"


def _number(words: str) -> int | None:
    # A data frame writes a column of whole numbers with gaps as 2.0.
    words = words.removesuffix(".0")
    if words != "all" and not re.fullmatch(NUMBER, words):
        raise Refused(f"`number` is {words!r}. Give a whole number, or `all`.")
    return None if words == "all" else number_value(words)


def _colour(words: str) -> str:
    if not (colour := css_colour(words)):
        raise Refused(f"`colour` is {words!r}. Give a name such as red or light blue, or #rrggbb.")
    return colour


def _which(words: str, known: frozenset[str]) -> Which:
    """Of "left", "second from the right", "next to the chair" or "the brown ones"."""
    for text in (words, f"the {words}", f"the {words} one", f"the one {words}"):
        try:
            [reference] = parse_reference(text, known)
        except (Refused, ValueError):
            continue
        if reference.which and not reference.label:
            return reference.which
    raise Refused(f"Cannot read `which`, {words!r}. Write it like left, biggest, brown or second from the right.")


def _where(row: Row, words: str | None, operation: str | None, known: frozenset[str]) -> Where | None:
    box = box_in(row)
    if bool(box) == bool(words) and (box or operation == "move"):
        raise Refused("Say where to in `where` or in `box`, and not in both.")
    if operation == "move" and words in _DIRECTIONS:
        return Where(direction=words)  # type: ignore[arg-type]
    return parse_place(words, known) if words else box


def _scale(words: str) -> float:
    match = re.fullmatch(r"(\d*[.,]?\d+) ?(%|x)?", words)
    scale = float(match[1].replace(",", ".")) / (100 if match[2] == "%" else 1) if match else 1
    if scale == 1 or not 1 / MOST_SCALE <= scale <= MOST_SCALE:
        raise Refused(f"`scale` is {words!r}. Give the new size over the old, from 0.1 to 10, such as 1.5 or 50%.")
    return scale
