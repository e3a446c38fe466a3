"""What an editing method takes and gives."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from PIL import Image

from qlcore.edits import Target

if TYPE_CHECKING:
    from qlcore.adapter.baked import BakedAdapter


@dataclass(frozen=True, kw_only=True)
class EditRequest:
    picture: Image.Image
    target: Target
    seed: int
    adapter: BakedAdapter | None = None
    """The picture's fine-tuned adapter, where the method asks for one."""


@dataclass(frozen=True, kw_only=True)
class Edited:
    picture: Image.Image
    """At the source's size."""
    attempts: int = 1
    check_passed: bool | None = None
    """Whether the method's own last check passed. None: it has no check."""
    unet_passes: int | None = None
    """Single-row UNet passes spent on this edit."""
    repair_passes: int | None = None
    """Those of `unet_passes` that came after the first attempt."""
