"""Leases in the store, so that overlapping runs take turns at a picture and do each thing once.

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
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psutil

from storage.errors import StoreError
from storage.store import Store

LEASE_SECONDS = 60
"""How long a lease outlives a holder on another machine. A dead holder on this machine is noticed at once."""
NOTICE_SECONDS = 300
"""How often a wait is logged again."""

log = logging.getLogger(__name__)


@contextmanager
def hold(store: Store, keys: Collection[str], run_id: str, seconds: float = LEASE_SECONDS) -> Iterator[None]:
    """Wait until nobody else holds any of the keys, and hold them all."""
    path = f"leases/{uuid.uuid4().hex}.json"
    lease = {"run_id": run_id, "host": socket.gethostname(), "pid": os.getpid(), "keys": sorted(keys)}
    released = threading.Event()

    def renew() -> None:
        store.put(path, json.dumps(lease | {"expires": time.time() + seconds}).encode())

    def keep() -> None:
        while not released.wait(seconds / 4):
            # The work itself will meet the same error, and report it.
            with suppress(StoreError):
                renew()

    next_notice: dict[str, float] = {}
    pause = 0.2
    while True:
        if not (rival := _rival(store, keys, path)):
            renew()
            if not (rival := _rival(store, keys, path)):
                break
            store.delete(path)
        if time.monotonic() >= next_notice.get(rival["run_id"], 0):
            next_notice[rival["run_id"]] = time.monotonic() + NOTICE_SECONDS
            log.info(
                "Waiting for run %s on %s, which is working on the same pictures. If it has died, this ends in %d s.",
                *(rival["run_id"], rival["host"], seconds),
            )
        time.sleep(pause * random.uniform(0.5, 1.5))
        pause = min(2 * pause, 3)

    keeper = threading.Thread(target=keep, daemon=True)
    keeper.start()
    try:
        yield
    finally:
        released.set()
        keeper.join()
        store.delete(path)


def _rival(store: Store, keys: Collection[str], own: str) -> dict[str, Any] | None:
    """Another's living lease on one of the keys. Dead leases are cleared away."""
    for path in store.sizes("leases").keys() - {own}:
        with suppress(FileNotFoundError):
            lease = json.loads(store.get(path))
            if not _is_alive(lease):
                store.delete(path)
            elif not set(keys).isdisjoint(lease["keys"]):
                return lease
    return None


def _is_alive(lease: dict[str, Any]) -> bool:
    if lease["expires"] < time.time():
        return False
    try:
        return lease["host"] != socket.gethostname() or psutil.Process(lease["pid"]).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
