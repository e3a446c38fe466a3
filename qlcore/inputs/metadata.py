"""Hugging Face's image folders: a `metadata` table beside the pictures, with captions, boxes or anything else."""

import json
import posixpath
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter, ValidationError

from qlcore.errors import Refused
from qlcore.inputs.dataset import Category, labels_for
from qlcore.inputs.folders import Tree, above_split, common_folder, split_in
from qlcore.inputs.formats import READERS, Grid, Line, check_rows, first_rows, json_of, text_of, yaml_of
from qlcore.inputs.labels import Corners, Label, Labels, as_json
from qlcore.inputs.listed import NO_SIZE, Listed, Listing
from qlcore.inputs.tables import about, as_meta
from qlcore.inputs.urls import beside, exists, file_name, folder_of, inside, read_source, suffix
from qlcore.language.captions import parse_caption
from qlcore.limits import MAX_TABLE_BYTES

NAMES = ("metadata.jsonl", "metadata.csv", "metadata.parquet")
CAPTIONS = ("text", "caption")
CATEGORIES = ("category", "categories", "label", "labels", "category_id")
BOXES = ("bbox", "bboxes", "boxes")
_NAME = re.compile(r"(?:\w+_)?file_name")
_BOX = TypeAdapter[Corners](Corners)


def is_metadata(url: str) -> bool:
    return file_name(url).lower() in NAMES and b"file_name" in read_source(url, MAX_TABLE_BYTES).lower()


def find_files(tree: Tree) -> list[str]:
    """If one split's table is whole, all must be."""
    urls = [tree.root + path for path in tree.others if file_name(path).lower() in NAMES]
    return urls if any(map(is_metadata, urls)) else []


def read_files(urls: list[str]) -> Listing:
    root = common_folder(above_split(folder_of(url)) for url in urls)
    if root.endswith("/data/") and exists(root.removesuffix("data/") + "README.md"):  # As on the hub.
        root = root.removesuffix("data/")
    pictures: dict[str, Listed] = {}
    skipped: Counter[str] = Counter()
    details: dict[str, Any] = {}
    for url in urls:
        with about(url):
            for where, row in rows_of(url):
                with about(where):
                    picture = _picture(url, row, skipped, details)
                    if pictures.setdefault(picture.url, picture) is not picture:
                        raise Refused(f"{picture.name!r} is listed twice. Keep one row.")
                picture.name = None
                picture.split = split_in(posixpath.dirname(inside(root, picture.url) or ""))
                check_rows(len(pictures))
    card = root + "README.md"
    listed = list(pictures.values())
    has_card = exists(card)
    classes = _name_classes(listed, _names_in_card(card) if has_card else {})
    for picture in listed:
        if text := picture.meta.get(key_among(CAPTIONS, picture.meta) or ""):
            try:
                picture.caption, picture.reading = text, parse_caption(text, picture.known)
            except Refused:
                skipped["captions that name no objects"] += 1
    files = [card] if has_card else []
    return Listing(
        format="metadata", root=root, pictures=listed, classes=classes, details=details, files=files, skipped=skipped
    )


def rows_of(url: str) -> list[tuple[str, dict[str, Any]]]:
    """With every column as the file spells it, since they are written back."""
    content = READERS[suffix(url)](read_source(url, MAX_TABLE_BYTES), names_a_file)
    if not isinstance(content, Grid):
        lines = [(where, row) for where, row in content if row is not None]
    else:
        (_, header), *rest = [(where, cells) for where, cells in content.lines if any(cells)] or [("", [])]
        lines = [(where, dict(zip(header, cells, strict=False))) for where, cells in rest]
        if long := [where for where, cells in rest if any(cells[len(header) :])]:
            raise Refused(f"{long[0]} has more cells than the header. Put quotes around a value that contains a comma.")
    if wrong := [where for where, row in lines if not isinstance(row, dict) or not name_column(row)]:
        raise Refused(f"{wrong[0]} has no `file_name`.")
    if not lines:
        raise Refused("it has no rows.")
    return lines


def name_column(row: dict[str, Any]) -> str | None:
    named = (key for key in ("file_name", *row) if _NAME.fullmatch(str(key)))
    return next((key for key in named if isinstance(row.get(key), str) and row[key].strip()), None)


def key_among(keys: tuple[str, ...], record: dict[str, Any]) -> str | None:
    return next((key for key in keys if key in record), None)


def names_a_file(lines: Iterable[Line]) -> int:
    return sum(bool(_NAME.fullmatch(cell)) for _, cells in first_rows(lines) for cell in cells)


def _picture(url: str, row: dict[str, Any], skipped: Counter[str], details: dict[str, Any]) -> Listed:
    column = str(name_column(row))
    rest = {key: value for key, value in row.items() if key != "objects"}
    picture = Listed(beside(url, row[column].strip()), file=url, name=row[column])
    picture.details = {"image": json.loads(json.dumps(rest, default=str))}
    picture.meta = as_meta({key: value for key, value in rest.items() if key != column})
    if row.get("objects") in (None, ""):
        return picture
    objects, picture.labels = [], Labels((), "pixel")
    for record in _records(row["objects"], details):
        try:
            x, y, width, height = box = _BOX.validate_python(record[key_among(BOXES, record)])
            category = record[key_among(CATEGORIES, record)]
        except (KeyError, ValidationError):
            raise Refused("each of its `objects` needs a `category`, and a `bbox` of [x, y, width, height].") from None
        category = int(category) if isinstance(category, float) and category.is_integer() else category
        details.setdefault("keys", list(record))
        if isinstance(record.get("id"), int):
            details["last_annotation"] = max(record["id"], details.get("last_annotation", 0))
        if min(width, height) <= 0:
            skipped[NO_SIZE] += 1
        elif max(box) <= 1:
            raise Refused(f"the box {list(box)} looks like fractions of the picture. Give it in pixels.")
        else:
            details.setdefault("numbered", isinstance(category, int))
            objects.append(Label(str(category), (x, y, x + width, y + height)))
            picture.records.append(json.dumps(record, default=str))
    picture.labels = Labels(tuple(objects), "pixel")
    return picture


def _records(objects: Any, details: dict[str, Any]) -> list[Any]:
    """One for each object, from a list of them or from a list for each field."""
    objects = json_of(as_json(objects)) if isinstance(objects, str) else objects
    details.setdefault("by_field", isinstance(objects, dict))
    try:
        if isinstance(objects, dict):
            return [dict(zip(objects, values, strict=True)) for values in zip(*objects.values(), strict=True)]
        return [dict(record) for record in objects]
    except (TypeError, ValueError):
        raise Refused("its `objects` must be a list of objects, or lists of one length under each field.") from None


def _names_in_card(url: str) -> dict[str, str]:
    """Class numbers get their names from the `class_label` of the data set's card."""
    with about(url):
        front = re.match(r"(?s)---\r?\n(.*?)\n---", text_of(read_source(url)))
        waiting = [yaml_of(front[1].encode(), repeats=True)] if front else []
    for _ in range(10_000):  # YAML can hold a cycle.
        match waiting.pop() if waiting else None:
            case {"name": "label", "dtype": _}:  # A class of the whole picture.
                pass
            case {"class_label": {"names": dict(names)}}:
                return {str(number): str(name) for number, name in names.items()}
            case {"class_label": {"names": list(names)}}:
                return {str(number): str(name) for number, name in enumerate(names)}
            case dict(inner):
                waiting += inner.values()
            case list(inner):
                waiting += inner
    return {}


def _name_classes(pictures: list[Listed], card: dict[str, str]) -> tuple[Category, ...]:
    used = {one.label for picture in pictures if picture.labels for one in picture.labels.objects}
    if used and all(key.isdecimal() for key in used):
        names = {key: card.get(key, f"class_{key}") for key in sorted(used | card.keys(), key=int)}
    else:
        names = {key: key for key in sorted(used)}
    labels = labels_for(names.values())
    for picture in pictures:
        if picture.labels:
            objects = tuple(replace(one, label=labels[names[one.label]]) for one in picture.labels.objects)
            picture.labels = replace(picture.labels, objects=objects)
    return tuple(
        Category(id=int(key) if key != name else None, name=name, label=labels[name]) for key, name in names.items()
    )
