"""COCO: a JSON file for each split."""

import json
import posixpath
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from ql_edit.export import shapes
from ql_edit.export.classes import Classes
from ql_edit.export.formats.writer import Place, Writer, pixel_box, renamed
from ql_edit.export.samples import Labelled, Sample, frame_of
from qlcore.inputs import coco
from qlcore.inputs.dataset import Category

_OF_THE_UNEDITED = ("coco_url", "flickr_url", "url", "path")


@dataclass
class CocoWriter(Writer):
    name = "coco"
    usual = ("images/{split}/{stem}", "annotations/instances_{split}.json")
    file_each = False

    _images: dict[str, list[dict[str, Any]]] = field(default_factory=lambda: defaultdict(list))
    _records: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    _file_classes: dict[str, Classes] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # New ids follow the source's, so that the two can be joined later too.
        self._last = {of: self.dataset.details.get(f"last_{of}", 0) for of in ("image", "annotation")}

    def add(self, place: Place, sample: Sample) -> None:
        same = sample.source.get("format") == "coco"
        source = sample.source["image"] if same else {}
        size = frame_of(sample.source, sample.size) if same else sample.size
        name = posixpath.basename(place.path)
        image = {key: value for key, value in source.items() if key not in _OF_THE_UNEDITED} | {
            "id": self._next("image", source.get("id")),
            "file_name": renamed(source["file_name"], name) if self.mirrored else name,
            "width": size[0],
            "height": size[1],
        }
        self._images[place.file].append(image)
        for one in sample.objects:
            record = dict(self.record_of(sample, one) or self._blank())
            if not (one.untouched and same):
                record |= self._geometry(one, record, size)
            ids = {
                "id": self._next("annotation", record.get("id")),
                "image_id": image["id"],
                "category_id": self._classes_in(place.file).id_of(one.label, record.get("category_id")),
            }
            self._records[place.file].append(json.dumps(ids | record | ids))

    def finish(self) -> list[str]:
        described = self.dataset.details.get("files", {})
        usual = [self.usual[1].format(split=split) for split in ("train", "val")]
        for path in dict.fromkeys([*(described if self.mirrored else usual), *self._images]):
            added = self._classes_in(path).added
            images, records = self._images[path], self._records[path]
            if (original := self.original(path)) and not images and not added:
                self.output.write(path, original)
                continue
            if original:
                file = coco.parse(path, original)
                header = file.header | {"images": file.header["images"] + images}
                records = [one.record for one in file.annotations] + records
            else:
                like: dict[str, Any] = (
                    described[path] if self.mirrored else next(iter(described.values()), {"header": {}})
                )
                header = {"info": {"description": "Pictures edited by QL-Edit"}, "licenses": []} | like["header"]
                header |= {"images": images}
            categories = [(one.record or {}) | {"id": one.id, "name": one.name} for one in self._classes_in(path).all]
            text = json.dumps(header | {"categories": categories})
            self.output.write(path, f'{text[:-1]}, "annotations": [{", ".join(records)}]}}')
        for split in () if self.mirrored else ("train", "val"):
            self.output.path(f"images/{split}").mkdir(parents=True, exist_ok=True)
        return []

    def _classes_in(self, path: str) -> Classes:
        """Each of the source's files has a list of its own, and they need not agree."""
        if not self.mirrored:
            return self.classes
        if path not in self._file_classes:
            labels = {one.name: one.label for one in self.dataset.classes}
            records = self.dataset.details["files"][path]["header"]["categories"]
            own = [Category(id=one["id"], name=one["name"], label=labels[one["name"]], record=one) for one in records]
            self._file_classes[path] = Classes(
                own, [one for one in self.classes.all if one.label not in {o.label for o in own}]
            )
        return self._file_classes[path]

    def _next(self, of: str, like: Any) -> int | str:
        self._last[of] += 1
        return str(self._last[of]) if isinstance(like, str) else int(self._last[of])

    def _blank(self) -> dict[str, Any]:
        if self.shape == "mask" and self.dataset.details.get("masks_as_crowds"):
            return {"iscrowd": 1, "attributes": {"occluded": False}}
        return {"iscrowd": 0}

    def _geometry(self, one: Labelled, record: dict[str, Any], size: tuple[int, int]) -> dict[str, Any]:
        bbox = pixel_box(one, size)
        geometry: dict[str, Any] = {"bbox": bbox, "area": round(bbox[2] * bbox[3], 2)}
        if isinstance(attributes := record.get("attributes"), dict) and attributes.get("rotation"):
            geometry["attributes"] = attributes | {"rotation": 0.0}
        had = record.get("segmentation")
        if isinstance(had, dict) or (self.shape == "mask" and not had):
            geometry["segmentation"], geometry["area"] = shapes.runs(one.mask, one.box, size)
        elif had or self.shape != "box":
            parts = [shapes.oriented(one.parts, size)] if self.shape == "oriented box" else one.parts
            geometry["segmentation"] = [(part * size).round(2).ravel().tolist() for part in parts]
            geometry["area"] = round(shapes.enclosed(parts) * size[0] * size[1], 2)
        return geometry
