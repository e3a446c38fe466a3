"""A store: append-only Parquet tables, and the files that their rows point to."""

import hashlib
import os
import uuid
from collections.abc import Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from storage.errors import StoreError, StoreMissing
from storage.files import NO_ROWS, ONE_REQUEST, PATIENCE, VIEWS, Files
from storage.rows import Row, distinct, to_arrow, to_parquet
from storage.schemas import TABLES, Table

__all__ = ["Row", "Store", "StoreError", "StoreMissing"]


class Store(Files):
    """Safe to share between threads, and to open from many machines at once."""

    @classmethod
    def open(cls, url: str | os.PathLike[str], *, create: bool = False, patience: float = PATIENCE) -> Self:
        store = super().open(url, create=create, patience=patience)
        if create:
            store._furnish()
        return store

    def commit(self, table: Table, rows: Iterable[Mapping[str, Any]]) -> None:
        """Add rows, all or none. Write the files that they name first."""
        if arrow := to_arrow(table, rows):
            self.append(table, arrow)

    def append(self, table: Table, arrow: pa.Table, suffix: str = ".parquet") -> None:
        """Add rows that are already in the table's schema, as one file."""
        name = f"{datetime.now(UTC):%Y%m%dT%H%M%S%f}-{uuid.uuid4().hex[:12]}"
        self.put(f"{folder(table)}/{name}{suffix}", to_parquet(arrow))

    def lookup(self, table: Table, keys: Collection[str], columns: Sequence[str] | None = None) -> dict[str, Row]:
        """The rows that a table with a one-column key holds for these keys."""
        (key,) = table.key
        return {row[key]: row for row in self.rows(table, where=(key, keys), columns=columns)}

    def rows(
        self, table: Table, *, where: tuple[str, Collection[Any]] | None = None, columns: Sequence[str] | None = None
    ) -> list[Row]:
        """The distinct rows, or those in which a column has one of some values. The key is always included."""
        if where and not where[1]:
            return []
        wanted = {*table.key, *table.precedence, "written_at", *(columns or table.schema.names)}
        schema = pa.schema(field for field in table.schema if field.name in wanted)
        match = (where[0], pa.array(list(where[1]), table.schema.field(where[0]).type)) if where else None
        while True:
            files = self.commits(table)
            # A file that vanishes was merged into one that the next listing shows.
            with suppress(FileNotFoundError), ThreadPoolExecutor(self.readers) as pool:
                parts = pool.map(lambda file: self.read(*file, columns=schema.names, match=match), files.items())
                arrow = pa.concat_tables([schema.empty_table(), *parts], promote_options="default")
                return distinct(table, arrow).to_pylist()

    def commits(self, table: Table) -> dict[str, int]:
        """The path and size of each file that holds rows of a table, oldest first."""
        files = self.sizes(folder(table))
        return {path: size for path, size in files.items() if path.endswith(".parquet") and NO_ROWS not in path}

    def read(
        self, path: str, size: int, *, columns: Sequence[str] | None = None, match: tuple[str, pa.Array] | None = None
    ) -> pa.Table:
        """The rows of one commit."""
        target = self.locate(path)

        def attempt() -> pa.Table:
            if self.is_local:
                source = pa.OSFile(target)
            elif size <= ONE_REQUEST:
                source = pa.BufferReader(self.fs.cat_file(target))
            else:
                source = self.fs.open(target, cache_type="none")
            try:
                with source:
                    return _matching(pq.ParquetFile(source), columns, match)
            except pa.ArrowInvalid as error:
                raise StoreError(f"{path} in {self} is damaged ({error}). Restore it or remove it.") from None

        return self.patiently(f"read {path}", attempt)

    def _furnish(self) -> None:
        """Write what SQL clients need."""
        for table in TABLES:
            # DuckDB cannot read an empty folder, and takes the order of columns from the first file.
            columns = hashlib.sha256(str(table.columns).encode()).hexdigest()[:8]
            if not self.exists(path := f"{folder(table)}/{NO_ROWS}{columns}.parquet"):
                self.put(path, to_parquet(table.schema.empty_table()))
        views = VIEWS.read_bytes()
        if not self.exists(VIEWS.name) or self.get(VIEWS.name) != views:
            self.put(VIEWS.name, views)


def folder(table: Table) -> str:
    return f"tables/{table.name}"


def _matching(file: pq.ParquetFile, columns: Sequence[str] | None, match: tuple[str, pa.Array] | None) -> pa.Table:
    if match is None:
        return file.read(columns)
    name, values = match
    # Most of a long history matches nothing, and of that only the one column is read.
    hits = pc.is_in(file.read([name])[name], values)
    parts, start = [file.read_row_groups([], columns)], 0
    for group in range(file.num_row_groups):
        count = file.metadata.row_group(group).num_rows
        if pc.any(mask := hits.slice(start, count)).as_py():
            parts.append(file.read_row_group(group, columns).filter(mask))
        start += count
    return pa.concat_tables(parts)
