"""DuckDB over a store."""

import os
import re
import tempfile
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from storage.errors import StoreError
from storage.store import Store
from storage.views import views_sql

_COMMIT = re.compile(r"tables/\w+/[\w-]+\.parquet")


def connect(store: Store | str | os.PathLike[str]) -> duckdb.DuckDBPyConnection:
    """An in-memory connection with the store's views. It holds no lock, and each query sees the newest commits."""
    if not isinstance(store, Store):
        store = Store.open(store)
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            # By default a large query spills into the working directory.
            "temp_directory": str(Path(tempfile.gettempdir(), f"ql-edit-{uuid.uuid4().hex}")),
        }
    )
    if not store.is_local:
        connection.register_filesystem(store.fs)
    # As a literal, because binding a parameter makes DuckDB import pandas and NumPy.
    root = duckdb.ConstantExpression(store.root if store.is_local else store.fs.unstrip_protocol(store.root))
    connection.execute(f"SET enable_progress_bar = false; SET VARIABLE ql_store = {root}; {views_sql()}")
    return connection


def query(store: Store, sql: str, parameters: Sequence[Any] = ()) -> pa.Table:
    """The answer to a query, which is run again if a compaction takes a file from under it."""
    while True:
        try:
            with connect(store) as connection:
                answer = connection.sql(sql, params=parameters or None)
                return pa.table({}) if answer is None else answer.to_arrow_table()
        except duckdb.Error as error:
            if not _lost_a_file(store, str(error)):
                raise StoreError(str(error)) from None


def _lost_a_file(store: Store, message: str) -> bool:
    named = _COMMIT.search(message)
    return named is not None and not store.exists(named[0])
