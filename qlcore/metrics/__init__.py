"""Scoring edits. Importing this package loads no torch, so planning can read what scores depend on."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from qlcore.errors import ItemError
from qlcore.metrics.request import ScoreRequest, Scores
from qlcore.settings import Settings

if TYPE_CHECKING:
    from qlcore.models import Models

__all__ = ["MEASURES", "ROLES", "SETTINGS", "VERSION", "ScoreRequest", "Scores", "score_edits"]

MEASURES = {"clip_score": "clip", "image_reward": "reward", "kept_psnr": "pixels"}
"""Each metric that needs no judge, and its module, which has `measure(models, requests) -> list[float | None]`."""
VERSION = 2
"""Raise this when a metric is added or changed: stored edits are then scored again, and not redone."""
SETTINGS = ("score",)
ROLES = ("judge", "backbone", "image_encoder", "reward")
"""CLIP is the backbone's second text encoder with the image encoder. A pack may lack the reward model."""


def score_edits(models: Models, settings: Settings, requests: Sequence[ScoreRequest]) -> list[Scores | ItemError]:
    from qlcore.metrics import scoring

    return scoring.score_edits(models, settings, requests)
