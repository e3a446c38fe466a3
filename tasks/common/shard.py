"""A shard: some pictures and all that is asked of them. It travels through the store, so a worker needs no inputs."""

from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import distributions
from typing import Self

from pydantic import BaseModel

from qlcore.bank import BankPicture
from qlcore.edits import Edit
from qlcore.pack import Pack
from qlcore.settings import Settings
from qlcore.stages import Known
from storage.store import Store


@dataclass(frozen=True, kw_only=True)
class Setup:
    pack: Pack
    settings: Settings
    methods: list[str]
    fingerprints: dict[str, str]
    """Of each role's weights, as they were when the keys were made."""
    release: str | None
    """The version of this package that made the keys. None where it runs without being installed."""
    made_by: str | None = None
    """The maker of pictures that are only to be scored."""

    @cached_property
    def self_judged(self) -> bool:
        return self.pack.self_judged and self.made_by is None


@dataclass(frozen=True, slots=True, kw_only=True)
class Asked:
    """The columns of one row of `results` that say what was asked."""

    row_id: int
    image: str
    location: str
    input_key: str | None
    split: str | None
    meta: dict[str, str]
    annotations: str | None
    caption: str | None
    instruction: str
    reading: str | None
    kind: str | None
    method: str
    seed: int
    variant: str
    label: str


@dataclass(frozen=True, slots=True)
class Source:
    """A picture of the user's, of which the store keeps an upright copy."""

    image_key: str

    @property
    def path(self) -> str:
        return f"sources/{self.image_key}.png"


@dataclass(frozen=True, slots=True, kw_only=True)
class Item:
    """One edit. Several rows may ask for it: in other words, or of a copy of the same file."""

    request_key: str
    rows: list[Asked]
    edit: Edit
    place: str | None
    method: str
    seed: int
    """The rows' seed, or another where the edit that it gave was rejected."""
    adapter_key: str | None = None
    background: Source | None = None
    split: str | None = None
    classes: tuple[str, ...] = ()
    """Of which it may copy objects from the bank of its split."""
    edit_key: str | None = None
    """Of the stored edit that the plan found for it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Picture:
    layout_key: str
    image_key: str
    size: tuple[int, int]
    known: Known
    items: list[Item]

    @property
    def pixels(self) -> int:
        return self.size[0] * self.size[1]

    @property
    def source(self) -> str:
        return Source(self.image_key).path

    @property
    def columns(self) -> dict[str, str | int]:
        """What each table records of the source."""
        keys = {"layout_key": self.layout_key, "image_key": self.image_key}
        return {**keys, "source": self.source, "width": self.size[0], "height": self.size[1]}


@dataclass(frozen=True, slots=True)
class Bank:
    """The pictures that may give objects of one class to the edits of one split."""

    split: str | None
    label: str
    pictures: list[BankPicture]


class Shard(BaseModel):
    """Its file is in the store for as long as its rows have no outcome."""

    run_id: str
    number: int
    setup: Setup
    pictures: list[Picture]
    banks: list[Bank] = []

    @property
    def path(self) -> str:
        return f"shards/{self.run_id}-{self.number:05}.json"

    @property
    def rows(self) -> int:
        return sum(len(item.rows) for picture in self.pictures for item in picture.items)

    @property
    def sources(self) -> set[Source]:
        """Its pictures, their backgrounds, and the bank's pictures."""
        keys = [one.image_key for one in self.pictures] + [one.image_key for b in self.banks for one in b.pictures]
        backgrounds = {item.background for picture in self.pictures for item in picture.items if item.background}
        return {*map(Source, keys), *backgrounds}

    def bank_pictures(self, item: Item) -> list[BankPicture]:
        own = (bank for bank in self.banks if bank.split == item.split and bank.label in item.classes)
        return list(dict.fromkeys(picture for bank in own for picture in bank.pictures))

    def save(self, store: Store) -> None:
        store.put(self.path, self.model_dump_json().encode())

    @classmethod
    def load(cls, store: Store, path: str) -> Self | None:
        try:
            return cls.model_validate_json(store.get(path))
        except FileNotFoundError:
            return None


def output_path(edit_key: str) -> str:
    return f"edits/{edit_key[:2]}/{edit_key}.png"


def adapter_path(adapter_key: str) -> str:
    return f"adapters/{adapter_key}.safetensors"


@cache
def release() -> str | None:
    return next((package.version for package in distributions(name="ql-edit")), None)
