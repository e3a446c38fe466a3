"""Merging a table's many small files into few, while others read and write it."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from storage.files import PARTIAL
from storage.rows import distinct
from storage.schemas import TABLES, Table
from storage.store import Store

FULL_BYTES = 128 << 20
"""A merged file with this much in memory is left alone, so a compaction's cost does not grow with history."""
_FULL = ".full.parquet"
SETTLE_SECONDS = 1.0
"""A listing that began before a merged file appeared must end before its parts go, or it could miss both."""
ABANDONED_SECONDS = 3600


@dataclass(frozen=True)
class Compacted:
    table: str
    files_before: int
    files_after: int


def compact(store: Store, min_files: int = 2) -> list[Compacted]:
    """Merge the small files of each table that has at least `min_files` of them.

    A merged file is committed before its parts are deleted, and readers drop the duplicates in between. So a kill
    at any moment, or a second compaction at the same time, loses nothing.
    """
    before = {table.name: store.commits(table) for table in TABLES}
    merged: list[str] = []
    for table in TABLES:
        small = {path: size for path, size in before[table.name].items() if not path.endswith(_FULL)}
        if len(small) >= min_files:
            # A file that vanishes was taken by another compaction, which is left to finish.
            with suppress(FileNotFoundError):
                for parts in _merge(store, table, small):
                    merged += parts
    if merged:
        time.sleep(SETTLE_SECONDS)
        with ThreadPoolExecutor(store.readers) as pool:
            list(pool.map(store.delete, merged))
    return [Compacted(table.name, len(before[table.name]), len(store.commits(table))) for table in TABLES]


def sweep(store: Store) -> int:
    """Delete the half-written files that killed writers left on a disk, and count them."""
    swept = 0
    for path in Path(store.root).rglob(f"*{PARTIAL}") if store.is_local else ():
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime > ABANDONED_SECONDS:
                store.delete(path.relative_to(store.root).as_posix())
                swept += 1
    return swept


def _merge(store: Store, table: Table, files: dict[str, int]) -> Iterator[list[str]]:
    """Commit the files' rows again in few files, and name the parts that each new file replaces."""

    def read(path: str) -> pa.Table | None:
        with store.leaving_out_damage():
            return store.read(path, files[path])
        return None

    parts: dict[str, pa.Table] = {}
    filled, paths = 0, list(files)
    with ThreadPoolExecutor(store.readers) as pool:
        for start in range(0, len(paths), store.readers):
            batch = paths[start : start + store.readers]
            for path, arrow in zip(batch, pool.map(read, batch), strict=True):
                if arrow is not None:
                    parts[path] = arrow
                    filled += arrow.nbytes
                if filled >= FULL_BYTES or (path == paths[-1] and len(parts) > 1):
                    # Columns that a later release added are carried along.
                    whole = distinct(table, pa.concat_tables(parts.values(), promote_options="default"))
                    store.append(table, whole, _FULL if filled >= FULL_BYTES else ".parquet")
                    yield list(parts)
                    parts, filled = {}, 0
