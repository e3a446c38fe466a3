"""Settings of the adapter and its fine-tuning. The defaults are the paper's."""

from typing import Self

from pydantic import Field, model_validator

from qlcore.settings.section import Section


class AdapterSettings(Section):
    site: str = "down_blocks.2.attentions.1"
    """The UNet block that gets the image branch, or `all`."""
    ilfm: bool = True
    """Use the Image-Layout Fusion Module."""
    cmam: bool = True
    """Use the Cross-Modal Augmentation Module."""
    heads: int = Field(8, ge=1)
    """Attention heads in the fusion modules."""
    width: int = Field(512, ge=1)
    """Inner width of the fusion modules, which the paper leaves open."""

    @model_validator(mode="after")
    def _whole_heads(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width {self.width} is not a multiple of heads {self.heads}")
        return self


class FinetuneSettings(Section):
    steps: int = Field(2100, ge=0)
    """Optimiser steps for each image, or with `early_stop` the most. 0 gives the untuned IP-Adapter."""
    size: int | None = Field(None, ge=64, le=2048)
    """In place of `canvas.size` while training. An adapter's keys and values do not depend on the size."""
    learning_rate: float = Field(2.5e-4, gt=0)
    """AdamW's learning rate."""
    weight_decay: float = Field(0.01, ge=0)
    """AdamW's weight decay."""
    dropout: float = Field(0.05, ge=0, lt=1)
    """Share of steps that train without the image condition."""
    min_timestep: int = Field(0, ge=0, le=999)
    """Lowest noise level that is trained. Layout is decided at high noise, so a short recipe raises this."""
    seed: int = Field(0, ge=0, lt=2**32)
    """Seeds the initial weights and, with the picture, the noise."""
    keep_weights: bool = False
    """Store the full trained weights beside the baked keys and values."""


class EarlyStopSettings(Section):
    enabled: bool = True
    """For `anchored`, stop fine-tuning a picture once a sample with its adapter shows the layout."""
    first: int = Field(25, ge=1)
    """The adapter is tried untuned, after this many steps, and then each time that its steps have doubled."""
