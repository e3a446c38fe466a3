"""How many decoded pictures are held at a time."""

import threading
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from cachetools import LRUCache, cached
from PIL import Image

from qlcore.pack import Pack

EDITS_AT_ONCE = 256
"""A method may hold all of its requests' pictures until their last round of repair."""
INPUT_PIXELS = 50_000_000
"""Of the backgrounds and the bank's pictures that stay decoded."""

T = TypeVar("T")


def pixels_at_once(pack: Pack) -> int:
    """A UNet needs full batches: 32 photographs of 12 megapixels, which take 1.6 GB. Without one, 4 are enough."""
    return 400_000_000 if pack.draws else 50_000_000


def with_recent_pictures(load: Callable[[str], Image.Image]) -> Callable[[str], Image.Image]:
    """`load`, keeping the pictures that it gave last. Threads may share it."""
    recent: LRUCache[object, Image.Image] = LRUCache(INPUT_PIXELS, lambda picture: picture.width * picture.height)
    return cached(recent, lock=threading.Lock())(load)


def portions(things: Iterable[T], most: int, pixels: Callable[[T], int], most_pixels: int) -> Iterator[list[T]]:
    """The things in order, in lists of at most `most` that stay within `most_pixels`, or else hold one thing."""
    portion: list[T] = []
    held = 0
    for thing in things:
        if portion and (len(portion) == most or held + pixels(thing) > most_pixels):
            yield portion
            portion, held = [], 0
        portion.append(thing)
        held += pixels(thing)
    if portion:
        yield portion
