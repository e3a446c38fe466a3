"""A store: append-only Parquet tables, and the files that their rows point to."""

import hashlib
import json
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

from storage.errors import StoreError
from storage.files import MARKER, PARTIAL, Files
from storage.rows import Row, distinct, to_arrow, to_parquet
from storage.schemas import FORMAT, TABLES, Table
from storage.views import views_sql

__all__ = ["Row", "Store", "StoreError", "StoreMissing"]

_ONE_REQUEST = 4 << 20  # bytes: a remote file up to this size is fetched whole


class StoreMissing(StoreError):
    """Nothing has been stored at this URL yet."""


class Store(Files):
    """Safe to share between threads, and to open from many machines at once."""

    @classmethod
    def open(cls, url: str | os.PathLike[str], *, create: bool = False, patience: float = 300) -> Self:
        """Open a store. Writers pass `create`, which also makes one in an empty or missing folder.

        A store that does not answer now is refused at once, as its URL is probably wrong. Later it gets
        `patience` seconds to come back.
        """
        store = cls(url, patience=0)
        names = store.patiently("list the files", store._top_level)
        if MARKER not in names:
            if names:
                raise StoreError(f"{store} is not a store: it holds {min(names)!r}. Give a new or empty folder.")
            if not create:
                raise StoreMissing(f"There is no store at {store}. Name one with --store, or make one with `ql run`.")
            store.put(MARKER, json.dumps({"format": FORMAT}).encode() + b"\n")
        store._check_format()
        if create:
            store._furnish()
        store.patience = patience
        return store

    def commit(self, table: Table, rows: Iterable[Mapping[str, Any]]) -> None:
        """Add rows, all or none. Write the files that they name first."""
        if arrow := to_arrow(table, rows):
            self.append(table, arrow)

    def append(self, table: Table, arrow: pa.Table) -> None:
        """Add rows that are already in the table's schema, as one file."""
        name = f"{datetime.now(UTC):%Y%m%dT%H%M%S%f}-{uuid.uuid4().hex[:12]}"
        self.put(f"{folder(table)}/{name}.parquet", to_parquet(arrow))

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
        return {path: size for path, size in files.items() if path.endswith(".parquet") and "/schema-" not in path}

    def read(
        self, path: str, size: int, *, columns: Sequence[str] | None = None, match: tuple[str, pa.Array] | None = None
    ) -> pa.Table:
        """The rows of one commit."""
        target = self.locate(path)

        def attempt() -> pa.Table:
            if self.is_local:
                source = pa.OSFile(target)
            elif size <= _ONE_REQUEST:
                source = pa.BufferReader(self.fs.cat_file(target))
            else:
                source = self.fs.open(target, cache_type="none")
            try:
                with source:
                    return _matching(pq.ParquetFile(source), columns, match)
            except pa.ArrowInvalid as error:
                raise StoreError(f"{path} in {self} is damaged ({error}). Restore it or remove it.") from None

        return self.patiently(f"read {path}", attempt)

    def _top_level(self) -> set[str]:
        try:
            names = {path.rstrip("/").rpartition("/")[2] for path in self.fs.ls(self.root, detail=False)}
        except FileNotFoundError:
            return set()
        # What a file manager or a fresh disk leaves in an empty folder does not count.
        return {name for name in names if not (name.startswith(".") or name.endswith(PARTIAL) or name == "lost+found")}

    def _check_format(self) -> None:
        try:
            found = int(json.loads(self.get(MARKER))["format"])
        except (ValueError, KeyError, TypeError):
            raise StoreError(f'{MARKER} in {self} is damaged. It should read {{"format": {FORMAT}}}.') from None
        if found > FORMAT:
            raise StoreError(f"{self} has format {found}, and this release reads format {FORMAT}. Upgrade ql-edit.")

    def _furnish(self) -> None:
        """Write what SQL clients need. views.sql comes last, so when it is current the rest is too."""
        # DuckDB cannot read an empty folder, so each table gets a file with its columns and no rows.
        empties = {
            f"{folder(table)}/schema-{hashlib.sha256(str(table.columns).encode()).hexdigest()[:8]}.parquet": table
            for table in TABLES
        }
        views = views_sql().encode()
        with suppress(FileNotFoundError):
            if self.get("views.sql") == views:
                return
        for path, table in empties.items():
            self.put(path, to_parquet(table.schema.empty_table()))
        self.put("views.sql", views)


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
