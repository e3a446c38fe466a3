"""The kinds of detector that a pack can name. Reading this table imports none of them.

A kind is a module of this package with a function `load(path, ref, device) -> Detector`.
"""

from collections.abc import Sequence
from typing import Protocol

from PIL import Image

from qlcore.layout import Instance

KINDS = {"yolo": "yolo", "transformers": "detr", "owlv2": "owlv2", "grounding-dino": "grounding_dino"}
"""Each kind's module."""


class Detector(Protocol):
    @property
    def classes(self) -> frozenset[str] | None:
        """The classes that it knows. None: it looks for any class that it is asked for."""

    def __call__(self, pictures: Sequence[Image.Image], labels: Sequence[str], floor: float) -> list[list[Instance]]:
        """Each picture's objects that score above `floor`, whichever other pictures share the batch.

        A detector with fixed classes reports them all. An open-vocabulary one reports `labels`.
        """
