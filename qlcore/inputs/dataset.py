"""What all pictures of a manifest share: their format, classes and folders."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import chain, count
from typing import Any, Literal

from pydantic import BaseModel

from qlcore.language.nouns import class_name

Format = Literal["yolo", "coco", "voc", "metadata", "table", "folder"]
Shape = Literal["box", "polygon", "mask", "oriented box"]


class Category(BaseModel, frozen=True):
    id: int | str | None = None
    """None where the format has only names."""
    name: str
    """Exactly as the data set spells it."""
    label: str
    """The name in layouts, instructions and results."""
    keypoints: bool = False
    record: dict[str, Any] | None = None
    """COCO's entry for it."""


class Dataset(BaseModel, frozen=True):
    """Its JSON is in `runs.dataset`, and with each picture's `annotations` it is all that an export needs."""

    format: Format
    source: str
    """What was given to `read_manifest`, without credentials."""
    root: str
    """The folder that paths in `annotations` and `details` start from, with its closing slash and no credentials."""
    classes: tuple[Category, ...] = ()
    shape: Shape = "box"
    splits: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    """Those besides the pictures and their label files."""
    details: dict[str, Any] = {}
    """What only this format has, such as the other keys of a `data.yaml`."""
    skipped: dict[str, int] = {}
    """How many files or labels were passed over, by what they are."""

    @property
    def notice(self) -> str | None:
        """A sentence for the run's summary."""
        counts = "; ".join(f"{what.rstrip('.')} ({many:,})" for what, many in self.skipped.items() if many)
        return f"Skipped in the input: {counts}." if counts else None


def labels_for(*groups: Iterable[str]) -> dict[str, str]:
    """A different label for each different name, although "glass" and "glasses" have one singular.

    Earlier groups choose first, and within one, a name that is already spelt as its label.
    """
    labels: dict[str, str] = {}
    taken: set[str] = set()
    for names in groups:
        plain = {name: _plain(name) for name in names}
        for name in sorted(plain, key=lambda name: (class_name(plain[name]) != plain[name], name != plain[name], name)):
            if name not in labels:
                numbered = (f"{plain[name]} {number}" for number in count(2))
                choices = chain([class_name(plain[name]), plain[name]], numbered)
                labels[name] = next(label for label in choices if label not in taken)
                taken.add(labels[name])
    return labels


def _plain(name: str) -> str:
    words = re.split(r"[\s_\x00-\x1f]+", unicodedata.normalize("NFC", name).lower())
    return " ".join(filter(None, words)) or "unnamed"
