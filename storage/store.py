"""A store: append-only Parquet tables, and the files that their rows point to."""

import hashlib
import os
import threading
import uuid
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from datetime import UTC, datetime
from typing import Any, Literal, Self

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from storage.checksums import has_checksums
from storage.errors import Damaged, StoreError, StoreMissing
from storage.files import PATIENCE, Files, holds_rows, schema_prefix
from storage.rows import Row, distinct, to_arrow, to_parquet
from storage.schemas import FILES, TABLES, Table
from storage.views import VIEWS_FILE, views_sql

__all__ = ["Damaged", "Row", "Store", "StoreError", "StoreMissing"]

NAMED_BY_ROWS = ("sources/", "edits/", "adapters/")
"""The folders whose files have their size and checksum in the table `files`."""
WORTH_LISTING = 8
"""Asking a remote store for this many files of one folder takes longer than listing it."""

Lack = Literal["missing", "damaged", "pruned"]


class Store(Files):
    """Safe to share between threads, and to open from many machines at once."""

    def __init__(self, url: str | os.PathLike[str], patience: float) -> None:
        super().__init__(url, patience)
        self._checksums: dict[str, str | None] = {}
        self._unrecorded: dict[str, Row] = {}
        self._recording = threading.Lock()

    @classmethod
    def open(cls, url: str | os.PathLike[str], *, create: bool = False, patience: float = PATIENCE) -> Self:
        store = super().open(url, create=create, patience=patience)
        if create:
            store.write_schemas()
        return store

    def put(self, path: str, data: bytes) -> None:
        """Write or replace a file. That of a picture or an adapter has its checksum recorded by the next commit."""
        super().put(path, data)
        if path.startswith(NAMED_BY_ROWS):
            self.record(path, data)

    def record(self, path: str, data: bytes) -> None:
        """Have the next commit say that this is what the file holds."""
        digest = self._checksums[path] = checksum(data)
        with self._recording:
            self._unrecorded[path] = {"path": path, "size": len(data), "checksum": digest}

    def get(self, path: str) -> bytes:
        """Raises FileNotFoundError or Damaged.

        A picture has checksums of its own. It is also held to the recorded one if `lacking` has looked that up, which
        tells it from another whole picture. An adapter's is always looked up.
        """
        data = super().get(path)
        if path in self._checksums or path.startswith("adapters/"):
            digest = checksum(data)
            if self._checksums.get(path) != digest:
                # Another run may have made the file again since.
                recorded = self.records([path]).get(path, {}).get("checksum")
                if recorded and recorded != digest:
                    raise Damaged(path, "it is not the file that was written")
        return data

    def is_whole(self, path: str) -> bool:
        """Read the file to see that it is there and undamaged."""
        try:
            self.get(path)
        except (FileNotFoundError, Damaged):
            return False
        return True

    def records(self, paths: Collection[str]) -> dict[str, Row]:
        """The rows of the table `files` for those of the paths that have one."""
        found = self.lookup(FILES, paths)
        with self._recording:
            found |= {path: self._unrecorded[path] for path in self._unrecorded.keys() & paths}
        self._checksums |= {path: row["checksum"] for path, row in found.items()}
        return found

    def lacking(self, paths: Iterable[str]) -> dict[str, Lack]:
        """Those of the files that are gone or have the wrong size, and why. It reads none of them."""
        wanted = set(paths)
        records, sizes = self.records(wanted), self._sizes_of(wanted)
        found: dict[str, Lack] = {}
        for path in wanted:
            record = records.get(path, {})
            if path not in sizes:
                found[path] = "pruned" if record.get("pruned") else "missing"
            elif not sizes[path] or record.get("size") not in (None, sizes[path]):
                found[path] = "damaged"
        # Without a record, a picture that was cut short shows by its end. Only on a disk is that cheap to read.
        unrecorded = [path for path in sizes.keys() - records.keys() - found.keys() if path.endswith(".png")]
        for path in unrecorded if self.is_local else ():
            with suppress(FileNotFoundError):
                if self.read_range(path, max(sizes[path] - 8, 0), sizes[path])[:4] != b"IEND":
                    found[path] = "damaged"
        return found

    def commit(self, table: Table, rows: Iterable[Mapping[str, Any]]) -> None:
        """Add rows, all or none. Write the files that they name first."""
        arrow = to_arrow(table, rows)
        with self._recording:
            if self._unrecorded:
                self.append(FILES, to_arrow(FILES, self._unrecorded.values()))
                self._unrecorded = {}
        if arrow:
            self.append(table, arrow)

    def append(self, table: Table, arrow: pa.Table, suffix: str = ".parquet") -> None:
        """Add rows that are already in the table's schema, as one file."""
        data, checksums = to_parquet(arrow)
        self.put(
            f"{table.folder}/{datetime.now(UTC):%Y%m%dT%H%M%S%f}-{uuid.uuid4().hex[:12]}-{checksums}{suffix}", data
        )

    def lookup(self, table: Table, keys: Collection[str], columns: Sequence[str] | None = None) -> dict[str, Row]:
        """The rows that a table with a one-column key holds for these keys."""
        (key,) = table.key
        return {row[key]: row for row in self.rows(table, where=(key, keys), columns=columns)}

    def rows(
        self,
        table: Table,
        *,
        where: tuple[str, Collection[Any]] | None = None,
        columns: Sequence[str] | None = None,
        whole: bool = False,
    ) -> list[Row]:
        """The distinct rows, or those in which a column has one of some values. The key is always included.

        A damaged file is left out with a warning, so that its work is done again. With `whole` it raises Damaged.
        """
        if where and not where[1]:
            return []
        wanted = {*table.key, *table.precedence, "written_at", *(columns or table.schema.names)}
        schema = pa.schema(field for field in table.schema if field.name in wanted)
        match = (where[0], pa.array(list(where[1]), table.schema.field(where[0]).type)) if where else None

        def read(file: tuple[str, int]) -> pa.Table:
            with nullcontext() if whole else self.leaving_out_damage():
                return self.read(*file, columns=schema.names, match=match)
            return schema.empty_table()

        while True:
            files = self.commits(table)
            # A file that vanishes was merged into one that the next listing shows.
            with suppress(FileNotFoundError), ThreadPoolExecutor(self.readers) as pool:
                parts = pool.map(read, files.items())
                arrow = pa.concat_tables([schema.empty_table(), *parts], promote_options="default")
                return distinct(table, arrow).to_pylist()

    def commits(self, table: Table) -> dict[str, int]:
        """The path and size of each file that holds rows of a table, oldest first."""
        return {path: size for path, size in self.sizes(table.folder).items() if holds_rows(path)}

    def read(
        self, path: str, size: int, *, columns: Sequence[str] | None = None, match: tuple[str, pa.Array] | None = None
    ) -> pa.Table:
        """The rows of one commit. Raises FileNotFoundError or Damaged."""
        source = self.open_commit(path, size)
        try:
            arrow = _matching(pq.ParquetFile(source), columns, match)
            arrow.validate(full=True)
        except FileNotFoundError:
            raise
        # An outage has been waited for by now, and comes as a StoreError.
        except (pa.ArrowException, OSError, ValueError) as error:
            raise Damaged(path, " ".join(str(error).split())) from None
        return arrow

    def check_commit(self, path: str, size: int) -> None:
        """Read all of a table's file. Raises FileNotFoundError or Damaged."""
        if has_checksums(path):
            self.open_commit(path, size).check()
        else:
            self.read(path, size)

    def named_files(self) -> dict[str, int]:
        """The path and size of every picture and adapter."""
        listings = (self.sizes(folder.rstrip("/"), recursive=True) for folder in NAMED_BY_ROWS)
        return {path: size for listing in listings for path, size in listing.items()}

    def write_schemas(self) -> None:
        """Write what SQL clients need: the views, and for each table a file with its columns and no rows."""
        for table in TABLES:
            prefix = schema_prefix(table.folder)
            if not any(path.startswith(prefix) for path in self.sizes(table.folder)):
                data, checksums = to_parquet(table.schema.empty_table())
                self.put(f"{prefix}-{checksums}.parquet", data)
        views = views_sql().encode()
        if not self.exists(VIEWS_FILE) or self.get(VIEWS_FILE) != views:
            self.put(VIEWS_FILE, views)

    def _sizes_of(self, paths: set[str]) -> dict[str, int]:
        by_folder = defaultdict(list)
        for path in paths:
            by_folder[path.rpartition("/")[0]].append(path)

        def look(folder: str) -> Mapping[str, int | None]:
            if self.is_local or len(by_folder[folder]) < WORTH_LISTING:
                return {path: self.size(path) for path in by_folder[folder]}
            return self.sizes(folder)

        with ThreadPoolExecutor(1 if self.is_local else self.readers) as pool:
            found = (pair for sizes in pool.map(look, by_folder) for pair in sizes.items())
            return {path: size for path, size in found if size is not None and path in paths}


def checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def _matching(file: pq.ParquetFile, columns: Sequence[str] | None, match: tuple[str, pa.Array] | None) -> pa.Table:
    if match is None:
        return file.read(columns)
    name, values = match
    parts, start = [file.read_row_groups([], columns)], 0
    if name not in file.schema_arrow.names:
        return parts[0]
    # Most of a long history matches nothing, and of that only the one column is read.
    hits = pc.is_in(file.read([name])[name], values)
    for group in range(file.num_row_groups):
        count = file.metadata.row_group(group).num_rows
        if pc.any(mask := hits.slice(start, count)).as_py():
            parts.append(file.read_row_group(group, columns).filter(mask))
        start += count
    return pa.concat_tables(parts)
