"""What the reader of any format gives: pictures with their labels, and what an export needs to write them back."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from qlcore.inputs.dataset import Category, Format, Shape
from qlcore.inputs.labels import Labels
from qlcore.language.captions import Caption

NO_SIZE = "labels of no size"


@dataclass(slots=True)
class Listed:
    url: str
    labels: Labels | None = None
    records: list[str] = field(default_factory=list)
    """JSON: each of the labels' objects, as its file has it."""
    file: str | None = None
    """The URL of its label file."""
    split: str | None = None
    details: dict[str, Any] = field(default_factory=dict)
    """What else its format records of a picture."""
    name: str | None = None
    """As the data set writes it. None: its path in the folder that was given."""
    caption: str | None = None
    reading: Caption | None = None
    """The caption, if the reader has parsed it already."""
    meta: dict[str, str] = field(default_factory=dict)
    where: str | None = None
    """Its row in a table."""

    @property
    def known(self) -> frozenset[str]:
        return frozenset(one.label for one in self.labels.objects) if self.labels else frozenset()


@dataclass(kw_only=True)
class Listing:
    format: Format
    root: str
    pictures: list[Listed]
    classes: tuple[Category, ...] = ()
    shape: Shape = "box"
    details: dict[str, Any] = field(default_factory=dict)
    files: list[str] = field(default_factory=list)
    """The URLs of the data set's files besides its pictures and their label files."""
    skipped: Counter[str] = field(default_factory=Counter)
