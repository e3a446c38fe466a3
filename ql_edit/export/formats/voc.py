"""Pascal VOC: an XML file for each picture, and a list for each split."""

import posixpath
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any
from xml.etree import ElementTree as ET

from ql_edit.export import shapes
from ql_edit.export.formats.writer import Place, Writer, renamed
from ql_edit.export.samples import Labelled, Sample, frame_of
from qlcore.inputs.dataset import Shape
from qlcore.inputs.voc import CORNERS


@dataclass
class VocWriter(Writer):
    name = "voc"
    usual = ("JPEGImages/{stem}", "Annotations/{stem}.xml")
    file_each = True

    _lists: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    @property
    def shape(self) -> Shape:
        return self.dataset.shape if self.dataset.format == "voc" else "box"

    def suffix(self, source: dict[str, Any]) -> str:
        """VOC's loaders add ".jpg" to the names in its lists."""
        return ".png" if self.mirrored and source["path"].lower().endswith(".png") else ".jpg"

    def add(self, place: Place, sample: Sample) -> None:
        same = sample.source.get("format") == "voc"
        size = frame_of(sample.source, sample.size) if same else sample.size
        document = ET.fromstring(sample.source["image"]) if same else ET.Element("annotation")
        name = posixpath.basename(place.path)
        _fill(document, {"filename": name, "size/width": size[0], "size/height": size[1], "size/depth": 3})
        _fill(document, {tag: text for tag, text in {"path": name, "segmented": 0}.items() if document.findall(tag)})
        document.extend(self._object(one, self.record_of(sample, one), size) for one in self.countable(sample))
        ET.indent(document)
        self.output.write(place.file, ET.tostring(document, "unicode") + "\n")
        stem = posixpath.splitext(name)[0]
        lists = sample.source.get("lists", {}) if self.mirrored else {f"ImageSets/Main/{place.split}.txt": ""}
        for path, line in lists.items():
            self._lists[path].append(renamed(line, stem))

    def finish(self) -> list[str]:
        for path, lines in self._lists.items():
            before = self.original(path) or b""
            gap = b"\n" if before and not before.endswith(b"\n") else b""
            self.output.write(path, before + gap + "".join(f"{line}\n" for line in lines).encode())
        if self.dataset.details.get("masks"):
            return ["The edits have boxes but no segmentation pictures, so the segmentation lists do not name them."]
        return []

    def _object(self, one: Labelled, record: str | None, size: tuple[int, int]) -> ET.Element:
        item = ET.fromstring(record) if record else ET.Element("object")
        if record and one.untouched:
            return item
        if not record:
            _fill(item, {"name": self.classes[one.label].name, "pose": "Unspecified", "truncated": 0, "difficult": 0})
        _fill(item, {f"bndbox/{tag}": at for tag, at in zip(CORNERS, shapes.whole_pixels(one.box, size), strict=True)})
        for old in item.findall("polygon"):
            item.remove(old)
        if self.shape == "polygon":
            points = enumerate((shapes.joined(one.parts) * size).round(2), 1)
            _fill(item, {f"polygon/{axis}{n}": at for n, point in points for axis, at in zip("xy", point, strict=True)})
        return item


def _fill(parent: ET.Element, texts: dict[str, Any]) -> None:
    for path, text in texts.items():
        element = parent
        for tag in path.split("/"):
            found = element.find(tag)
            element = ET.SubElement(element, tag) if found is None else found
        element.text = str(text)
