"""Settings of the methods that ours are compared with."""

from pydantic import Field

from qlcore.settings.section import Section


class SDEditSettings(Section):
    strength: float = Field(0.7, gt=0, le=1)
    """Share of the denoising steps that are run, from the noised source."""


class LeditsSettings(Section):
    guidance: float = Field(7.5, gt=0)
    """How strongly each concept is added or taken away."""
    threshold: float = Field(0.75, ge=0, lt=1)
    """Share of the picture that each concept's mask leaves alone."""
    skip: float = Field(0.15, ge=0, lt=1)
    """How far short of pure noise the inversion stops."""


class BaselineSettings(Section):
    sdedit: SDEditSettings = SDEditSettings()
    ledits: LeditsSettings = LeditsSettings()
