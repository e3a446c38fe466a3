"""Settings of sampling."""

from pydantic import Field

from qlcore.settings.section import Section


class CanvasSettings(Section):
    size: int = Field(512, ge=64, le=2048)
    """Side in pixels of the square on which the UNet works. Other shapes get about the same area."""


class InpaintSettings(Section):
    prompt: str = Field("{prompt}", pattern=r"\{prompt\}")
    """The words around the description of what to draw. Style edits go without."""
    negative_prompt: str | None = None
    """What guidance steers away from. Style edits go without."""
    hold: bool = True
    """Put the picture outside the mask back after each step, so that a new object joins the ground around it."""
    deep_interval: int = Field(1, ge=1, le=10)
    """The whole UNet runs at one step in so many. The steps between reuse its deep features. 1 turns that off."""


class EditSettings(Section):
    steps: int = Field(30, ge=1, le=1000)
    """Denoising steps."""
    guidance: float = Field(5.0, ge=1)
    """The weight w of Eq. 9."""
    guided_share: float = Field(1.0, ge=0, le=1)
    """Share of the steps, from the noisiest, that are guided. A guided step costs two UNet passes."""
    adapter_scale: float = Field(0.8, ge=0)
    """The weight lambda of Eq. 7."""
    adapter_share: float = Field(1.0, ge=0, le=1)
    """Share of the steps, from the noisiest, in which the adapter acts."""
