"""YOLO: a text file for each picture, and a `data.yaml`."""

import posixpath
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import yaml

from ql_edit.export import shapes
from ql_edit.export.formats.writer import Place, Writer
from ql_edit.export.samples import Labelled, Sample
from qlcore.inputs.folders import common_folder, split_named


@dataclass
class YoloWriter(Writer):
    name = "yolo"
    usual = ("images/{split}/{stem}", "labels/{split}/{stem}.txt")
    file_each = True

    _pictures: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    _lists: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def add(self, place: Place, sample: Sample) -> None:
        objects = self.countable(sample)
        records = [self.record_of(sample, one) for one in objects]
        # Ultralytics ignores a picture whose file mixes boxes and polygons.
        boxes = self.shape == "box" or any(record and len(record.split()) == 5 for record in records)
        lines = [self._line(one, record, sample.size, boxes) for one, record in zip(objects, records, strict=True)]
        self.output.write(place.file, "".join(f"{line}\n" for line in dict.fromkeys(lines)))
        self.keep(place, sample.source)

    def keep(self, place: Place, source: dict[str, Any]) -> None:
        self._pictures[place.split or "train"].append(place.path)
        for file in source.get("lists", ()) if self.mirrored else ():
            self._lists[file].append(place.path)

    def finish(self) -> list[str]:
        details = self.dataset.details
        names = {one.id: one.name for one in self.classes.all}
        if self.mirrored and (file := details["names_file"]) and (self.classes.added or not self.original(file)):
            self.output.write(file, "".join(f"{name}\n" for name in names.values()))
        unsplit = self.mirrored and not self.dataset.splits
        if unsplit and details["names_file"]:
            return []
        places = {} if unsplit else self._places()
        for path in {path for paths in places.values() for path in paths}:
            if path.endswith("/") or not path:
                self.output.path(path).mkdir(parents=True, exist_ok=True)
            else:
                folder = posixpath.dirname(path) or "."
                self.output.write(path, "".join(f"./{posixpath.relpath(one, folder)}\n" for one in self._lists[path]))
        # Without `path`, ultralytics looks beside this file, so the folder can be moved.
        written = {key: [path.rstrip("/") or "." for path in paths] for key, paths in places.items()}
        data = {key: paths[0] if len(paths) == 1 else paths for key, paths in written.items()}
        settings = details.get("yaml", {})
        count = {"nc": len(names)} if "nc" in settings else {}
        text = yaml.safe_dump(data | settings | count | {"names": names}, sort_keys=False, allow_unicode=True)
        self.output.write("data.yaml", text)
        if self.mirrored and (darknet := details.get("darknet")):
            lines = darknet["settings"] | {"classes": len(names)}
            self.output.write(darknet["file"], "".join(f"{key} = {value}\n" for key, value in lines.items()))
        return []

    def _places(self) -> dict[str, list[str]]:
        """The folders, with closing slashes, and the lists that make up each split."""
        declared = self.dataset.details.get("splits", {}) if self.mirrored else {}
        places = {("val" if key != "minival" and split_named(key) == "val" else key): declared[key] for key in declared}
        for split, paths in self._pictures.items():
            if split in places:
                continue
            folder = common_folder(paths)
            others = (path for other, held in self._pictures.items() if other != split for path in held)
            if any(path.startswith(folder) for path in others):
                places[split], self._lists[f"{split}.txt"] = [f"{split}.txt"], paths
            else:
                places[split] = [folder]
        # Ultralytics wants both of these, even to validate on something else.
        return {split: [f"images/{split}/"] for split in ("train", "val")} | places

    def _line(self, one: Labelled, record: str | None, size: tuple[int, int], boxes: bool) -> str:
        written, rest = record.split(None, 1) if record else ("nan", "")
        number = self.classes.id_of(one.label, int(float(written)) if record else None)
        fits = self.classes[one.label].keypoints or boxes == (len(rest.split()) == 4)
        if record and one.untouched and fits:
            return record if number == float(written) else f"{number} {rest}"
        if boxes:
            x0, y0, x1, y1 = one.box
            values = np.array([(x0 + x1) / 2, (y0 + y1) / 2, x1 - x0, y1 - y0])
        else:
            values = shapes.oriented(one.parts, size) if self.shape == "oriented box" else shapes.joined(one.parts)
        return " ".join([str(number), *(f"{value:.6f}" for value in values.clip(0, 1).ravel())])
