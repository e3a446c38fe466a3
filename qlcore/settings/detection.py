"""Settings of layout detection and of scoring."""

from pydantic import Field

from qlcore.settings.section import Section


class DetectSettings(Section):
    confidence: float = Field(0.5, gt=0, lt=1)
    """A detection at or above this counts as an object."""
    doubtful: float = Field(0.1, gt=0, lt=1)
    """Where the caption counts more objects than were found, detections down to this score make up the number."""


class ScoreSettings(Section):
    confidence: float = Field(0.5, gt=0, lt=1)
    """A detection by the judge at or above this counts as an object."""
    clip_margin: float = Field(1.0, ge=0)
    """How many CLIP points a scene or style edit must gain over its source to count as having happened."""
