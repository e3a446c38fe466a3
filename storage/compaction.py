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

FULL_BYTES = 16 << 20
"""Files are merged up to this size and then left alone, so a compaction's cost does not grow with history."""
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
        small = {path: size for path, size in before[table.name].items() if size < FULL_BYTES // 2}
        if len(small) >= min_files:
            for group in _groups(small):
                # Another compaction got there first.
                with suppress(FileNotFoundError):
                    _merge(store, table, group)
                    merged += group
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


def _groups(files: dict[str, int]) -> Iterator[dict[str, int]]:
    groups: list[dict[str, int]] = [{}]
    filled = 0
    for path, size in files.items():
        if filled + size > FULL_BYTES:
            groups.append({})
            filled = 0
        groups[-1][path] = size
        filled += size
    return (group for group in groups if len(group) > 1)


def _merge(store: Store, table: Table, files: dict[str, int]) -> None:
    with ThreadPoolExecutor(store.readers) as pool:
        parts = pool.map(store.read, files, files.values())
        # Columns that a later release added are carried along.
        arrow = pa.concat_tables(parts, promote_options="default")
    store.append(table, distinct(table, arrow))
