"""Encoding, uploading and committing results in threads, so that the models do not wait for them."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self

from qlcore.threads import THREADS
from storage.schemas import Table
from storage.store import Row, Store

COMMIT_SECONDS = 3
"""The longest that finished work waits for its commit."""


class Committer:
    """Saves results as they come, and commits their rows every few seconds and on leaving, even by an exception."""

    def __init__(self, store: Store, table: Table) -> None:
        self.rows: list[Row] = []
        """What has been committed."""
        self.threads = ThreadPoolExecutor(THREADS + 1)
        self._store, self._table = store, table
        self._waiting: list[tuple[Future[Row | None], float]] = []
        self._lock = threading.Lock()
        self._leaving = threading.Event()

    def __enter__(self) -> Self:
        self._ticker = self.threads.submit(self._tick)
        return self

    def __exit__(self, *_: object) -> None:
        self._leaving.set()
        with self.threads:
            self._ticker.result()
            self._commit()

    def add(self, save: Callable[[], Row | None], seconds: float) -> None:
        """`save` writes a result's files and returns its row, if any. `seconds` have passed since the one before."""
        if self._ticker.done():
            self._ticker.result()
        with self._lock:
            self._waiting.append((self.threads.submit(save), seconds))

    def _tick(self) -> None:
        while not self._leaving.wait(COMMIT_SECONDS):
            self._commit()

    def _commit(self) -> None:
        with self._lock:
            due, self._waiting = self._waiting, []
        # A batch's results arrive together, so they share the time that the first one was waited for.
        spent = sum(seconds for _, seconds in due)
        rows = [row | {"seconds": spent / len(due)} for saved, _ in due if (row := saved.result())]
        self._store.commit(self._table, rows)
        self.rows += rows
