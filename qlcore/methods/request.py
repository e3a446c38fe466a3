"""What an editing method takes and gives."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from PIL import Image

from qlcore.edits import Target
from qlcore.layout import Instance

if TYPE_CHECKING:
    from qlcore.adapter.baked import BakedAdapter
    from qlcore.bank import ObjectBank


@dataclass(frozen=True, kw_only=True)
class EditRequest:
    picture: Image.Image
    target: Target
    seed: int
    adapter: BakedAdapter | None = None
    """The picture's fine-tuned adapter, where the method asks for one."""
    bank: ObjectBank | None = None
    """Labelled objects of other pictures that the edit may copy."""
    background: Image.Image | None = None
    """For an edit whose `background` is `picture`."""


@dataclass(frozen=True, kw_only=True)
class Edited:
    picture: Image.Image
    """At the source's size. RGBA where the background is transparent."""
    objects: tuple[Instance, ...] | None = None
    """Every object of the result, as its pixels show it. None: the method does not know what it drew."""
    donors: tuple[str, ...] = ()
    """The keys of the bank's objects that the result shows."""
    attempts: int = 1
    check_passed: bool | None = None
    """Whether the method's own last check passed. None: it has no check."""
    unet_passes: int | None = None
    """Single-row UNet passes spent on this edit."""
    repair_passes: int | None = None
    """Those of `unet_passes` that came after the first attempt."""
