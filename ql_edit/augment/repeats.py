"""Edits that add nothing: a picture may have one good place and one good donor, whatever the seed."""

from collections import defaultdict

from qlcore.boxes import Box, ious
from storage.store import Row

SAME_PLACE = 0.5
"""The IoU from which two new objects stand in one place."""


class Repeats:
    def __init__(self) -> None:
        self._places: dict[tuple[str, ...], dict[str, list[Box]]] = defaultdict(dict)

    def is_one(self, row: Row) -> bool:
        """Whether an earlier edit of the picture put the same donor in the same place. If not, this one is noted."""
        earlier = self._places[row["image_key"], row["instruction"], *(row["donors"] or ())]
        objects = zip(row["result_boxes"], row["result_annotations"], strict=True)
        new = [box for box, position in objects if position is None]
        others = [box for key, boxes in earlier.items() if key != row["edit_key"] for box in boxes]
        if (ious(new, others) >= SAME_PLACE).any():
            return True
        earlier[row["edit_key"]] = new
        return False
