"""What each detector has already found, by the picture's pixels.

A source is asked about for its layout and for each of its edits, and a result by the check and then by the judge.
"""

from __future__ import annotations

import hashlib
from collections.abc import Hashable
from typing import TYPE_CHECKING, NamedTuple

from cachetools import LRUCache
from PIL import Image

from qlcore.layout import Instance

if TYPE_CHECKING:
    from qlcore.models import Models

MOST_BYTES = 2**26
OBJECT_BYTES = 500
"""Roughly what an object takes without its mask."""


class Answer(NamedTuple):
    floor: float
    objects: list[Instance]
    """All that score above the floor."""


class Seen:
    """The latest answers of the detectors of one `Models`."""

    def __init__(self) -> None:
        self._answers: LRUCache[Hashable, Answer] = LRUCache(MOST_BYTES, _bytes)

    def recall(self, key: Hashable, floor: float) -> list[Instance] | None:
        answer = self._answers.get(key)
        return answer.objects if answer and answer.floor <= floor else None

    def keep(self, key: Hashable, answer: Answer) -> None:
        if _bytes(answer) <= self._answers.maxsize:
            self._answers[key] = answer

    def forget(self) -> None:
        self._answers.clear()


def load_seen(models: Models) -> Seen:
    return Seen()


def pixel_key(picture: Image.Image) -> Hashable:
    return picture.mode, picture.size, hashlib.sha256(picture.tobytes()).digest()


def _bytes(answer: Answer) -> int:
    masks = sum(one.mask.nbytes for one in answer.objects if one.mask is not None)
    return OBJECT_BYTES * (1 + len(answer.objects)) + masks
