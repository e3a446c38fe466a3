"""Settings of the default method."""

from pydantic import Field

from qlcore.settings.section import Section


class AnchoredSettings(Section):
    steps: int = Field(16, ge=1, le=1000)
    """Denoising steps from full noise, in place of `edit.steps`. Inpainting needs fewer."""
    guided_share: float = Field(0.5, ge=0, le=1)
    """In place of `edit.guided_share`."""
    adapter_share: float = Field(0.2, ge=0, le=1)
    """In place of `edit.adapter_share`. Once the layout stands, the adapter only bends new objects to old shapes."""
    class_strength: float = Field(0.99, gt=0, le=1)
    """Share of the steps that draws new objects and scenes. SDXL's inpainting checkpoint degrades at 1."""
    seed_strength: float = Field(0.5, gt=0, le=1)
    """In a repair, share of the steps that makes an object of its own from a copy of a good one."""
    fill_strength: float = Field(0.35, gt=0, le=1)
    """Share of the steps that improves an eraser's fill, or sharpens a new object in a large picture."""
    style_strength: float = Field(0.7, gt=0, le=1)
    """Share of the steps that restyles a picture, or changes an object's material."""
    confidence: float = Field(0.75, gt=0, lt=1)
    """How sure the detector must be of a new object. Half-formed ones pass an ordinary threshold."""
    rounds: int = Field(3, ge=0, le=10)
    """Most rounds of repair after the first attempt."""
    small_object: float = Field(0.12, ge=0, le=0.25)
    """An object whose side is under this share of the picture's is edited in an enlarged crop."""
