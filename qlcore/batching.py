"""Splitting work into batches that fit in memory."""

import gc
import logging
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import TypeVar

import torch

from qlcore.errors import ItemError

T = TypeVar("T")
R = TypeVar("R")

log = logging.getLogger(__name__)


def in_batches(
    items: Sequence[T],
    size: int | Callable[[T], int],
    work: Callable[[list[T]], Sequence[R]],
    group: Callable[[T], Hashable] = lambda _: None,
) -> Iterator[tuple[int, R | ItemError]]:
    """Each item's index and result. Only items of one `group` share a batch, whose `size` may depend on them.

    Out of memory halves the batch and goes on; an item that does not fit alone fails.
    """
    groups: dict[Hashable, list[int]] = defaultdict(list)
    for index, item in enumerate(items):
        groups[group(item)].append(index)
    for left in groups.values():
        most = size if isinstance(size, int) else size(items[left[0]])
        while left:
            batch = left[:most]
            results: Sequence[R | ItemError] | None = _unless_out_of_memory(work, [items[i] for i in batch])
            if results is None:
                gc.collect()
                torch.cuda.empty_cache()
                if len(batch) > 1:
                    most = len(batch) // 2
                    log.warning("Out of memory with a batch of %d; going on with %d.", len(batch), most)
                    continue
                results = [ItemError("Out of memory even in a batch of one. Lower canvas.size or use a larger device.")]
            yield from zip(batch, results, strict=True)
            del left[: len(batch)]


def fitting(free_bytes: int, bytes_each: float, most: int) -> int:
    """The largest power of two up to `most` that fits. Coarse steps keep the shape steady as free memory drifts."""
    return min(2 ** (max(int(free_bytes / bytes_each), 1).bit_length() - 1), most)


def _unless_out_of_memory(work: Callable[[list[T]], Sequence[R]], batch: list[T]) -> Sequence[R] | None:
    # A function of its own, so that the traceback and the tensors it holds are gone on return.
    try:
        return work(batch)
    except MemoryError:
        return None
    except RuntimeError as error:
        if "out of memory" in str(error) or "can't allocate memory" in str(error):
            return None
        raise
