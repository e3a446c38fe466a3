"""Which classes a pack's detectors can find."""

from __future__ import annotations

from typing import TYPE_CHECKING

from qlcore.detectors.detection import Role, loaders

if TYPE_CHECKING:
    from qlcore.models import Models


def known_classes(models: Models, role: Role) -> frozenset[str] | None:
    """None where an open-vocabulary model stands in, which looks for any class."""
    return None if models.pack.model(f"open_{role}") else models.get(loaders(role)[0]).classes
