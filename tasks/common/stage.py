"""How a function becomes a Prefect task."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

from prefect import Task, task
from prefect.cache_policies import NO_CACHE

P = ParamSpec("P")
R = TypeVar("R")


def stage(name: str) -> Callable[[Callable[P, R]], Task[P, R]]:
    """The store is the cache. Prefect's own would hash every argument and know nothing of content keys."""
    return task(name=name, cache_policy=NO_CACHE, persist_result=False)
