"""COCO annotation files."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from pydantic import PositiveInt, TypeAdapter, ValidationError

from qlcore.errors import Refused
from qlcore.inputs import outlines
from qlcore.inputs.formats import json_of, text_of
from qlcore.inputs.labels import Corners, Label, Labels
from qlcore.inputs.tables import about
from qlcore.inputs.urls import beside, exists, read_source, shown, stem
from qlcore.language.nouns import class_name
from qlcore.limits import MAX_LABEL_BYTES

Id = int | str


@dataclass(frozen=True, slots=True)
class CocoPicture:
    file_name: str
    labels: Labels
    crowds: frozenset[str]
    """Classes with a region of objects that were not labelled one by one, and so cannot be counted."""
    address: str | None
    licence: str | None


@dataclass(frozen=True, slots=True)
class Coco:
    pictures: list[CocoPicture]
    families: dict[str, str | None]
    """Each class with its supercategory, such as "animal"."""


@dataclass(frozen=True, slots=True)
class _Image:
    id: Id
    file_name: str
    width: PositiveInt
    height: PositiveInt
    license: Id | None = None
    flickr_url: str | None = None
    coco_url: str | None = None


@dataclass(frozen=True, slots=True)
class _Annotation:
    image_id: Id
    category_id: Id
    bbox: Corners
    iscrowd: bool = False
    segmentation: str | None = None


@dataclass(frozen=True, slots=True)
class _Category:
    id: Id
    name: str
    supercategory: str | None = None


@dataclass(frozen=True, slots=True)
class _File:
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category]
    licenses: list[Any] | None = None


def read_coco(url: str) -> Coco:
    with about(url):
        # Outlines are nearly all of a COCO file, so each is dropped as soon as it is read.
        return _coco_of(json_of(text_of(read_source(url, MAX_LABEL_BYTES)), object_hook=_without_outline))


def _coco_of(document: Any) -> Coco:
    try:
        file = TypeAdapter(_File).validate_python(document)
    except ValidationError as error:
        first = error.errors()[0]
        raise Refused(f"it is not a COCO file: {'.'.join(map(str, first['loc']))}: {first['msg']}.") from None
    # Tools differ in whether an id is a number or text, even within one file.
    classes = {str(category.id): class_name(category.name) for category in file.categories}
    licences = {
        str(item.get("id")): " ".join(str(item[key]) for key in ("name", "url") if item.get(key))
        for item in file.licenses or []
        if isinstance(item, dict)
    }
    objects, crowds = defaultdict(list), defaultdict(set)
    for index, annotation in enumerate(file.annotations):
        if not (label := classes.get(str(annotation.category_id))):
            raise Refused(f"annotations.{index} has the category {annotation.category_id!r}, which is not listed.")
        x, y, width, height = annotation.bbox
        if annotation.iscrowd:
            crowds[str(annotation.image_id)].add(label)
        if width > 0 and height > 0:  # COCO itself has a few boxes of no size.
            objects[str(annotation.image_id)].append(
                Label(label, (x, y, x + width, y + height), annotation.segmentation, annotation.iscrowd)
            )
    if len({str(image.id) for image in file.images}) < len(file.images):
        raise Refused("two images have the same id, so their boxes cannot be told apart. Number them anew.")
    pictures = [
        CocoPicture(
            image.file_name,
            Labels(tuple(objects[str(image.id)]), "pixel", (image.width, image.height)),
            frozenset(crowds[str(image.id)]),
            image.flickr_url or image.coco_url,
            licences.get(str(image.license)),
        )
        for image in file.images
    ]
    return Coco(pictures, {classes[str(category.id)]: category.supercategory for category in file.categories})


def picture_folder(url: str, pictures: list[CocoPicture]) -> str:
    """Where the usual layouts keep the pictures, as a prefix for `beside(url, ...)`."""
    split = stem(url).rpartition("_")[2]
    folders = ("", "images/", f"{split}/", f"../{split}/", f"../images/{split}/", "../images/")
    for folder in folders:
        if any(exists(beside(url, folder + picture.file_name)) for picture in pictures[:20]):
            return folder
    tried = ", ".join(shown(beside(url, folder or ".")) for folder in folders)
    raise Refused(f"The pictures that it lists are in none of {tried}. Move or link them there.")


def _without_outline(item: dict[str, Any]) -> dict[str, Any]:
    if shape := item.pop("segmentation", None):
        item["segmentation"] = outlines.of_runs(**shape) if isinstance(shape, dict) else outlines.of_polygons(shape)
    return item
