"""DuckDB over a store."""

from __future__ import annotations

import os
import re
import tempfile
import uuid
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import duckdb

from storage.errors import StoreError
from storage.files import MARKER, Files
from storage.table_files import ROOT, TableFiles
from storage.views import views_for, views_sql

if TYPE_CHECKING:
    import pyarrow as pa

T = TypeVar("T")

_COMMIT = re.compile(r"tables/\w+/[\w.-]+\.parquet")


class Answer(NamedTuple):
    columns: list[str]
    rows: Iterable[tuple[Any, ...]]


def connect(store: Files | str | os.PathLike[str]) -> duckdb.DuckDBPyConnection:
    """An in-memory connection with the store's views. It holds no lock, and each query sees the newest commits."""
    return _connect(TableFiles(store if isinstance(store, Files) else Files.open(store), frozen=False), views_sql())


def _connect(files: TableFiles, views: str) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            # By default a large query spills into the working directory.
            "temp_directory": str(Path(tempfile.gettempdir(), f"ql-edit-{uuid.uuid4().hex}")),
        }
    )
    connection.register_filesystem(files)
    # The package's copy, not the store's: opening a store runs nothing that is in it.
    connection.execute(f"SET enable_progress_bar = false; SET VARIABLE ql_store = '{ROOT}';\n{views}")
    return connection


def query(store: Files, sql: str, parameters: Sequence[Any] = ()) -> pa.Table:
    """The answer to a SELECT."""
    return _run(store, sql, parameters, lambda relation: relation.to_arrow_table())


def stream(store: Files, sql: str, parameters: Sequence[Any] = ()) -> Answer:
    """The answer to any statement, as Python values that are made as they are taken."""

    def start(relation: duckdb.DuckDBPyRelation | None) -> Answer:
        if relation is None:
            return Answer([], [])
        rows = relation.iter_rows()
        # The first row runs the whole query, so an error comes now and not half-way through the output.
        return Answer(relation.columns, chain(list(islice(rows, 1)), rows))

    return _run(store, sql, parameters, start)


def chosen(where: str | None, history: bool = False) -> str:
    """Opens a query in which `chosen` names the rows of `current_results` that meet a condition.

    With `history` they are all that any run has made, once for each picture, instruction and edit.
    """
    condition = f"WHERE (\n{where or 'true'}\n)"
    if history:
        matching = f"ql_matching AS NOT MATERIALIZED (FROM ql_reviewed(ql_located) {condition})"
        return f"WITH {matching}, chosen AS NOT MATERIALIZED (FROM ql_history(ql_matching))\n"
    return f"WITH chosen AS NOT MATERIALIZED (FROM current_results {condition})\n"


def _run(store: Files, sql: str, parameters: Sequence[Any], take: Callable[[Any], T]) -> T:
    """A query is run again if a file goes from under it or turns out damaged, or the store goes away for a while."""
    blamed: set[str] = set()
    views = views_for(sql)
    while True:
        files = TableFiles(store, frozen=True)
        try:
            return take(_connect(files, views).sql(sql, params=parameters or None))
        except duckdb.Error as error:
            if files.raised:
                raise files.raised from None
            if not store.is_present():
                store.get(MARKER)  # waits for it
                continue
            if isinstance(error, duckdb.CatalogException) and views != views_sql():
                views = views_sql()  # from which DuckDB suggests the name that was meant
                continue
            named = _COMMIT.search(str(error))
            if named is None or named[0] in blamed or _is_whole(store, named[0]):
                raise StoreError(str(error)) from None
            blamed.add(named[0])


def _is_whole(files: Files, path: str) -> bool:
    """The listing checks neither a large remote file nor the inside of one without checksums."""
    from storage.store import Store

    with suppress(FileNotFoundError), files.leaving_out_damage():
        if (size := files.size(path)) is not None:
            Store(files.url, files.patience).check_commit(path, size)
            return True
    return False
