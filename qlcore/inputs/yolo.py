"""YOLO label files: boxes, polygons, oriented boxes and keypoints. Reading follows ultralytics' own loader."""

import json
import math
from array import array
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from qlcore.errors import Refused
from qlcore.inputs import outlines
from qlcore.inputs.dataset import Category, Shape, labels_for
from qlcore.inputs.formats import text_of, yaml_of
from qlcore.inputs.labels import Label, Labels, clipped
from qlcore.inputs.listed import NO_SIZE
from qlcore.inputs.tables import about
from qlcore.inputs.urls import beside, exists, read_source, suffix
from qlcore.limits import MAX_TABLE_BYTES

NAME_FILES = ("data.yaml", "dataset.yaml", "data.yml", "classes.txt", "obj.names", "classes.names", "_darknet.labels")
SPLIT_KEYS = ("train", "val", "valid", "validation", "minival", "test")
_MAX_CLASSES = 100_000


@dataclass
class LabelReader:
    """Reads the label files that share one list of classes, and counts what they hold."""

    url: str
    """Of that list."""
    names: dict[int, str]
    settings: dict[str, Any] = field(default_factory=dict)
    """The other keys of a `data.yaml`."""
    shapes: Counter[Shape] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)

    @cached_property
    def classes(self) -> dict[int, Category]:
        labels, pose = labels_for(self.names.values()), bool(self.settings.get("kpt_shape"))
        return {n: Category(id=n, name=name, label=labels[name], keypoints=pose) for n, name in self.names.items()}

    @property
    def shape(self) -> Shape:
        # Tools cut an oriented box at the frame, so some are no longer rectangles.
        if self.shapes["oriented box"] > 4 * self.shapes["polygon"]:
            return "oriented box"
        return "polygon" if self.shapes["polygon"] else "box"

    def read(self, url: str) -> tuple[Labels, list[str]]:
        """The labels, and the line of each as JSON."""
        objects, records, seen = [], [], set()
        with about(url):
            for number, line in enumerate(text_of(read_source(url, MAX_TABLE_BYTES)).splitlines(), 1):
                if not (fields := line.split()):
                    continue
                try:
                    values = self._values(fields)
                except Refused as error:
                    raise Refused(f"line {number}: {error}") from None
                if (same := array("f", values).tobytes()) in seen:
                    self.skipped["repeated labels"] += 1
                elif label := self._label(values):
                    objects.append(label)
                    records.append(json.dumps(line.strip() if len(fields) == len(values) else " ".join(fields[:5])))
                else:
                    self.skipped[NO_SIZE] += 1
                seen.add(same)
            return Labels(tuple(objects), "fraction"), records

    def _values(self, fields: list[str]) -> list[float]:
        try:
            values = list(map(float, fields))
        except ValueError:
            values = []
        points, numbers = self.settings.get("kpt_shape") or (0, 0)
        if points and len(values) != 5 + points * numbers:
            raise Refused(f"It has {len(fields)} numbers, but `kpt_shape` makes that {5 + points * numbers}.")
        if len(values) == 6:  # A prediction's confidence, or a track's number.
            del values[5]
        placed = values[1:5] if points else values[1:]
        if len(placed) < 4 or len(placed) % 2 or min(placed) < -0.01 or max(placed) > 1.01 or math.isnan(sum(placed)):
            hint = " For keypoints, give `kpt_shape` in data.yaml." if len(values) > 6 and not points else ""
            raise Refused(
                f"Cannot read {' '.join(fields)[:60]!r} as a class and `x y width height`, or a polygon, in 0..1.{hint}"
            )
        if values[0] not in self.classes:
            raise Refused(f"The class {fields[0]!r} is not among the {len(self.classes)} that have names.")
        return values

    def _label(self, values: list[float]) -> Label | None:
        category, points = self.classes[int(values[0])], values[1:]
        if category.keypoints or len(points) == 4:
            x, y, width, height = points[:4]
            box, outline = (x - width / 2, y - height / 2, x + width / 2, y + height / 2), None
        else:
            box = min(points[::2]), min(points[1::2]), max(points[::2]), max(points[1::2])
            outline = outlines.of_polygons([points])
            self.shapes["polygon" if outline else "oriented box"] += 1
        inside = clipped(box, (1, 1))
        return Label(category.label, inside, outline) if inside else None


def find_names(label_url: str) -> str | None:
    """The nearest list of classes: beside the label file, or up to three folders above it."""
    candidates = (beside(label_url, "../" * up + name) for up in range(4) for name in NAME_FILES)
    return next(filter(exists, candidates), None)


def kept_settings(reader: LabelReader) -> dict[str, Any]:
    """Those that are as true of a copy of the data set."""
    return {key: value for key, value in reader.settings.items() if key not in (*SPLIT_KEYS, "path", "download")}


def no_names() -> Refused:
    return Refused(f"its classes have no names. Put one of {', '.join(NAME_FILES)} in or above its folder.")


def label_reader(url: str) -> LabelReader:
    """From a `data.yaml`, or a text file of one name a line."""
    with about(url):
        data = read_source(url, MAX_TABLE_BYTES)
        if suffix(url) not in (".yaml", ".yml"):
            return LabelReader(url, _numbered([line.strip() for line in text_of(data).rstrip().splitlines()]))
        settings = yaml_of(data, repeats=True)
        if not isinstance(settings, dict):
            raise Refused("it has no `names`. List the classes under that key.")
        names, count = settings.pop("names", None), str(settings.get("nc") or "").removesuffix(".0")
        if names is None and count.isdecimal() and int(count) <= _MAX_CLASSES:
            names = [f"class_{number}" for number in range(int(count))]
        numbered = _numbered(names)
        if count and count != str(len(numbered)):
            raise Refused(f"it has {len(numbered)} `names`, but `nc` is {count}. Correct one of them.")
        match settings.get("kpt_shape"):
            case None | [int(), 2 | 3]:
                return LabelReader(url, numbered, json.loads(json.dumps(settings, default=str, skipkeys=True)))
        raise Refused("its `kpt_shape` is not like [17, 3]: the number of points, and of numbers for each.")


def _numbered(names: Any) -> dict[int, str]:
    if not names or not isinstance(names, list | dict):
        raise Refused("it has no `names`. List the classes under that key.")
    numbered = {}
    for number, name in names.items() if isinstance(names, dict) else enumerate(names):
        if not str(number).isdecimal():
            raise Refused(f"its `names` has the key {number!r}. Write each class as `0: dog`.")
        if not str(name).strip():
            raise Refused(f"class {number} has no name. Remove the empty line, or name the class.")
        numbered[int(number)] = str(name)
    return dict(sorted(numbered.items()))
