"""The files under one URL: whole or absent, never outside it, and waited for while it is away."""

import errno
import json
import logging
import os
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar

import fsspec
from fsspec.implementations.local import LocalFileSystem

from storage.errors import StoreError, StoreMissing, redact

FORMAT = 1
MARKER = "ql-store.json"
VIEWS = Path(__file__).with_name("views.sql")
PATIENCE = 300
ONE_REQUEST = 4 << 20
"""A remote file of up to this many bytes is fetched whole."""
NO_ROWS = "0-schema-"
"""Starts the name of the file that holds only a table's columns."""
PARTIAL = ".partial"
"""The suffix of a file that is still being written. No query matches it."""

_HOPELESS = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.ENAMETOOLONG, errno.ENOTDIR, errno.EISDIR}

T = TypeVar("T")
log = logging.getLogger(__name__)


class Files:
    """Paths are relative to the store and use forward slashes.

    This much is all that a query needs, and it opens without the time that importing Arrow takes.
    """

    def __init__(self, url: str | os.PathLike[str], patience: float) -> None:
        url = os.fspath(url)
        try:
            # A cached listing would hide what other writers commit.
            self.fs, root = fsspec.url_to_fs(url, use_listings_cache=False)
        except Exception as error:  # each file system has exceptions of its own
            raise StoreError(f"Cannot open the store {url} ({error}). Give a folder or an fsspec URL.") from None
        self.root: str = root.rstrip("/")
        self.is_local = isinstance(self.fs, LocalFileSystem)
        if not self.is_local and redact(bare := f"://{root.lstrip('/')}") != bare:
            raise StoreError(f"The store URL {url} holds credentials. Put them in the environment instead.")
        self.url: str = self.root if self.is_local else url.rstrip("/")
        """Opens the same store from any working directory. It may hold credentials: show `str(store)` instead."""
        self.readers = 2 if self.is_local else 16
        """How many files are worth handling at once."""
        self.patience = patience
        """Seconds to wait for a store that has gone away."""

    @classmethod
    def open(cls, url: str | os.PathLike[str], *, create: bool = False, patience: float = PATIENCE) -> Self:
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
        store.patience = patience
        return store

    def __str__(self) -> str:
        return redact(self.url)

    def locate(self, path: str) -> str:
        """The path as the file system knows it."""
        if any(part in ("", ".", "..") for part in path.split("/")) or any(char in path for char in "\\:\0"):
            raise StoreError(f"{path!r} is not a path inside the store. Give a relative one, without '..'.")
        return f"{self.root}/{path}"

    def get(self, path: str) -> bytes:
        """Raises FileNotFoundError if the store is there and the file is not."""
        target = self.locate(path)
        return self.patiently(f"read {path}", lambda: self.fs.cat_file(target))

    def put(self, path: str, data: bytes) -> None:
        """Write or replace a file. A reader sees all of it or none."""
        target = self.locate(path)
        self.patiently(f"write {path}", lambda: self._write(target, data))

    def delete(self, path: str) -> None:
        """Remove a file, if it is there."""
        target = self.locate(path)
        with suppress(FileNotFoundError):
            self.patiently(f"delete {path}", lambda: self.fs.rm_file(target))

    def exists(self, path: str) -> bool:
        target = self.locate(path)
        try:
            self.patiently(f"look for {path}", lambda: self.fs.info(target))
        except FileNotFoundError:
            return False
        return True

    def sizes(self, folder: str) -> dict[str, int]:
        """The finished files directly in a folder: each one's path and size, in order of name."""
        target = self.locate(folder)
        entries: list[dict[str, Any]] = []
        with suppress(FileNotFoundError):
            entries = self.patiently(f"list {folder}", lambda: self._list(target))
        found = {f"{folder}/{e['name'].rpartition('/')[2]}": e["size"] for e in entries if e["type"] == "file"}
        return {path: found[path] for path in sorted(found) if not path.endswith(PARTIAL)}

    def patiently(self, action: str, attempt: Callable[[], T]) -> T:
        """Try until it works, cannot work, or the patience is spent."""
        deadline, pause = time.monotonic() + self.patience, 0.1
        while True:
            try:
                return attempt()
            except StoreError:
                raise
            except Exception as error:  # network clients do not all raise OSError
                missing = isinstance(error, FileNotFoundError)
                if missing and self.is_present():
                    raise
                cause = "its folder or bucket is not there" if missing else str(error) or type(error).__name__
                hopeless = isinstance(error, PermissionError) or getattr(error, "errno", None) in _HOPELESS
                if hopeless or time.monotonic() >= deadline:
                    remedy = "Check its free space and permissions" if hopeless else "Check that it can be reached"
                    raise StoreError(f"Cannot {action} in {self} ({cause}). {remedy}, then run again.") from None
                log.warning("Cannot %s in %s (%s). Trying again.", action, self, redact(cause))
            time.sleep(pause)
            pause = min(2 * pause, 10)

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

    def is_present(self) -> bool:
        with suppress(Exception):
            return self.fs.exists(f"{self.root}/{MARKER}")
        return False

    def _list(self, target: str) -> list[dict[str, Any]]:
        entries = self.fs.ls(target, detail=True)
        if not entries:
            raise FileNotFoundError(target)
        return entries

    def _write(self, target: str, data: bytes) -> None:
        if not self.is_local:
            self.fs.pipe_file(target, data)
            return
        final, marker = Path(target), Path(self.root, MARKER)
        # Making folders where a disk has been unmounted would start a second store.
        if final != marker:
            marker.stat()
        final.parent.mkdir(parents=True, exist_ok=True)
        partial = final.with_name(uuid.uuid4().hex + PARTIAL)
        try:
            with partial.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(final)
        finally:
            partial.unlink(missing_ok=True)
