"""A store's pictures as the page shows them, and why one cannot be shown."""

import base64
import io
import math
import os
import sys
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from PIL import Image
from rich.progress import track

from storage.errors import Damaged
from storage.store import Store

CARD_SIDE = 512
SIDES = (128, 1024)
PIXELS = 320_000_000
"""Shared among a report's thumbnails, which keeps a page of 10,000 photographs under 100 MB."""
LACKS = {
    "missing": "Missing from the store. The next run makes it again.",
    "damaged": "Damaged in the store. `ql verify --repair` lets the next run make it again.",
    "pruned": "Freed by `ql prune`.",
}


class Picture(NamedTuple):
    data: bytes
    media_type: str


def read_picture(store: Store, path: str, side: int | None = None) -> Picture | None:
    """The file itself, or a thumbnail with at most this side. None: it is gone or damaged."""
    try:
        data = store.get(path)
    except (FileNotFoundError, Damaged):
        return None
    try:
        picture = Image.open(io.BytesIO(data), formats=["PNG"])
        return _thumbnail(picture, side) if side else Picture(data, "image/png")
    except (OSError, SyntaxError, Image.DecompressionBombError):
        return None


def absences(store: Store, paths: Collection[str]) -> dict[str, str]:
    """What to show in the place of each of these pictures, which could not be read."""
    lacking = store.lacking(paths)
    return {path: LACKS[lacking.get(path, "damaged")] for path in paths}


def embedded(store: Store, paths: Collection[str]) -> dict[str, str]:
    """A thumbnail of each picture that can be read, as a data URL. The more there are, the smaller they are."""
    side = min(max(math.isqrt(PIXELS // max(len(paths), 1)), SIDES[0]), SIDES[1])

    def as_url(path: str) -> str | None:
        small = read_picture(store, path, side)
        return f"data:{small.media_type};base64,{base64.b64encode(small.data).decode()}" if small else None

    with ThreadPoolExecutor(max(store.readers, min(os.cpu_count() or 1, 8))) as pool:
        urls = track(pool.map(as_url, paths), "Thumbnails", len(paths), transient=True, disable=not sys.stdout.isatty())
        return {path: url for path, url in zip(paths, urls, strict=True) if url}


def _thumbnail(picture: Image.Image, side: int) -> Picture:
    picture.thumbnail((side, side), Image.Resampling.HAMMING, reducing_gap=1)
    # JPEG is written in a quarter of WebP's time, but has no transparency.
    form = "webp" if picture.has_transparency_data else "jpeg"
    large, small = side >= CARD_SIDE, io.BytesIO()
    picture.save(small, form, quality=85 if large else 70, subsampling=0 if large else 2, optimize=True, method=1)
    return Picture(small.getvalue(), f"image/{form}")
