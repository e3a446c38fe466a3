"""One picture of a manifest."""

import posixpath
from dataclasses import dataclass, field

from qlcore.inputs.dataset import Dataset
from qlcore.inputs.labels import Labels
from qlcore.inputs.urls import shown
from qlcore.language.captions import Caption


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    image: str
    """As the user wrote it, less any credentials: the name for tables and messages."""
    url: str = field(repr=False)
    """For `read_source` only, since it may hold credentials."""
    manifest: str = field(repr=False)
    """The table that lists it, or its folder with a closing slash."""
    caption: Caption | None = None
    caption_text: str | None = None
    caption_guessed: bool = False
    """The caption is from the file's name, or describes the picture freely, so it is a hint that may be wrong."""
    boxes: Labels | None = None
    """None: the picture is not labelled."""
    split: str | None = None
    """`train`, `val`, `test`, or the data set's own name for another."""
    meta: dict[str, str] = field(default_factory=dict, hash=False)
    """The manifest's other columns."""
    annotations: str | None = field(default=None, repr=False)
    """JSON: where the picture and its labels lie in the data set, and the labels' records as they were written."""
    dataset: Dataset | None = field(default=None, repr=False, compare=False)
    """The same object for all entries of a manifest."""

    @property
    def location(self) -> str:
        """Where the picture is, however the manifest named it, without credentials."""
        return shown(self.url) if "://" in self.url else posixpath.normpath(self.url)
