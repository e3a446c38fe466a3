"""Leases in the store, by which overlapping runs take turns at a picture and `ql prune` spares the files in use.

A holder writes one file that lists its keys, and then reads the others' files. Of two that want the same key, at
least one therefore sees the other and steps back. This asks nothing of the store but whole-file writes. Should a
lease ever be lost while its holder lives, work is done twice but stays right, as commits are keyed by content.
"""

import json
import logging
import os
import random
import socket
import threading
import time
import uuid
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import psutil

from storage.errors import StoreError
from storage.files import Files

LEASE_SECONDS = 60
"""How long a lease outlives a holder on another machine. A dead holder on this machine is noticed at once."""
NOTICE_SECONDS = 300
"""How often a wait is logged again."""

_WORK, _IN_USE, _PRUNING = "leases", "leases/in-use", "leases/pruning"

log = logging.getLogger(__name__)


class Lease(NamedTuple):
    run_id: str
    host: str
    pid: int
    keys: list[str] | None
    """None: not known yet."""
    expires: float


class Usage(NamedTuple):
    running: bool
    """Whether any run or worker is alive."""
    paths: set[str]


@contextmanager
def hold(store: Files, keys: Collection[str], run_id: str, seconds: float = LEASE_SECONDS) -> Iterator[None]:
    """Wait until nobody else holds any of the keys, and hold them all."""
    own, wanted = _Holder(store, _WORK, run_id, keys, seconds), set(keys)

    def rivals() -> list[Lease]:
        return [lease for lease in _living(store, _WORK, own.path) if not wanted.isdisjoint(lease.keys or ())]

    def take() -> list[Lease]:
        if not (found := rivals()):
            own.write()
            if found := rivals():
                store.delete(own.path)
        return found

    _wait(take, "run {run_id} on {host}, which is working on the same pictures", seconds)
    with own.renewed():
        yield


@contextmanager
def in_use(store: Files, name: str) -> Iterator[Callable[[Collection[str]], None]]:
    """Keep `ql prune` from deleting files. Enter it before looking at what the store holds.

    It gives a function that names the paths to be kept from then on. Until that is called, `ql prune` waits.
    """
    own = _Holder(store, _IN_USE, name, None)
    own.write()
    with own.renewed():
        _wait(lambda: _living(store, _PRUNING), "`ql prune` on {host}")
        yield own.change


@contextmanager
def pruning(store: Files) -> Iterator[Usage]:
    """Keep runs from starting. Gives what those under way are using."""
    own = _Holder(store, _PRUNING, "prune", ())
    users: list[Lease] = []

    def take() -> list[Lease]:
        own.write()
        users[:] = _living(store, _IN_USE)
        if planning := [lease for lease in users if lease.keys is None]:
            store.delete(own.path)
        return planning

    _wait(take, "a run on {host} to say which files it needs")
    with own.renewed():
        yield _usage(store, users)


def usage(store: Files) -> Usage:
    """What runs are using at this moment."""
    return _usage(store, _living(store, _IN_USE))


def _usage(store: Files, users: list[Lease]) -> Usage:
    return Usage(bool(users or _living(store, _WORK)), {path for lease in users for path in lease.keys or ()})


class _Holder:
    def __init__(
        self, store: Files, folder: str, run_id: str, keys: Collection[str] | None, seconds: float = LEASE_SECONDS
    ) -> None:
        self.path = f"{folder}/{uuid.uuid4().hex}.json"
        self._store, self._seconds, self._writing = store, seconds, threading.Lock()
        self._lease = Lease(run_id, socket.gethostname(), os.getpid(), None if keys is None else sorted(keys), 0)

    def write(self) -> None:
        with self._writing:
            lease = self._lease._replace(expires=time.time() + self._seconds)
            self._store.put(self.path, json.dumps(lease._asdict()).encode())

    def change(self, keys: Collection[str]) -> None:
        self._lease = self._lease._replace(keys=sorted(set(keys)))
        self.write()

    @contextmanager
    def renewed(self) -> Iterator[None]:
        released = threading.Event()

        def keep() -> None:
            while not released.wait(self._seconds / 4):
                # The work itself will meet the same error, and report it.
                with suppress(StoreError):
                    self.write()

        keeper = threading.Thread(target=keep, daemon=True)
        keeper.start()
        try:
            yield
        finally:
            released.set()
            keeper.join()
            # A lease that is left behind expires.
            with suppress(StoreError):
                self._store.delete(self.path)


def _wait(obstacles: Callable[[], list[Lease]], waiting_for: str, seconds: float = LEASE_SECONDS) -> None:
    next_notice: dict[str, float] = {}
    pause = 0.2
    while found := obstacles():
        rival = found[0]
        if time.monotonic() >= next_notice.get(rival.run_id, 0):
            next_notice[rival.run_id] = time.monotonic() + NOTICE_SECONDS
            who = waiting_for.format(run_id=rival.run_id, host=rival.host)
            log.info("Waiting for %s. If it has died, this ends in %d s.", who, seconds)
        time.sleep(pause * random.uniform(0.5, 1.5))
        pause = min(2 * pause, 3)


def _living(store: Files, folder: str, own: str = "") -> list[Lease]:
    """The others' leases. Dead ones are cleared away, and a file that is no lease is passed over."""
    found = []
    for path in store.sizes(folder).keys() - {own}:
        with suppress(FileNotFoundError, ValueError, LookupError, TypeError):
            fields = json.loads(store.get(path))
            if _is_alive(lease := Lease(*(fields[name] for name in Lease._fields))):
                found.append(lease)
            else:
                # Whoever may only read the store still learns who is alive.
                with suppress(StoreError):
                    store.delete(path)
    return found


def _is_alive(lease: Lease) -> bool:
    if lease.expires < time.time():
        return False
    try:
        return lease.host != socket.gethostname() or psutil.Process(lease.pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
