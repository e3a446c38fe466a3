"""The one reader of tables, whatever their format: it finds the header, checks the columns and cleans the cells."""

import json
import re
import reprlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, time
from functools import lru_cache
from itertools import chain, zip_longest
from typing import Any

from qlcore.errors import ItemError, Refused, unknown
from qlcore.inputs.formats import READERS, Grid, Line, check_rows, first_rows
from qlcore.inputs.urls import read_source, shown, suffix
from qlcore.limits import MAX_TABLE_BYTES

REMARKS = ("source", "licence", "license", "notes")
"""Columns for people, which any table may have. So may it have any whose name begins with an underscore."""
_BLANKS = " \t\r\n\N{NO-BREAK SPACE}\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NO-BREAK SPACE}"
_MISSING = {"", "NA", "N/A", "n/a", "NaN", "nan", "None", "null", "NULL"}


@dataclass(frozen=True, slots=True)
class Row:
    where: str
    """Such as "row 3", counted as the user's editor counts."""
    cells: dict[str, Any]
    """By column, without the empty ones."""
    meta: dict[str, str] = field(default_factory=dict)
    """The table's other columns, as text."""

    def text(self, column: str) -> str | None:
        value = self.cells.get(column)
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        if value is not None and type(value) not in (str, int, float):
            raise Refused(f"`{column}` must be text, not {reprlib.repr(value)}.")
        return None if value is None else str(value)


@contextmanager
def about(*place: str) -> Iterator[None]:
    """Puts a file's name, or a row of it, before any refusal. An unreadable file is one too."""
    try:
        yield
    except Refused as error:
        raise Refused(f"{', '.join(map(shown, place))}: {error}") from None
    except ItemError as error:
        raise Refused(str(error)) from None


def read_table(url: str, columns: Collection[str], bare: str, *, others: bool = False) -> list[Row]:
    """The rows that hold anything. A list of bare values, as in a text file, fills the column `bare`.

    With `others`, an unknown column goes to `meta`, unless it looks like a misspelt one.
    """

    def fit(lines: Iterable[Line]) -> int:
        return max((_known(cells, columns) for _, cells in first_rows(lines)), default=0)

    with about(url):
        data = read_source(url, MAX_TABLE_BYTES)
        if suffix(url) not in READERS:
            raise Refused(unknown("kind of table", suffix(url), READERS))
        content = READERS[suffix(url)](data, fit)
        rows: list[Row] = []
        for where, record in _under_header(content, columns, others) if isinstance(content, Grid) else content:
            named = record.items() if isinstance(record, dict) else [(bare, record)]
            if (row := _row(named, columns, where, others)).cells or row.meta.keys() - REMARKS:
                rows.append(row)
                check_rows(len(rows))
        if not rows:
            raise Refused("it has no rows.")
    return rows


def _under_header(grid: Grid, columns: Collection[str], others: bool) -> Iterator[Line]:
    lines = (line for line in grid.lines if any(_clean(cell) is not None for cell in line[1]))
    head = first_rows(lines)
    if not head:
        return
    at = max(range(len(head)), key=lambda index: _known(head[index][1], columns))
    where, header = head[at][0], list(map(_column, head[at][1]))
    recognised = others and _known(header, columns) > 0
    _row(((name, None) for name in header if name), columns, f"{where}, the header", recognised)
    for where, cells in chain(head[at + 1 :], lines):
        # Files that were joined end to end repeat their header.
        if _column(cells[0]) == header[0] and list(map(_column, cells)) == header:
            continue
        # A first column without a name is the row number that pandas and R write.
        stray = [cell for name, cell in zip_longest(header[1:], cells[1:]) if not name and _clean(cell) is not None]
        if stray:
            raise Refused(
                f"{where}: {reprlib.repr(stray[0])} is under no column name. "
                "Name its column, or put quotes around a value that contains the delimiter."
            )
        yield where, {name: cell for name, cell in zip(header, cells, strict=False) if name}


def _row(named: Iterable[tuple[Any, Any]], columns: Collection[str], where: str, others: bool) -> Row:
    cells: dict[str, Any] = {}
    for key, value in named:
        name = _column(key)
        if name.startswith(("_", "unnamed: ")):
            continue
        if name in cells:
            raise Refused(f"{where}: the column {name!r} is there twice. Remove one.")
        cells[name] = _clean(value)
    meta = {name: cells.pop(name) for name in list(cells) if name not in columns}
    for name in meta:
        if name not in REMARKS and (not others or not _meant(name, tuple(columns)) <= cells.keys()):
            raise Refused(
                f"{where}: {unknown('column', name[:80], columns)} To have one ignored, start its name with _."
            )
    return Row(where, {name: value for name, value in cells.items() if value is not None}, as_meta(meta))


def as_meta(cells: dict[str, Any]) -> dict[str, str]:
    """Cells as a spreadsheet shows them, without the empty ones."""
    return {_column(name): _as_text(kept) for name, value in cells.items() if (kept := _clean(value)) is not None}


def _as_text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, list | dict) else str(value)


@lru_cache(maxsize=1024)
def _meant(name: str, columns: tuple[str, ...]) -> frozenset[str]:
    """The columns that are one slip of the fingers away: a letter added, lost, changed or moved."""
    letters = re.sub(r"[\W_]", "", name)
    if letters[-1:].isdigit():
        return frozenset()
    near = (column for column in columns if _less_one(letters) & _less_one(column))
    # Among short words a changed letter is another word: "scent" is no slip for "scene".
    return frozenset(one for one in near if len(one) > 5 or len(one) != len(letters) or set(one) == set(letters))


def _less_one(word: str) -> set[str]:
    # Words of four letters are a slip away from too many others, such as "info" from "into".
    return {word, *(word[:at] + word[at + 1 :] for at in range(len(word)) if len(word) > 4)}


def _known(cells: Iterable[Any], columns: Collection[str]) -> int:
    return sum(_column(cell) in columns for cell in cells)


def _column(cell: Any) -> str:
    return "" if cell is None else _plain_name(str(cell))


@lru_cache(maxsize=256)
def _plain_name(name: str) -> str:
    return name.strip(_BLANKS).lower()


def _clean(value: Any) -> Any:
    """None for an empty cell, however R, pandas or a database spelt it."""
    if isinstance(value, str):
        text = value.strip(_BLANKS)
        return None if text in _MISSING else text
    return None if value != value else value
