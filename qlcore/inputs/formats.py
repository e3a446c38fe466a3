"""Table files as raw rows, one function a format. `tables` gives the rows their meaning."""

import csv
import io
import json
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import yaml

from qlcore.errors import Refused
from qlcore.limits import MAX_ROWS, MAX_TABLE_BYTES, MAX_YAML_BYTES

Line = tuple[str, Any]
"""Where in the file, such as "row 3", and what: a list of cells, a mapping of column to cell, or one bare value."""

HEADER_WITHIN = 30
"""Rows, which leaves room for a title and notes."""


@dataclass(frozen=True)
class Grid:
    """Rows of cells, among which is a header."""

    lines: Iterable[Line]


Fit = Callable[[Iterable[Line]], int]
"""How many known columns the best header among some first rows names."""
Reader = Callable[[bytes, Fit], Grid | Iterable[Line]]


def text_of(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Refused(f'line {line} is not UTF-8 text. Save the file as UTF-8 ("CSV UTF-8" in Excel).') from None


def yaml_of(data: bytes, *, repeats: bool = False) -> Any:
    """With `repeats`, the last of two like keys counts, as it does for the tools that own the file."""
    if len(data) > MAX_YAML_BYTES:
        raise Refused(f"it is larger than YAML's limit of {MAX_YAML_BYTES // 2**20} MiB. Use CSV or JSON Lines.")
    try:
        return yaml.load(data, yaml.CSafeLoader if repeats else _NoRepeatedKeys)
    except (yaml.YAMLError, ValueError) as error:
        raise Refused(f"it is not valid YAML: {' '.join(str(error).split())}.") from None


def json_of(text: str, **options: Any) -> Any:
    try:
        return json.loads(text, **options)
    except (ValueError, RecursionError) as error:
        raise Refused(f"it is not valid JSON: {error}.") from None


class _NoRepeatedKeys(yaml.CSafeLoader):
    """A forgotten dash joins two entries, and PyYAML would keep only the second."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value in seen:
                raise Refused(f"line {key.start_mark.line + 1} repeats {key.value!r}. Start each entry with a dash.")
            seen.add(key.value if isinstance(key, yaml.ScalarNode) else None)
        return super().construct_mapping(node, deep)


def _delimited(data: bytes, fit: Fit) -> Grid:
    text = text_of(data)
    return Grid(_split(text, delimiter_of(text, fit), strict=True))


def delimiter_of(text: str, fit: Fit) -> str:
    """The one under which the header makes most sense."""
    return max(",;\t|", key=lambda mark: fit(_split(text[: 2**16], mark, strict=False)))


def _split(text: str, delimiter: str, *, strict: bool) -> Iterator[Line]:
    # Strict, or one unclosed quote would swallow the rows after it.
    rows = csv.reader(_lines(text), delimiter=delimiter, skipinitialspace=True, strict=strict)
    number = 0
    try:
        for number, cells in enumerate(rows, 1):
            yield f"row {number}", cells
    except csv.Error as error:
        raise Refused(f"row {number + 1} is not valid CSV ({error}). Check its quotes.") from None


def _lines(text: str) -> Iterator[str]:
    """Lazily, so that a file past the row limit is not held twice."""
    return (line[0] for line in re.finditer(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text))


def _plain(data: bytes, fit: Fit) -> Grid | Iterator[Line]:
    """One value a line, or what a spreadsheet saves as tab-delimited text."""
    text = text_of(data)
    if fit(_split(text[: 2**16], "\t", strict=False)):
        return Grid(_split(text, "\t", strict=True))
    return (
        (f"line {number}", re.sub(r"^\s*(?:[-*\N{BULLET}]|\d+[.)])\s+", "", line))
        for number, line in enumerate(_lines(text), 1)
        if not line.lstrip().startswith("#")
    )


def _workbook(data: bytes, fit: Fit) -> Grid:
    import openpyxl

    try:
        _check_unpacked(sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()))
        with warnings.catch_warnings(action="ignore"):  # They are about styles.
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError, OSError, SyntaxError):
        raise Refused("it is not an Excel workbook. Save it again as .xlsx, without a password.") from None
    fits = {sheet: fit(_cells(sheet)) for sheet in book.worksheets if sheet.sheet_state == "visible"}
    sheets = [sheet for sheet in fits if fits[sheet]] or list(fits)[:1]
    if len(sheets) != 1:
        raise Refused(f"the sheets {[sheet.title for sheet in sheets]} each hold such a table. Keep one in the file.")
    return Grid(_cells(sheets[0]))


def _cells(sheet: Any) -> Iterator[Line]:
    # Some writers record a wrong size, which would cut the table short.
    sheet.reset_dimensions()
    return ((f"row {number}", list(cells)) for number, cells in enumerate(sheet.values, 1))


def _parquet(data: bytes, _: Fit) -> Iterator[Line]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        check_rows(file.metadata.num_rows)
        _check_unpacked(sum(file.metadata.row_group(index).total_byte_size for index in range(file.num_row_groups)))
        # Names that begin with an underscore are ignored, and that covers the index column of pandas.
        records = file.read().to_pylist()
    except (pa.ArrowException, OSError) as error:
        raise Refused(f"it is not a valid Parquet file ({error}).") from None
    return ((f"row {number}", record) for number, record in enumerate(records, 1))


def _json_lines(data: bytes, _: Fit) -> Iterator[Line]:
    for number, line in enumerate(_lines(text_of(data)), 1):
        try:
            yield f"line {number}", json_of(line) if line.strip() else None
        except Refused as error:
            raise Refused(f"line {number}: {error} Write one JSON object a line.") from None


def _entries(document: Any) -> Iterator[Line]:
    """A list, bare or under one key such as `instructions:`."""
    if isinstance(document, dict) and len(document) == 1:
        (document,) = document.values()
    if not isinstance(document, list):
        raise Refused("it does not hold a list. Write one entry for each row.")
    return ((f"entry {number}", entry) for number, entry in enumerate(document, 1))


def first_rows(lines: Iterable[Line]) -> list[Line]:
    return list(islice(lines, HEADER_WITHIN))


def check_rows(count: int) -> None:
    if count > MAX_ROWS:
        raise Refused(f"it has more than the limit of {MAX_ROWS:,} rows. Split it into several runs.")


def _check_unpacked(size: int) -> None:
    if size > MAX_TABLE_BYTES:
        raise Refused(f"it unpacks to more than the limit of {MAX_TABLE_BYTES // 2**20} MiB. Split it.")


READERS: dict[str, Reader] = {
    ".csv": _delimited,
    ".tsv": _delimited,
    ".txt": _plain,
    ".xlsx": _workbook,
    ".parquet": _parquet,
    ".jsonl": _json_lines,
    ".ndjson": _json_lines,
    ".json": lambda data, _: _entries(json_of(text_of(data))),
    ".yaml": lambda data, _: _entries(yaml_of(data)),
    ".yml": lambda data, _: _entries(yaml_of(data)),
}
