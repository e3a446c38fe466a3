"""Keeping an error in one item of a batch from failing the others."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from qlcore.errors import InputError, ItemError, Refused, explain

T = TypeVar("T")
R = TypeVar("R")

log = logging.getLogger(__name__)


def isolated(
    work: Callable[[list[T]], Iterable[tuple[int, R | ItemError]]],
    items: Sequence[T],
    fatal: tuple[type[Exception], ...] = (),
) -> Iterator[tuple[int, R | ItemError]]:
    """Each item's index and result, from `work` that yields the same for a batch.

    When a batch raises, its unanswered items are tried again in halves, until the error belongs to one item.
    Refused and the `fatal` errors concern every item, and are let through.
    """
    spreading: tuple[type[Exception], ...] = (Refused, *fatal)
    batches = [list(range(len(items)))] if items else []
    while batches:
        left = dict(enumerate(batches.pop()))
        try:
            for position, result in work([items[index] for index in left.values()]):
                yield left.pop(position), result
            if left:
                raise RuntimeError("The batch ended without this item's result.")
        except spreading:
            raise
        except Exception as error:
            rest = list(left.values())
            if len(rest) == 1:
                if not isinstance(error, InputError):
                    log.error("An item failed with an unexpected error.", exc_info=True)
                # A new error, since the traceback would keep the batch's pictures alive.
                yield rest[0], ItemError(explain(error))
            elif rest:
                batches += [rest[len(rest) // 2 :], rest[: len(rest) // 2]]


def isolated_list(work: Callable[[list[T]], Sequence[R | ItemError]], items: Sequence[T]) -> list[R | ItemError]:
    """`isolated`, for work that returns its results together and in order."""
    results = dict(isolated(lambda batch: enumerate(work(batch)), items))
    return [results[index] for index in range(len(items))]


def attempt(work: Callable[[], R], fatal: tuple[type[Exception], ...] = ()) -> R | ItemError:
    """`isolated`, for one item."""

    def batch(_: list[None]) -> list[tuple[int, R | ItemError]]:
        return [(0, work())]

    return dict(isolated(batch, [None], fatal))[0]
