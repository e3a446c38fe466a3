"""Which edits are exported, on which side of the split, and with which labels."""

import hashlib
import io
from collections.abc import Collection
from dataclasses import dataclass
from urllib.parse import quote

import numpy as np
from PIL import Image

from qlcore.boxes import Box, grow, to_pixels
from qlcore.errors import Refused
from qlcore.layout import Instance
from storage.errors import StoreError
from storage.sql import chosen, query
from storage.store import Row, Store

SPLITS = ("train", "val")
PROVENANCE = ("image", "instruction", "kind", "method", "seed", "success", "edit_key")
ALIKE_LEVELS = 12
"""Of 255: how far a patch of an object may be from the source's and still be the same."""


@dataclass(frozen=True)
class Sample:
    name: str
    """A file name without its suffix."""
    split: str
    size: tuple[int, int]
    objects: list[Instance]
    origin: Row


def select(store: Store, where: str | None, unsuccessful: bool) -> list[Row]:
    """Each finished edit once, by its newest verdict."""
    sql = f"""{chosen(where)}
        SELECT {", ".join(PROVENANCE)}, image_key, source, output,
            target_boxes, target_labels, other_boxes, other_labels
        FROM chosen WHERE status = 'ok'
        QUALIFY row_number() OVER (PARTITION BY edit_key ORDER BY written_at DESC) = 1
        ORDER BY image, instruction, edit_key"""
    finished = query(store, sql).to_pylist()
    if not finished:
        raise Refused(
            f"{store} has no finished edit{f' where {where}' if where else ''}, so there is nothing to export."
        )
    if rows := [row for row in finished if unsuccessful or row["success"]]:
        return rows
    raise Refused(f"None of the {len(finished)} edits chosen is a success. --include-unsuccessful exports them anyway.")


def split_sources(image_keys: Collection[str], val_share: float) -> dict[str, str]:
    """Sources are ranked by a hash of their content, so few change sides when the store grows."""
    ranked = sorted(image_keys, key=lambda key: hashlib.sha256(key.encode()).digest())
    held_out = round(val_share * len(ranked))
    if 0 < val_share < 1:
        held_out = min(max(held_out, 1), len(ranked) - 1)
    return {key: "val" if rank < held_out else "train" for rank, key in enumerate(ranked)}


def load(store: Store, row: Row, split: str) -> tuple[Sample, bytes]:
    """An edit's labels, and its PNG."""
    png = _fetch(store, row["output"])
    result = Image.open(io.BytesIO(png))
    objects = _instances(row, "target")
    # A scene edit replaces all but the counted objects, and a white sheep that became snow would still look alike.
    if row["kind"] != "scene" and (others := _instances(row, "other")):
        source = Image.open(io.BytesIO(_fetch(store, row["source"])))
        objects += [other for other in others if _survives(other.box, source, result)]
    return Sample(quote(row["edit_key"], safe=""), split, result.size, objects, row), png


def _fetch(store: Store, path: str) -> bytes:
    try:
        return store.get(path)
    except FileNotFoundError:
        raise StoreError(f"{path} is missing from {store}. Restore it, or leave its edits out with --where.") from None


def _instances(row: Row, group: str) -> list[Instance]:
    pairs = zip(row[f"{group}_labels"] or (), row[f"{group}_boxes"] or (), strict=True)
    return [Instance(label, tuple(box)) for label, box in pairs]


def _survives(box: Box, source: Image.Image, result: Image.Image) -> bool:
    """Whether most of the box's middle looks as it did. A method that redraws the whole picture may lose an object."""
    before, after = (
        np.asarray(picture.crop(to_pixels(grow(box, -0.25), picture.size)).convert("RGB").resize((12, 12)), int)
        for picture in (source, result)
    )
    return bool((np.abs(before - after).max(-1) <= ALIKE_LEVELS).mean() >= 0.5)
