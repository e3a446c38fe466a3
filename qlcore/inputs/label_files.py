"""A picture's labels from the label file that its row names."""

from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache
from typing import Any

from qlcore.errors import Refused
from qlcore.inputs import coco, voc, yolo
from qlcore.inputs.dataset import Category, Shape
from qlcore.inputs.listed import Listed, Listing
from qlcore.inputs.tables import about
from qlcore.inputs.urls import comparable, file_name, folder_of, shown, suffix
from qlcore.language.nouns import class_name

SUFFIXES = (".json", ".txt", ".xml")


class LabelFiles:
    """Reads what many rows share, a COCO file or a list of class names, once."""

    def __init__(self) -> None:
        self._by_name = cache(self._read_coco)
        self._reader = cache(yolo.label_reader)
        self._readers: dict[str, yolo.LabelReader] = {}
        self._coco: list[tuple[coco.Coco, tuple[Category, ...]]] = []
        self._voc: list[Listed] = []
        self._written: dict[str, str] = {}
        self._skipped: Counter[str] = Counter()

    def read(self, url: str, picture_url: str) -> Listed:
        if suffix(url) == ".txt":
            return Listed(picture_url, *self._yolo(url).read(url), url, details={"format": "yolo"})
        if suffix(url) == ".xml":
            labels, records, rest = voc.read_file(url, self._skipped)
            details = {"format": "voc", "image": rest["image"]}
            self._voc.append(Listed(picture_url, labels, records, url, details=details))
            return self._voc[-1]
        name = comparable(file_name(picture_url))
        listed = self._by_name(url).get(name, [])
        if len(listed) > 1:
            listed = [item for item in listed if comparable(picture_url).endswith("/" + comparable(item.url))] or listed
        if len(listed) != 1:
            raise Refused(f"{shown(url)} lists {len(listed)} pictures named {name!r}. It must list exactly one.")
        if listed[0].labels and listed[0].labels.fault:
            raise Refused(listed[0].labels.fault)
        return replace(listed[0], url=picture_url, details={"format": "coco", **listed[0].details})

    def note(self, name: str) -> str:
        """The label of a class that a cell names."""
        self._written.setdefault(class_name(name), name)
        return class_name(name)

    def listing(self, root: str, pictures: list[Listed]) -> Listing:
        """Classes keep their numbers if all label files agree on them."""
        readers = list({id(reader): reader for reader in self._readers.values()}.values())
        lists = [tuple(reader.classes.values()) for reader in readers] + [classes for _, classes in self._coco]
        classes = [one for listed in lists for one in listed]
        if len({tuple((one.id, one.name) for one in listed) for listed in lists}) > 1:
            classes = list({one.label: one.model_copy(update={"id": None}) for one in classes}.values())
        else:
            classes = list(lists[0]) if lists else []
        unnumbered = [*voc.name_classes(self._voc), *(Category(name=n, label=k) for k, n in self._written.items())]
        for one in sorted(unnumbered, key=lambda one: one.name):
            classes += [one] if all(one.label != other.label for other in classes) else []
        files = [file for file, _ in self._coco]
        shapes: set[Shape] = {reader.shape for reader in readers} | ({coco.shape_of(files)} if files else set())
        details: dict[str, Any] = {}
        if readers:
            details["yaml"] = yolo.kept_settings(readers[0])
        return Listing(
            format="table",
            root=root,
            pictures=pictures,
            classes=tuple(classes),
            shape=shapes.pop() if len(shapes) == 1 else "box",
            details=details,
            skipped=sum([one.skipped for one in readers] + [one.skipped for one in files], self._skipped),
        )

    def _yolo(self, url: str) -> yolo.LabelReader:
        if (folder := folder_of(url)) not in self._readers:
            if not (names := yolo.find_names(url)):
                with about(url):
                    raise yolo.no_names()
            self._readers[folder] = self._reader(names)
        return self._readers[folder]

    def _read_coco(self, url: str) -> dict[str, list[Listed]]:
        file = coco.parse(url)
        classes = coco.classes_of([file])
        self._coco.append((file, classes))
        pictures = defaultdict(list)
        for picture in coco.pictures_of(file, classes):
            pictures[comparable(file_name(picture.url))].append(picture)
        return pictures
