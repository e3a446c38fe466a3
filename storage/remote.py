"""A remote store as DuckDB reads it."""

import io
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from typing import IO, Any

from fsspec import AbstractFileSystem

from storage.files import NO_ROWS, ONE_REQUEST, Files

ROOT = "qlstore://store"


class RemoteTables(AbstractFileSystem):
    """Fetches a table's small files together when they are listed, and once, since a commit never changes.

    Left to itself, DuckDB makes several requests in a row for each file, each time a query names its table.
    """

    protocol = "qlstore"
    cachable = False

    def __init__(self, store: Files) -> None:
        super().__init__()
        self._store = store
        self._sizes: dict[str, int] = {}
        self._held: dict[str, bytes] = {}

    def glob(self, path: str, maxdepth: int | None = None, **kwargs: Any) -> list[str]:
        pattern = self._relative(path)
        # Defining the views asks for the files without rows many times over.
        known = [name for name in self._held if fnmatchcase(name, pattern)] if NO_ROWS in pattern else []
        return [f"{ROOT}/{name}" for name in known or self._fetch(pattern)]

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
        return self._store.fs.open(self._store.locate(name), cache_type="none")

    def _fetch(self, pattern: str) -> list[str]:
        while True:
            listed = self._store.sizes(pattern.rpartition("/")[0])
            sizes = {name: size for name, size in listed.items() if fnmatchcase(name, pattern)}
            small = [name for name, size in sizes.items() if size <= ONE_REQUEST and name not in self._held]
            # A file that vanishes was merged into one that the next listing shows.
            with suppress(FileNotFoundError), ThreadPoolExecutor(self._store.readers) as pool:
                self._held.update(zip(small, pool.map(self._store.get, small), strict=True))
                self._sizes |= sizes
                return list(sizes)

    def _relative(self, path: str) -> str:
        return self._strip_protocol(path).partition("/")[2]
