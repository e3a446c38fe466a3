"""A store's tables as DuckDB reads them."""

import io
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from typing import IO, Any, cast

from fsspec import AbstractFileSystem

from storage.errors import Damaged
from storage.files import NO_ROWS, ONE_REQUEST, Files, holds_rows, schema_prefix

ROOT = "qlstore://store"


class TableFiles(AbstractFileSystem):
    """Lists only the files that are whole, after one that has every column of this release.

    DuckDB opens a local file itself. Of a remote store, the small files are fetched together when they are listed, and
    once, since a commit never changes: DuckDB would make several requests in a row for each, in each query.
    """

    protocol = "qlstore"
    cachable = False

    def __init__(self, store: Files, frozen: bool) -> None:
        """`frozen` lists each table once, which suits a connection that serves a single query."""
        super().__init__()
        self._store, self._frozen = store, frozen
        self.raised: BaseException | None = None
        """What stopped a listing, such as Ctrl-C. DuckDB turns it into an error of its own."""
        self._listed: dict[str, list[str]] = {}
        self._schemas: dict[str, str] = {}
        self._sizes: dict[str, int] = {}
        self._held: dict[str, bytes] = {}

    def glob(self, path: str, maxdepth: int | None = None, **kwargs: Any) -> list[str]:
        try:
            return self._matches(path)
        except BaseException as error:
            self.raised = error
            raise

    def _matches(self, path: str) -> list[str]:
        folder, _, pattern = self._relative(path).rpartition("/")
        if folder not in self._schemas:
            self._schemas[folder] = self._schema(folder)
        if pattern.startswith(NO_ROWS):
            return [self._schemas[folder]]
        if not (self._frozen and folder in self._listed):
            self._listed[folder] = self._commits(folder)
        return [self._schemas[folder], *self._listed[folder]]

    def unstrip_protocol(self, name: str) -> str:
        return name

    def info(self, path: str, **kwargs: Any) -> dict[str, Any]:
        if (name := self._relative(path)) not in self._sizes:
            raise FileNotFoundError(path)
        return {"name": path, "type": "file", "size": self._sizes[name]}

    def modified(self, path: str) -> datetime:
        return datetime.fromtimestamp(0, UTC)

    def _open(self, path: str, *args: Any, **kwargs: Any) -> IO[bytes]:
        name = self._relative(path)
        if (data := self._held.get(name)) is not None:
            return io.BytesIO(data)
        return cast(IO[bytes], self._store.open_commit(name, self._sizes[name]))

    def _schema(self, folder: str) -> str:
        prefix = schema_prefix(folder)
        for path, size in self._store.sizes(folder).items():
            if path.startswith(prefix):
                with suppress(Damaged):
                    self._check(path, size)
                    return self._address(path)
        # This release has not written to the store, and reading it must not.
        from storage.rows import to_parquet
        from storage.schemas import TABLES

        (table,) = (table for table in TABLES if table.folder == folder)
        path = f"{prefix}.parquet"
        self._held[path], _ = to_parquet(table.schema.empty_table())
        self._sizes[path] = len(self._held[path])
        return self._address(path)

    def _commits(self, folder: str) -> list[str]:
        def check(file: tuple[str, int]) -> None:
            with self._store.leaving_out_damage():
                self._check(*file)

        while True:
            listed = {path: size for path, size in self._store.sizes(folder).items() if holds_rows(path)}
            # A file that vanishes was merged into one that the next listing shows.
            with suppress(FileNotFoundError), ThreadPoolExecutor(self._store.readers) as pool:
                list(pool.map(check, listed.items() - self._sizes.items()))
                return [self._address(path) for path in listed if path not in self._store.damaged]

    def _check(self, path: str, size: int) -> None:
        if self._store.is_local:
            self._store.open_commit(path, size).check()
        elif size <= ONE_REQUEST:
            self._held[path] = self._store.open_commit(path, size).read()
        self._sizes[path] = size

    def _address(self, path: str) -> str:
        return self._store.locate(path) if self._store.is_local and path not in self._held else f"{ROOT}/{path}"

    def _relative(self, path: str) -> str:
        return self._strip_protocol(path).partition("/")[2]
