"""What scoring takes and gives."""

from dataclasses import dataclass

from PIL import Image

from qlcore.boxes import Box
from qlcore.edits import Target


@dataclass(frozen=True)
class ScoreRequest:
    source: Image.Image
    """Jobs that share one source object share the work on it."""
    result: Image.Image
    target: Target


@dataclass(frozen=True, kw_only=True)
class Scores:
    """Fields are named as the store's columns. None stands for what could not be measured."""

    found_boxes: list[Box]
    """The judge's objects of the counted classes, best first, without the source's bystanders."""
    found_labels: list[str]
    found_scores: list[float]
    found_count: int
    oa: float
    ap: float | None
    edit_happened: bool | None
    success: bool | None
    clip_score: float | None
    image_reward: float | None
    kept_psnr: float | None
