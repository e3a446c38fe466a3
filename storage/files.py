"""The files under one URL: whole or absent, never outside it, and waited for while it is away."""

import errno
import hashlib
import json
import logging
import os
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any, Self, TypeVar

import fsspec
from fsspec.implementations.local import LocalFileSystem

from storage.checksums import CheckedParquet, check_content
from storage.errors import Damaged, StoreError, StoreMissing, redact

FORMAT = 1
MARKER = "ql-store.json"
PATIENCE = 300
ONE_REQUEST = 4 << 20
"""A remote file of up to this many bytes is fetched whole."""
NO_ROWS = "0-schema-"
"""Starts the name of the file that holds only a table's columns."""
PARTIAL = ".partial"
"""The suffix of a file that is still being written. No query matches it."""
SET_ASIDE = "damaged"
"""The folder that damaged files are moved to."""

_CLUTTER = {"lost+found", "thumbs.db", "desktop.ini", "@eadir", "__macosx", "$recycle.bin", "icon\r"}
_HOPELESS = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.ENAMETOOLONG, errno.ENOTDIR, errno.EISDIR}

T = TypeVar("T")
log = logging.getLogger(__name__)


def holds_rows(path: str) -> bool:
    return path.endswith(".parquet") and NO_ROWS not in path


def schema_prefix(folder: str) -> str:
    """Starts the path of the file that has a table's columns as this release declares them."""
    return f"{folder}/{NO_ROWS}{_declarations()}"


@cache
def _declarations() -> str:
    """A hash of the modules' text, since importing them would import Arrow."""
    text = b"".join(Path(__file__).with_name(name).read_bytes() for name in ("schemas.py", "metrics.py"))
    return hashlib.sha256(text).hexdigest()[:8]


def _is_stray(name: str) -> bool:
    """What file managers, fresh disks, S3 consoles and killed writers leave in a folder."""
    return not name or name.startswith(".") or name.endswith((PARTIAL, "_$folder$")) or name.lower() in _CLUTTER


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
        self.damaged: dict[str, Damaged] = {}
        """The tables' files that have been left out of answers."""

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
        """Raises FileNotFoundError if the store is there and the file is not, and Damaged if it is not whole."""
        data = self.read_range(path)
        check_content(path, data)
        return data

    def read_range(self, path: str, start: int | None = None, end: int | None = None) -> bytes:
        """Bytes as they are, unchecked."""
        target = self.locate(path)
        return self.patiently(f"read {path}", lambda: self.fs.cat_file(target, start=start, end=end))

    def open_commit(self, path: str, size: int) -> CheckedParquet:
        """One of a table's files. Opening and reading it raise FileNotFoundError or Damaged."""
        if size > ONE_REQUEST:
            return CheckedParquet(path, size, lambda start, end: self.read_range(path, start, end))
        data = self.read_range(path)
        return CheckedParquet(path, len(data), lambda start, end: data[start:end])

    @contextmanager
    def leaving_out_damage(self) -> Iterator[None]:
        """Go on without a table's file that turns out damaged, and say so once."""
        try:
            yield
        except Damaged as error:
            if self.damaged.setdefault(error.path, error) is error:
                log.warning("%s Until then its rows are left out.", error)

    def require_whole(self) -> None:
        """Raise Damaged if any answer so far has lacked a file's rows. Call it before acting on one."""
        for path, error in list(self.damaged.items()):
            if self.exists(path):
                raise error

    def set_aside(self, path: str) -> None:
        """Move a damaged file to where nothing reads it. Its work is then done again."""
        with suppress(FileNotFoundError):
            self.put(f"{SET_ASIDE}/{path}.{uuid.uuid4().hex[:8]}", self.read_range(path))
            self.delete(path)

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
        return self.size(path) is not None

    def size(self, path: str) -> int | None:
        """None if the file is not there."""
        target = self.locate(path)
        try:
            return self.patiently(
                f"look for {path}", lambda: Path(target).stat().st_size if self.is_local else self.fs.size(target)
            )
        except FileNotFoundError:
            return None

    def modified(self, path: str) -> datetime:
        target = self.locate(path)
        return self.patiently(f"look for {path}", lambda: self.fs.modified(target))

    def sizes(self, folder: str, *, recursive: bool = False) -> dict[str, int]:
        """The store's own finished files in a folder: each one's path and size, in order of name."""
        target = self.locate(folder)
        entries: list[dict[str, Any]] = []
        with suppress(FileNotFoundError):
            entries = self.patiently(f"list {folder}", lambda: self._list(target, recursive))
        found = {e["name"].removeprefix(f"{target}/"): e["size"] for e in entries if e["type"] == "file"}
        return {f"{folder}/{name}": found[name] for name in sorted(found) if not any(map(_is_stray, name.split("/")))}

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
            paths = self.fs.ls(self.root, detail=False)
        except FileNotFoundError:
            return set()
        # The key that an S3 console writes for an empty folder is listed as part of that folder.
        names = {path.rstrip("/").rpartition("/")[2] for path in paths if path != f"{self.root}/"}
        return {name for name in names if not _is_stray(name)}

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

    def _list(self, target: str, recursive: bool) -> list[dict[str, Any]]:
        entries = list(self.fs.find(target, detail=True).values()) if recursive else self.fs.ls(target, detail=True)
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
