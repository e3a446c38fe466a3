"""Settings of layout detection and of scoring."""

from pydantic import Field

from qlcore.settings.section import Section


class DetectSettings(Section):
    confidence: float = Field(0.5, gt=0, lt=1)
    """A detection at or above this counts as an object."""


class ScoreSettings(Section):
    confidence: float = Field(0.5, gt=0, lt=1)
    """A detection by the judge at or above this counts as an object."""
