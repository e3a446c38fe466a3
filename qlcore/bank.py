"""The object bank: labelled objects of other pictures, which an edit may copy."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial

from PIL import Image

from qlcore.boxes import area
from qlcore.errors import ItemError
from qlcore.inputs import Labels
from qlcore.layout import Instance
from qlcore.occlusion import cut_by_frame, is_whole

LEAST_PIXELS = 24 * 24
"""Of a donor's box. Less is a smudge at any size."""


@dataclass(frozen=True, slots=True)
class BankPicture:
    image_key: str
    size: tuple[int, int]
    labels: Labels


@dataclass(frozen=True)
class Donor:
    """A whole object that can be copied."""

    key: str | None
    """None for an object of the picture that is being edited."""
    instance: Instance
    size: tuple[int, int]
    """Of its picture."""
    load: Callable[[], Image.Image] = field(compare=False, repr=False)


def object_keys(picture: BankPicture) -> list[str]:
    """A key for each labelled object: its picture's, a colon, and a hash of that object's label alone."""
    return [
        f"{picture.image_key}:{hashlib.sha256(repr(one).encode()).hexdigest()[:16]}" for one in picture.labels.objects
    ]


def may_give(picture: BankPicture, label: str) -> bool:
    """Whether the picture has an object of the class that is large enough and clear of the frame."""
    if not any(one.label == label for one in picture.labels.objects):
        return False
    return any(one.label == label and _large_and_inside(one, picture.size) for one in _instances(picture, masks=False))


class ObjectBank:
    def __init__(self, pictures: Sequence[BankPicture], load: Callable[[str], Image.Image]) -> None:
        self._pictures, self._load = pictures, load
        self.donors = cache(self._donors)

    def _donors(self, label: str) -> list[Donor]:
        donors = []
        for picture in self._pictures:
            if not any(one.label == label for one in picture.labels.objects):
                continue
            keys, everyone = object_keys(picture), _instances(picture)
            donors += [
                Donor(keys[position], one, picture.size, partial(self._load, picture.image_key))
                for position, one in enumerate(everyone)
                if one.label == label and _large_and_inside(one, picture.size) and is_whole(one, everyone)
            ]
        return donors


def _instances(picture: BankPicture, masks: bool = True) -> tuple[Instance, ...]:
    """Labels that do not fit their picture give nothing. If it is edited, its own rows say why."""
    with suppress(ItemError):
        return picture.labels.instances(picture.size, masks=masks)
    return ()


def _large_and_inside(one: Instance, size: tuple[int, int]) -> bool:
    return not one.crowd and not cut_by_frame(one.box) and area(one.box) * size[0] * size[1] >= LEAST_PIXELS
