"""A shard: some pictures and all that is asked of them. It travels through the store, so a worker needs no inputs."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.metadata import distributions
from typing import Self, TypeVar

from pydantic import BaseModel

from qlcore.edits import Edit
from qlcore.inputs import Labels
from qlcore.language.captions import Caption
from qlcore.pack import Pack
from qlcore.settings import Settings
from storage.store import Store

PIXELS_AT_ONCE = 400_000_000
"""Bounds the pictures that are held decoded: 32 photographs of 12 megapixels, which take 1.6 GB."""

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Setup:
    pack: Pack
    settings: Settings
    fingerprints: dict[str, str]
    """Of each role's weights, as they were when the keys were made."""
    release: str | None
    """The version of this package that made the keys. None where it runs without being installed."""
    made_by: str | None = None
    """The maker of pictures that are only to be scored."""


@dataclass(frozen=True, slots=True)
class Known:
    """What the manifest says of a picture."""

    caption: Caption | None
    caption_guessed: bool
    boxes: Labels | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Item:
    """One row of `results`. Several may ask for the same edit in other words, or of a copy of the same file."""

    row_id: int
    image: str
    caption: str | None
    instruction: str
    edit: Edit
    place: str | None
    method: str
    seed: int
    variant: str
    label: str
    adapter_key: str | None = None
    edit_key: str = ""
    """Empty where a file could not be read."""
    score_key: str = ""

    @property
    def output(self) -> str:
        return f"edits/{self.edit_key[:2]}/{self.edit_key}.png"


@dataclass(frozen=True, slots=True, kw_only=True)
class Picture:
    layout_key: str
    image_key: str
    size: tuple[int, int]
    known: Known
    items: list[Item]

    @property
    def name(self) -> str:
        return self.items[0].image

    @property
    def pixels(self) -> int:
        return self.size[0] * self.size[1]

    @property
    def source(self) -> str:
        return f"sources/{self.image_key}.png"

    @property
    def columns(self) -> dict[str, str | int]:
        """What each table records of the source."""
        keys = {"layout_key": self.layout_key, "image_key": self.image_key}
        return {**keys, "source": self.source, "width": self.size[0], "height": self.size[1]}


class Shard(BaseModel):
    """Its file is in the store for as long as its rows have no outcome."""

    run_id: str
    number: int
    setup: Setup
    pictures: list[Picture]

    @property
    def path(self) -> str:
        return f"shards/{self.run_id}-{self.number:05}.json"

    def save(self, store: Store) -> None:
        store.put(self.path, self.model_dump_json().encode())

    @classmethod
    def load(cls, store: Store, path: str) -> Self | None:
        try:
            return cls.model_validate_json(store.get(path))
        except FileNotFoundError:
            return None


@cache
def release() -> str | None:
    return next((package.version for package in distributions(name="ql-edit")), None)


def portions(things: Iterable[T], most: int, pixels: Callable[[T], int]) -> Iterator[list[T]]:
    """The things in order, in lists of at most `most` that stay within PIXELS_AT_ONCE."""
    portion: list[T] = []
    held = 0
    for thing in things:
        if portion and (len(portion) == most or held + pixels(thing) > PIXELS_AT_ONCE):
            yield portion
            portion, held = [], 0
        portion.append(thing)
        held += pixels(thing)
    if portion:
        yield portion
