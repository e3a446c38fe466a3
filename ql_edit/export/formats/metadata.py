"""Hugging Face's image folders: a `metadata` table beside the pictures."""

import csv
import io
import json
import posixpath
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ql_edit.export.formats.writer import Place, Writer, pixel_box, renamed
from ql_edit.export.samples import Labelled, Sample
from qlcore.inputs.dataset import Shape
from qlcore.inputs.formats import delimiter_of, text_of
from qlcore.inputs.metadata import BOXES, CAPTIONS, CATEGORIES, key_among, name_column, names_a_file
from qlcore.language.captions import describe


@dataclass
class MetadataWriter(Writer):
    name = "metadata"
    usual = ("{split}/{stem}", "{split}/metadata.jsonl")
    file_each = False

    _rows: dict[str, list[dict[str, Any]]] = field(default_factory=lambda: defaultdict(list))

    def __post_init__(self) -> None:
        self._details = self.dataset.details if self.mirrored else {}
        self._last_id = self._details.get("last_annotation", 0)

    @property
    def shape(self) -> Shape:
        return "box"

    def add(self, place: Place, sample: Sample) -> None:
        name = posixpath.basename(place.path)
        row = dict(sample.source["image"]) if self.mirrored else {"file_name": name, "text": ""}
        column = str(name_column(row))
        row[column] = renamed(row[column], name)
        # The source's caption is not true of the edit.
        row |= {key: describe(sample.counted) for key in row if key.strip().lower() in CAPTIONS}
        if not self.mirrored or "by_field" in self._details:
            keys = self._details.get("keys", ["bbox", "category"])
            records = [self._record(sample, one, keys) for one in self.countable(sample)]
            by_field = {key: [record.get(key) for record in records] for key in keys}
            row["objects"] = by_field if self._details.get("by_field", True) else records
        self._rows[place.file].append(row)

    def keep(self, place: Place, source: dict[str, Any]) -> None:
        self._rows.setdefault(place.file, [])

    def finish(self) -> list[str]:
        for path, rows in self._rows.items():
            before = self.original(path) or b""
            append = {".csv": _with_csv_rows, ".parquet": _with_parquet_rows}.get(posixpath.splitext(path)[1].lower())
            self.output.write(path, (append or _with_lines)(before, rows) if rows else before)
        return []

    def _record(self, sample: Sample, one: Labelled, keys: list[str]) -> dict[str, Any]:
        record = dict(one.record) if self.mirrored and one.record else dict.fromkeys(keys)
        if self.mirrored and one.untouched:
            return record
        box, category = pixel_box(one, sample.size), self.classes[one.label]
        record[str(key_among(BOXES, record))] = box
        record[str(key_among(CATEGORIES, record))] = category.id if self._details.get("numbered") else category.name
        if "area" in record:
            record["area"] = round(box[2] * box[3])
        if "id" in record and record["id"] is None:
            record["id"] = self._last_id = self._last_id + 1
        return record


def _with_lines(before: bytes, rows: list[dict[str, Any]]) -> bytes:
    return _ended(before) + "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()


def _with_csv_rows(before: bytes, rows: list[dict[str, Any]]) -> bytes:
    old, text = text_of(before), io.StringIO()
    delimiter = delimiter_of(old, names_a_file)
    header = next(filter(any, csv.reader(io.StringIO(old), delimiter=delimiter, skipinitialspace=True)), list(rows[0]))
    writer = csv.DictWriter(text, header, delimiter=delimiter, lineterminator="\n")
    if not before:
        writer.writeheader()
    writer.writerows(row | ({"objects": json.dumps(row["objects"])} if "objects" in row else {}) for row in rows)
    return _ended(before) + text.getvalue().encode()


def _with_parquet_rows(before: bytes, rows: list[dict[str, Any]]) -> bytes:
    table = pa.Table.from_pylist(rows)
    if before:
        old = pq.read_table(pa.BufferReader(before))
        # Dates were kept as text, and boxes may have been whole numbers.
        table = pa.concat_tables([old, table.select(old.column_names).cast(old.schema, safe=False)])
    file = io.BytesIO()
    pq.write_table(table, file)
    return file.getvalue()


def _ended(text: bytes) -> bytes:
    return text + b"\n" if text and not text.endswith(b"\n") else text
