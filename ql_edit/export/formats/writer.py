"""What the writers of all formats share."""

import posixpath
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar

from ql_edit.export.classes import Classes
from ql_edit.export.output import Output
from ql_edit.export.samples import Labelled, Sample
from qlcore.inputs import Dataset
from qlcore.inputs.dataset import Shape


@dataclass(frozen=True)
class Place:
    """Where a picture and its labels go in the export."""

    path: str
    file: str
    split: str | None


@dataclass
class Writer(ABC):
    name: ClassVar[str]
    usual: ClassVar[tuple[str, str]]
    """The paths of a picture and its label file where the source's folders are not kept."""
    file_each: ClassVar[bool]
    """Each picture has its own label file."""

    output: Output
    dataset: Dataset
    classes: Classes
    mirrored: bool
    """The export has the source's format and folders."""
    original: Callable[[str], bytes | None]
    """The source's file at a path, if the export is mirrored and is to hold the originals."""
    dropped: Counter[str] = field(default_factory=Counter)
    """Labels that the format cannot hold, by what they are."""

    @property
    def shape(self) -> Shape:
        return self.dataset.shape

    def place(self, stem: str, suffix: str, split: str | None, source: dict[str, Any]) -> Place:
        """Beside its source, or in the usual place."""
        if not self.mirrored:
            path, file = (path.format(stem=stem, split=split) for path in self.usual)
            return Place(path + suffix, file, split)
        file = (
            renamed(source["file"], stem + posixpath.splitext(source["file"])[1]) if self.file_each else source["file"]
        )
        return Place(renamed(source["path"], stem + suffix), file, split)

    def suffix(self, source: dict[str, Any]) -> str:
        return ".png"

    def record_of(self, sample: Sample, one: Labelled) -> Any:
        """The object's record in the source, if that is in this format."""
        return one.record if sample.source.get("format") == self.name else None

    def countable(self, sample: Sample) -> list[Labelled]:
        self.dropped["crowd regions"] += sum(one.crowd for one in sample.objects)
        return [one for one in sample.objects if not one.crowd]

    @abstractmethod
    def add(self, place: Place, sample: Sample) -> None: ...

    def keep(self, place: Place, source: dict[str, Any]) -> None:  # noqa: B027
        """Hears of a picture that is copied with its label file."""

    @abstractmethod
    def finish(self) -> list[str]:
        """Writes the files that all pictures share, and returns what the user should know."""


def renamed(path: str, name: str) -> str:
    return re.sub(r"[^/\\]*$", lambda _: name, path, count=1)


def pixel_box(one: Labelled, size: tuple[int, int]) -> list[float]:
    """As [x, y, width, height]."""
    (x0, y0, x1, y1), (width, height) = one.box, size
    return [round(pixels, 2) for pixels in (x0 * width, y0 * height, (x1 - x0) * width, (y1 - y0) * height)]
