"""A picture of an export with its labels, whether it is an edit or one of the source's own."""

import io
from dataclasses import dataclass, field
from typing import Any
from xml.etree import ElementTree as ET

import numpy as np
from PIL import Image

from ql_edit.export import shapes
from ql_edit.export.selection import annotations_of
from qlcore.boxes import Box
from qlcore.inputs import Dataset, Entry, coco, outlines, voc
from qlcore.layout import Instance, Mask, decode_mask
from qlcore.result_labels import survives
from storage.store import Row, Store

KEYPOINTS = "whose keypoints would be untrue of a new, moved or covered object"
_KEEP_PIXELS = ("anchored", "copy")
"""The methods that do not draw the untouched objects anew."""


@dataclass(frozen=True)
class Labelled:
    """One object."""

    label: str
    box: Box
    record: Any = None
    """Its label in the source, in the source's format. None for a new object, or one that had no label file."""
    untouched: bool = False
    """The record is still true."""
    crowd: bool = False
    polygons: list[shapes.Points] | None = None
    mask: Mask | None = None

    @property
    def parts(self) -> list[shapes.Points]:
        """Its shape as polygons, which is its box if no more is known."""
        return self.polygons or (
            [shapes.corners(self.box)] if self.mask is None else shapes.traced(self.mask, self.box)
        )


@dataclass(frozen=True)
class Sample:
    size: tuple[int, int]
    objects: list[Labelled]
    source: dict[str, Any]
    """The source picture's `annotations`."""
    counted: list[str] = field(default_factory=list)
    """The labels of the objects that its caption counts."""


def labels_of(row: Row) -> list[str]:
    """The classes that an edit's sample may have."""
    labels = row["result_labels"]
    labels = (row["target_labels"] or []) + (row["other_labels"] or []) if labels is None else labels
    dataset: Dataset = row["dataset"]
    if not dataset.classes or (dataset.format == "table" and all(one.id is None for one in dataset.classes)):
        return list(labels)
    # The detector adds no class to a data set.
    known = {one.label for one in dataset.classes}.union(row["target_labels"] or ())
    return [label for label in labels if label in known]


def spoils_keypoints(row: Row) -> bool:
    """Whether an object that has keypoints, or VOC's body parts, was drawn, moved or partly covered."""
    posed = {one.label for one in row["dataset"].classes if one.keypoints}
    if not posed and "<part>" not in (row["annotations"] or ""):
        return False
    records = annotations_of(row["annotations"]).get("objects", [])
    redrawn = row["kind"] == "style" or row["method"] not in _KEEP_PIXELS
    objects = zip(*(row[f"result_{name}"] or () for name in ("labels", "annotations", "changed")), strict=True)
    return any(
        (label in posed or (position is not None and "<part>" in str(records[position : position + 1])))
        and (position is None or changed or redrawn)
        for label, position, changed in objects
    )


def edited(store: Store, row: Row, png: bytes, masks: list[bytes | None] | None, *, outlined: bool) -> Sample:
    result = Image.open(io.BytesIO(png))
    source = annotations_of(row["annotations"])
    if row["result_labels"] is None:
        objects = [Labelled(one.label, one.box) for one in _planned(store, row, result)]
    else:
        objects = []
        columns = (row[f"result_{name}"] for name in ("labels", "boxes", "annotations", "changed"))
        for index, (label, box, position, changed) in enumerate(zip(*columns, strict=True)):
            mask = decode_mask(png_mask) if masks and (png_mask := masks[index]) else None
            one = Instance(label, tuple(box), mask=mask, annotation=position, changed=bool(changed))
            objects.append(_labelled(one, source, result.size, outlined))
        # In the order of the source's file, with new objects last.
        order = [len(objects) + 2**31 if position is None else position for position in row["result_annotations"]]
        objects = [objects[index] for index in np.argsort(order, kind="stable")]
    allowed = set(labels_of(row))
    return Sample(result.size, [one for one in objects if one.label in allowed], source, row["target_labels"] or [])


def original(entry: Entry, size: tuple[int, int], *, outlined: bool) -> Sample:
    """Raises ItemError if its labels do not fit it."""
    source = annotations_of(entry.annotations)
    instances = entry.boxes.instances(size, masks=False) if entry.boxes else ()
    objects = [_labelled(one, source, size, outlined) for one in instances]
    return Sample(size, objects, source, [one.label for one in objects if not one.crowd])


def frame_of(source: dict[str, Any], size: tuple[int, int]) -> tuple[int, int]:
    """The size in whose pixels a label file's records are, which is not the picture's if that was scaled since."""
    if source.get("format") == "coco":
        sides = [source["image"].get(side) for side in ("width", "height")]
    elif source.get("format") == "voc":
        sides = [ET.fromstring(source["image"]).findtext(f"size/{side}", "").strip() for side in ("width", "height")]
    else:
        return size
    width, height = (round(float(side)) if str(side).replace(".", "", 1).isdecimal() else 0 for side in sides)
    return (width, height) if width and height else size


def _labelled(one: Instance, source: dict[str, Any], size: tuple[int, int], outlined: bool) -> Labelled:
    if one.annotation is None or not source:
        return Labelled(one.label, one.box, mask=one.mask)
    record, crowd = source["objects"][one.annotation], one.annotation in source.get("crowds", ())
    if one.changed or not outlined:
        return Labelled(one.label, one.box, record, not one.changed, crowd, mask=one.mask)
    frame, mask, flat = frame_of(source, size), None, []
    if source["format"] == "yolo":
        frame, flat = (1, 1), [record.split()[1:]]
    elif source["format"] == "voc":
        flat = [voc.polygon_of(ET.fromstring(record))]
    elif isinstance(shape := record.get("segmentation"), dict):
        mask = outlines.mask_of(str(coco.outline_of(shape)), one.box, frame, size)
    elif shape:
        flat = list(outlines.nested(shape))
    polygons = [np.array(part[: len(part) // 2 * 2], float).reshape(-1, 2) / frame for part in flat if len(part) >= 6]
    return Labelled(one.label, one.box, record, True, crowd, polygons, mask)


def _planned(store: Store, row: Row, result: Image.Image) -> list[Instance]:
    """A row of release 0.1 has only its plan, and the source's other objects, which may not have survived."""
    target, others = (
        [
            Instance(label, tuple(box))
            for label, box in zip(row[f"{of}_labels"] or (), row[f"{of}_boxes"] or (), strict=True)
        ]
        for of in ("target", "other")
    )
    if row["kind"] == "scene" or not others:
        return target
    source = Image.open(io.BytesIO(store.get(row["source"])))
    return target + [one for one in others if survives(one, source, result)]
