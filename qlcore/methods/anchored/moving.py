"""Layout edits: each object keeps its own pixels, and goes to its new box."""

from collections.abc import Sequence
from dataclasses import replace

from PIL import Image

from qlcore.boxes import mapped
from qlcore.edits import Target
from qlcore.errors import ItemError
from qlcore.layout import Instance
from qlcore.methods.anchored.objects import Layers, staying
from qlcore.methods.anchored.scheduling import Steps
from qlcore.occlusion import hidden_share, holds
from qlcore.retouch.cutouts import Cutout
from qlcore.retouch.layers import standing
from qlcore.retouch.shadows import ground_shadow

MOST_HIDDEN = 0.35
"""An object with more of it out of sight would be a scrap in its new place."""


class Moving:
    def __init__(self, source: Image.Image, target: Target) -> None:
        self.source, self.target = source, target
        self.staying = staying(target)
        for old in target.erased:
            _check_movable(old, [*target.erased, *self.staying])

    def make(self, ground: Image.Image, right: Layers, slots: Sequence[int], round_: int) -> Steps[Layers]:
        yield from ()
        layers = {}
        # The pixels are given, so the one thing that a repair can change is the shadow.
        for slot in slots if round_ < 2 else ():
            old, new = self.target.erased[slot], self.target.drawn[slot]
            held = [one for one in self.target.bystanders if holds(old, one)]
            cutout = Cutout.lift(self.source, [old, *held])
            cutout = cutout and cutout.carried(old.box, new.box, ground.size)
            shadow = cutout and not round_ and ground_shadow(cutout, new.label, ground)
            layer = cutout and standing(cutout, shadow or None, replace(new, changed=True), self.staying, ground.size)
            if not layer:
                raise ItemError(f"Nothing of the {old.label} would show in its new place. Name another place.")
            layers[slot] = replace(layer, held={one: _carried(one, old, new) for one in held})
        return layers


def _carried(one: Instance, old: Instance, new: Instance) -> Instance:
    return replace(one, box=mapped(one.box, old.box, new.box), changed=True)


def _check_movable(old: Instance, everyone: Sequence[Instance]) -> None:
    if old.mask is None:
        raise ItemError(f"The {old.label} has no outline to cut it out by. Give it a polygon, or use a pack with SAM.")
    if hidden_share(old, everyone) > MOST_HIDDEN:
        raise ItemError(f"Too much of the {old.label} is hidden for it to be moved. Choose another object.")
