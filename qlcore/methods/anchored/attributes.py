"""Colour edits, which need no inpainter."""

from collections.abc import Sequence

from PIL import Image

from qlcore.edits import Target
from qlcore.errors import ItemError
from qlcore.methods.anchored.objects import Layers
from qlcore.methods.anchored.scheduling import Steps
from qlcore.retouch.layers import Layer
from qlcore.retouch.recolouring import recoloured

ROUNDS = ((0.72, 18), (0.55, 28), (0.9, 28))
"""The share of the object that changes, and its leeway in lightness. A repair is gentler, then more even."""


class Recolouring:
    def __init__(self, target: Target) -> None:
        self.target = target

    def make(self, ground: Image.Image, right: Layers, slots: Sequence[int], round_: int) -> Steps[Layers]:
        yield from ()
        layers = {}
        for slot in slots if round_ < len(ROUNDS) else ():
            one = self.target.erased[slot]
            if one.mask is None or not (
                cutout := recoloured(ground, one, str(self.target.edit.colour), *ROUNDS[round_])
            ):
                raise ItemError(
                    f"The {one.label} has no outline to colour within. Give it a polygon, or use a pack with SAM."
                )
            layers[slot] = Layer((cutout,), one, one.box[3])
        return layers
