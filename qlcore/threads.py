"""Work on pictures and files in threads, so that the models do not wait for it."""

import os
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

THREADS = min(max(os.cpu_count() or 1, 4), 8)
"""Enough to hide a bucket's delay, and few enough that each can hold a large photograph."""

T = TypeVar("T")
R = TypeVar("R")


def share_cores() -> None:
    """Make this process a fair user of its cores. It has no effect once torch has been imported.

    OpenMP's threads spin for milliseconds while they wait for each other. When another process has taken the core of
    the one that they wait for, both processes slow down tenfold.
    """
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "2000")
        os.environ.setdefault("KMP_BLOCKTIME", "0")
    # Huge pages spare a detector the page faults that are a tenth of its time.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")


def in_threads(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(work, items))


def one_ahead(work: Callable[[T], R], items: Iterable[T]) -> Generator[R, None, None]:
    """`map`, with the next result being made while the caller uses this one."""
    with ThreadPoolExecutor(1) as pool:
        waiting = None
        for item in items:
            ready, waiting = waiting, pool.submit(work, item)
            if ready:
                yield ready.result()
        if waiting:
            yield waiting.result()
