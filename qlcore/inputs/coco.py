"""COCO annotation files."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from pydantic import NonNegativeInt, TypeAdapter, ValidationError
from pydantic_core import to_json

from qlcore.boxes import Box
from qlcore.errors import Refused
from qlcore.inputs import outlines
from qlcore.inputs.dataset import Category, Shape, labels_for
from qlcore.inputs.formats import check_rows, json_of, text_of
from qlcore.inputs.labels import Corners, Label, Labels, clipped
from qlcore.inputs.listed import NO_SIZE, Listed
from qlcore.inputs.tables import about
from qlcore.inputs.urls import read_source, shown
from qlcore.limits import MAX_BOXES, MAX_LABEL_BYTES

Id = int | str


@dataclass(frozen=True, slots=True)
class _Image:
    id: Id
    file_name: str
    width: NonNegativeInt | None = None
    height: NonNegativeInt | None = None


@dataclass(frozen=True, slots=True)
class _Category:
    id: Id
    name: str


@dataclass(frozen=True, slots=True)
class _Lists:
    images: list[_Image]
    categories: list[_Category]


@dataclass(frozen=True, slots=True)
class _Fields:
    image_id: Id
    category_id: Id
    id: Any = None
    bbox: Corners | tuple[()] | None = None
    iscrowd: bool | None = False


@dataclass(frozen=True, slots=True)
class Annotation:
    """Polygons are nearly all of a COCO file, so each record becomes text as soon as it is read."""

    record: str
    id: Any
    image_id: str
    category_id: str
    box: Box | None
    outline: str | None
    marked_crowd: bool
    crowd: bool
    shape: Shape
    keypoints: bool


@dataclass
class Coco:
    url: str
    header: dict[str, Any]
    """All but the annotations."""
    annotations: list[Annotation]
    shapes: Counter[Shape] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)


_FIELDS = TypeAdapter(_Fields)


def parse(url: str, data: bytes | None = None) -> Coco:
    with about(url):
        header = json_of(text_of(data or read_source(url, MAX_LABEL_BYTES)), object_hook=_annotation)
        try:
            lists = TypeAdapter(_Lists).validate_python(header)
        except ValidationError as error:
            raise _not_coco(error) from None
        for key in ("images", "categories"):  # A data frame writes the id 7 as 7.0.
            for record, checked in zip(header[key], getattr(lists, key), strict=True):
                record["id"] = checked.id
        annotations = header.pop("annotations", None) or []
        if not isinstance(annotations, list) or not all(isinstance(one, Annotation) for one in annotations):
            raise Refused("it is not a COCO file of objects: each annotation needs an `image_id` and a `category_id`.")
        check_rows(len(header["images"]))
        # Tools differ in whether an id is a number or text, even within one file.
        if len({str(image["id"]) for image in header["images"]}) < len(header["images"]):
            raise Refused("two images have the same id, so their boxes cannot be told apart. Number them anew.")
    return Coco(url, header, annotations)


def classes_of(files: list[Coco]) -> tuple[Category, ...]:
    """Those in use choose their labels first: Roboflow adds a class that is named after the project."""
    used, posed = set(), set()
    for file in files:
        names = {str(category["id"]): category["name"] for category in file.header["categories"]}
        used |= {names.get(one.category_id) for one in file.annotations}
        posed |= {names.get(one.category_id) for one in file.annotations if one.keypoints}
    listed = {(str(one["id"]), one["name"]): one for file in reversed(files) for one in file.header["categories"]}
    labels = labels_for([name for _, name in listed if name in used], [name for _, name in listed])
    return tuple(
        Category(id=one["id"], name=name, label=labels[name], keypoints=name in posed, record=one)
        for (_, name), one in listed.items()
    )


def shape_of(files: list[Coco]) -> Shape:
    shapes = sum((file.shapes for file in files), Counter[Shape]())
    return "mask" if shapes["mask"] > shapes["polygon"] else "polygon" if shapes["polygon"] else "box"


def pictures_of(file: Coco, classes: tuple[Category, ...]) -> list[Listed]:
    """Takes the file's annotations. Each picture's `url` is still its name."""
    by_name = {category.name: category.label for category in classes}
    labels = {str(category["id"]): by_name[category["name"]] for category in file.header["categories"]}
    crowds_are_objects = _crowds_are_objects(file.annotations)
    by_image = defaultdict(list)
    for one in file.annotations:
        by_image[one.image_id].append(one)
    file.annotations = []
    pictures = []
    for image in file.header["images"]:
        frame = (int(image["width"]), int(image["height"])) if image.get("width") and image.get("height") else None
        objects, records, fault = [], [], None
        for one in by_image.pop(str(image["id"]), []):
            crowd = one.crowd and not (crowds_are_objects and one.shape == "mask")
            if one.category_id not in labels:
                fault = f"annotation {one.id} has the category {one.category_id}, which is not listed."
            elif box := one.box and clipped(one.box, frame):
                objects.append(Label(labels[one.category_id], box, one.outline, crowd))
                records.append(one.record)
                file.shapes[one.shape] += not crowd
            else:  # COCO itself has a few.
                file.skipped[NO_SIZE] += 1
        if len(objects) > MAX_BOXES:
            fault = f"{image['file_name']} has {len(objects):,} boxes; the limit is {MAX_BOXES:,}."
        found = (
            Labels((), "pixel", fault=f"{shown(file.url)}: {fault}")
            if fault
            else Labels(tuple(objects), "pixel", frame)
        )
        name = image["file_name"]
        crowds = [position for position, one in enumerate(objects) if one.crowd]
        details = {"image": image, "crowds": crowds} if crowds else {"image": image}
        pictures.append(Listed(name, found, [] if fault else records, file.url, details=details, name=name))
    file.skipped["labels of pictures that are not listed"] += sum(map(len, by_image.values()))
    return pictures


def _annotation(item: dict[str, Any]) -> Any:
    if "image_id" not in item or "category_id" not in item:
        return item
    try:
        fields = _FIELDS.validate_python(item)
        shape = item.get("segmentation")
        outline = outline_of(shape)
        box = _box(fields.bbox, item) if fields.bbox else outlines.box_of(shape) if shape else None
        record = to_json(item).decode()
    except ValidationError as error:
        raise _not_coco(error, f"annotation {item.get('id', '')}: ") from None
    except (TypeError, ValueError, KeyError, OverflowError, Refused) as error:
        cause = error if isinstance(error, Refused) else "its `segmentation` is neither polygons nor a mask."
        raise Refused(f"annotation {item.get('id', '')}: {cause}") from None
    if fields.bbox and max(fields.bbox) <= 1 and 0 < min(fields.bbox[2:]) < 1:
        raise Refused(f"the box {list(fields.bbox)} looks like fractions of the picture. Give COCO's boxes in pixels.")
    kind: Shape = "box" if not shape else "mask" if isinstance(shape, dict) else "polygon"
    # CVAT, which writes `attributes`, calls every mask a crowd.
    crowd = bool(fields.iscrowd) and not (kind == "mask" and "occluded" in (item.get("attributes") or ()))
    ids = str(fields.image_id), str(fields.category_id)
    return Annotation(
        record, fields.id, *ids, box, outline, bool(fields.iscrowd), crowd, kind, bool(item.get("keypoints"))
    )


def outline_of(segmentation: Any) -> str | None:
    if isinstance(segmentation, dict):
        return outlines.of_runs(segmentation["size"], segmentation["counts"])
    return outlines.of_polygons(outlines.nested(segmentation)) if segmentation else None


def _box(bbox: Corners, item: dict[str, Any]) -> Box:
    x, y, width, height = bbox
    attributes = item.get("attributes")
    # CVAT gives a turned box as it was before it was turned about its centre.
    if isinstance(attributes, dict) and (angle := attributes.get("rotation")) and not item.get("segmentation"):
        cos, sin = abs(math.cos(math.radians(angle))), abs(math.sin(math.radians(angle)))
        wide, high = width * cos + height * sin, width * sin + height * cos
        x, y, width, height = x + (width - wide) / 2, y + (height - high) / 2, wide, high
    return x, y, x + width, y + height


def _crowds_are_objects(annotations: list[Annotation]) -> bool:
    """A true crowd is the rest of a class in a picture, so there is one at most, and a file has other labels too."""
    crowds = [(one.image_id, one.category_id) for one in annotations if one.crowd and one.shape == "mask"]
    return len(crowds) == len(annotations) or len(set(crowds)) < len(crowds) * 0.9


def _not_coco(error: ValidationError, where: str = "") -> Refused:
    first = error.errors()[0]
    return Refused(f"it is not a COCO file: {where}{'.'.join(map(str, first['loc'][:3]))}: {first['msg']}.")
