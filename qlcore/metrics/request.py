"""What scoring takes and gives."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from PIL import Image

from qlcore.boxes import Box
from qlcore.edits import Target

if TYPE_CHECKING:
    from qlcore.faults import Fault


@dataclass(frozen=True)
class ScoreRequest:
    source: Image.Image
    """Requests that share one source object share the work on it."""
    result: Image.Image
    """RGB or RGBA."""
    target: Target
    from_bank: bool = False
    """Its new objects are copies of labelled ones, so their class is known even if the judge does not know it."""


@dataclass(frozen=True, kw_only=True)
class Scores:
    """Fields are named as the store's columns. None stands for what could not be measured."""

    found_boxes: list[Box]
    """The judge's objects of the counted classes, best first, without the source's bystanders."""
    found_labels: list[str]
    found_scores: list[float]
    found_count: int | None
    oa: float | None
    ap: float | None
    edit_happened: bool | None
    success: bool | None
    judged: bool
    """False where the judge could not see what changed, so that the pixels had to show it."""
    faults: list[Fault]
    miss_reason: str | None
    measures: dict[str, float | None]
    """The value of each metric in `MEASURES`."""

    @property
    def columns(self) -> dict[str, Any]:
        values = {name: value for name, value in vars(self).items() if name != "measures"}
        return values | self.measures | {"faults": [fault._asdict() for fault in self.faults]}
