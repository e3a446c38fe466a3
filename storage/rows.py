"""Rows to Parquet and back."""

import math
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from storage.checksums import with_checksums
from storage.errors import redact
from storage.schemas import Table

Row = dict[str, Any]


def to_arrow(table: Table, rows: Iterable[Mapping[str, Any]]) -> pa.Table:
    """The rows in the table's schema, stamped with the time. A column left out is NULL."""
    now = datetime.now(UTC)
    cleaned = [{name: _clean(value) for name, value in row.items()} | {"written_at": now} for row in rows]
    if unknown := set().union(*cleaned) - set(table.schema.names):
        raise ValueError(f"The table {table.name} has no column {', '.join(sorted(unknown))}.")
    arrow = pa.Table.from_pylist(cleaned, table.schema)
    if empty := [name for name in table.key if arrow[name].null_count]:
        raise ValueError(f"Each row of the table {table.name} needs {', '.join(empty)}.")
    return arrow


def _clean(value: Any) -> Any:
    if isinstance(value, str):
        # A file name that is not UTF-8 arrives with lone surrogates, which Parquet cannot hold.
        return redact(value).encode(errors="backslashreplace").decode()
    if isinstance(value, dict):
        return {_clean(name): _clean(item) for name, item in value.items()}
    if isinstance(value, list | tuple) and value and isinstance(value[0], str):
        return [_clean(item) for item in value]
    # In SQL, NaN is greater than every number.
    return None if isinstance(value, float) and math.isnan(value) else value


def to_parquet(arrow: pa.Table) -> tuple[bytes, str]:
    """A file's bytes, and the checksum for its name."""
    sink = pa.BufferOutputStream()
    pq.write_table(arrow, sink, compression="zstd", row_group_size=32_768)
    return with_checksums(sink.getvalue().to_pybytes())


def distinct(table: Table, arrow: pa.Table) -> pa.Table:
    """The row that counts for each key, in the order given."""
    order = pc.sort_indices(arrow, [(name, "descending") for name in (*table.precedence, "written_at")])
    ranked = arrow.select(table.key).take(order).append_column("position", order)
    winners = ranked.group_by(table.key, use_threads=False).aggregate([("position", "first")])["position_first"]
    return arrow if len(winners) == len(arrow) else arrow.take(winners.sort())
