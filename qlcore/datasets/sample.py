"""What a data set is asked to hold, and one picture of it."""

from dataclasses import dataclass

from qlcore.layout import Instance

COUNTS = range(1, 11)


@dataclass(frozen=True, slots=True, kw_only=True)
class DatasetSpec:
    per_count: int
    seed: int
    classes: tuple[str, ...] = ()
    """Empty: all that the source has."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Sample:
    data: bytes
    suffix: str
    objects: tuple[Instance, ...]
    """The counted objects, all of one class."""
    others: tuple[Instance, ...] = ()
    labelled: bool = False
    """The boxes were labelled by people and go into the manifest. Otherwise a run detects its own."""
    new_classes: tuple[str, ...]
    """What the objects can be turned into."""
    new_places: tuple[str, ...]
    source: str
    licence: str


def without(names: tuple[str, ...], name: str) -> tuple[str, ...]:
    return tuple(other for other in names if other != name)
