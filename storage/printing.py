"""A query's answer as text, in which users' words stay words."""

import csv
import io
import json
import math
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any

from rich.cells import cell_len

from storage.sql import Answer

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")  # noqa: RUF001
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def as_json(answer: Answer) -> Iterator[str]:
    """One array of objects."""
    names = _unique(answer.columns)
    yield "["
    for index, row in enumerate(_rows(answer)):
        yield ("," if index else "") + "\n" + json.dumps(dict(zip(names, row, strict=True)))
    yield "\n]\n"


def as_csv(answer: Answer) -> Iterator[str]:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe. Numbers never do."""
    for row in _with_header(answer):
        line = io.StringIO()
        csv.writer(line).writerow("'" + v if isinstance(v, str) and _FORMULA.match(v) else _text(v) for v in row)
        yield line.getvalue().removesuffix("\r\n") + "\n"


def as_table(answer: Answer) -> Iterator[str]:
    """Aligned columns, with numbers rounded. A terminal that is too narrow for them gets several blocks."""
    values = list(_with_header(answer))
    header, *rows = ([_cell(value) for value in row] for row in values)
    widths = [max(map(cell_len, column)) for column in zip(header, *rows, strict=True)]
    right = [any(type(value) in (int, float) for value in column) for column in zip(*values, strict=True)]
    room = shutil.get_terminal_size().columns if sys.stdout.isatty() else math.inf
    for number, block in enumerate(_blocks(widths, room)):
        yield "\n" if number else ""
        for row in (header, ["-" * width for width in widths], *rows):
            padded = ((row[i], " " * (widths[i] - cell_len(row[i])), right[i]) for i in block)
            yield "  ".join(gap + cell if flush else cell + gap for cell, gap, flush in padded).rstrip() + "\n"


FORMATS: dict[str, Callable[[Answer], Iterator[str]]] = {"table": as_table, "csv": as_csv, "json": as_json}


def _blocks(widths: list[int], room: float) -> list[list[int]]:
    """Columns in groups that fit. Each repeats the first column, by which a reader finds the row again."""
    blocks = [[0]]
    for index in range(1, len(widths)):
        if len(blocks[-1]) > 1 and sum(widths[i] + 2 for i in blocks[-1]) + widths[index] > room:
            blocks.append([0])
        blocks[-1].append(index)
    return blocks


def _with_header(answer: Answer) -> Iterator[list[Any]]:
    yield answer.columns
    yield from _rows(answer)


def _rows(answer: Answer) -> Iterator[list[Any]]:
    return ([_plain(value) for value in row] for row in answer.rows)


def _plain(value: Any) -> Any:
    """The value in JSON's types."""
    match value:
        case None | str() | int():
            return value
        case float():
            return value if math.isfinite(value) else None
        case Decimal():
            return float(value)
        case list() | tuple():
            return [_plain(item) for item in value]
        case dict():
            return {name: _plain(item) for name, item in value.items()}
        case bytes():
            return value.hex()
    return str(value)


def _text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def _cell(value: Any) -> str:
    # A control character could move the cursor or recolour the terminal.
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], _text(_rounded(value)))


def _rounded(value: Any) -> Any:
    if isinstance(value, list):
        return [_rounded(item) for item in value]
    if isinstance(value, float):
        return round(value, 1) if abs(value) >= 10 else float(f"{value:.3g}")
    return value


def _unique(names: list[str]) -> list[str]:
    """A join can give two columns one name, and an object would keep only the last."""
    return [f"{name}_{seen}" if (seen := names[:i].count(name)) else name for i, name in enumerate(names)]
