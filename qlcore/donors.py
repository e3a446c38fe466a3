"""Which labelled pictures may give objects to which edits."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, count, islice

from qlcore.bank import BankPicture, may_give, object_keys
from qlcore.edits import Edit
from qlcore.errors import Refused
from qlcore.inputs import Entry, Labels, read_manifest
from qlcore.inputs.urls import shown
from qlcore.language.captions import Caption
from qlcore.picture_files import PictureFile, PictureFiles

PICTURES_A_CLASS = 48
"""The most pictures that an edit chooses among for one class."""
TRAINING = (None, "train")
"""Every other split is held out."""


def classes_drawn(edit: Edit, caption: Caption | None, labels: Labels | None) -> list[str]:
    """The classes of which an instruction may make new objects."""
    classes: set[str] = set()
    for step in edit.steps:
        if step.into:
            classes.add(step.into)
        elif step.operation in ("add", "set") and step.subject:
            classes.add(step.subject)
        elif step.operation in ("add", "set"):
            given = {one.label for one in labels.objects} if labels else set()
            named = {label for label, _ in caption.groups} if caption else set()
            classes |= (named & given) or (named | given)
    return sorted(classes)


def read_objects(url: str) -> list[Entry]:
    """The labelled pictures of `--objects`. Raises Refused."""
    if labelled := [entry for entry in read_manifest(url) if entry.boxes and entry.boxes.objects]:
        return labelled
    raise Refused(f"{shown(url)} has no labelled object to copy. Name a data set, or a table with a `boxes` column.")


class DonorPictures:
    """The pictures of a data set that have a whole object of a class. It reads only as many as are asked for.

    A manifest's own pictures give only within their split. Those that the user supplies for the purpose give to every
    split, and their held-out ones to none. Nor do copies of the held-out pictures of the manifest `beside` them.
    """

    def __init__(
        self,
        entries: Sequence[Entry],
        files: PictureFiles,
        *,
        supplied: bool,
        salt: object = None,
        beside: Sequence[Entry] = (),
    ) -> None:
        self.supplied = supplied
        self._entries, self._files, self._salt, self._beside = entries, files, salt, beside
        self._found: dict[tuple[str | None, str], tuple[list[BankPicture], Iterator[BankPicture]]] = {}
        self._keys: dict[int, set[str]] = {}

    def choice(self, split: str | None, label: str) -> list[BankPicture]:
        """What a new edit chooses among. A picture keeps its rank whatever else is in the data set."""
        return list(islice(self._ranked(split, label), PICTURES_A_CLASS))

    def hold(self, split: str | None, labels: Iterable[str], donors: Collection[str]) -> bool:
        """Whether all of these objects may still be given, among the choice or beyond it."""
        missing, labels = set(donors), list(labels)
        chosen = (picture for label in labels for picture in self.choice(split, label))
        for picture in chain(chosen, *(self._ranked(split, label) for label in labels)):
            if not missing:
                break
            missing -= self._keys_of(picture)
        return not missing

    def _ranked(self, split: str | None, label: str) -> Iterator[BankPicture]:
        key = self._pool(split), label
        if key not in self._found:
            self._found[key] = [], self._read(*key)
        found, rest = self._found[key]
        for position in count():
            if position == len(found):
                found += islice(rest, 1)
            if position == len(found):
                return
            yield found[position]

    def _read(self, pool: str | None, label: str) -> Iterator[BankPicture]:
        def rank(entry: Entry) -> bytes:
            return hashlib.sha256(f"{self._salt} {entry.image}".encode(errors="replace")).digest()

        ranked = sorted(self._by_class[pool, label], key=rank)
        for start in range(0, len(ranked), PICTURES_A_CLASS):
            entries = ranked[start : start + PICTURES_A_CLASS]
            for entry, file in self._readable(entries):
                assert entry.boxes
                picture = BankPicture(file.key, file.size, entry.boxes)
                if may_give(picture, label) and (pool not in TRAINING or file.key not in self._held_out):
                    yield picture

    def _pool(self, split: str | None) -> str | None:
        return None if self.supplied else split

    def _keys_of(self, picture: BankPicture) -> set[str]:
        if id(picture) not in self._keys:
            self._keys[id(picture)] = set(object_keys(picture))
        return self._keys[id(picture)]

    @cached_property
    def _by_class(self) -> defaultdict[tuple[str | None, str], list[Entry]]:
        entries = defaultdict(list)
        for entry in self._entries:
            if entry.boxes and (entry.split in TRAINING or not self.supplied):
                for label in {one.label for one in entry.boxes.objects}:
                    entries[self._pool(entry.split), label].append(entry)
        return entries

    @cached_property
    def _held_out(self) -> set[str]:
        """By content, since data sets often have one picture in two splits."""
        entries = [entry for entry in (*self._entries, *self._beside) if entry.split not in TRAINING]
        return {file.key for _, file in self._readable(entries)}

    def _readable(self, entries: Sequence[Entry]) -> list[tuple[Entry, PictureFile]]:
        self._files.inspect({entry.url: entry.image for entry in entries})
        return [(entry, file) for entry in entries if isinstance(file := self._files.by_url[entry.url], PictureFile)]
