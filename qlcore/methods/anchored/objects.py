"""Edits of single objects: erase the old ones, then lay a layer on the ground for each new one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from PIL import Image

from qlcore.boxes import area, grow, intersections
from qlcore.detectors.overlap import overlaps
from qlcore.edits import Target
from qlcore.layout import Instance
from qlcore.methods.anchored.canvas import refill
from qlcore.methods.anchored.check import Check
from qlcore.methods.anchored.context import EditContext
from qlcore.methods.anchored.repair import Attempt
from qlcore.methods.anchored.scheduling import Steps
from qlcore.occlusion import SURFACES, carries, holds, in_front
from qlcore.result_labels import still_visible
from qlcore.retouch.erasing import erase
from qlcore.retouch.layers import Layer, compose

Layers = dict[int, Layer]
"""By position in the target's `drawn`."""
TIGHT = 0.4
"""The share of the usual margin that is erased where a neighbour was harmed."""


class Maker(Protocol):
    """Where an edit's new objects come from."""

    def make(self, ground: Image.Image, right: Layers, slots: Sequence[int], round_: int) -> Steps[Layers]:
        """New layers for these slots, or for fewer if it has nothing left to try. The `right` ones stay."""


@dataclass(frozen=True)
class Parts:
    ground: Image.Image
    layers: Layers


class ObjectEdit:
    def __init__(self, context: EditContext, source: Image.Image, target: Target, maker: Maker | None) -> None:
        self.context, self.source, self.target, self.maker = context, source, target, maker
        in_place = target.edit.kind == "attribute"
        self.gone = [] if in_place else [*target.erased, *contents(target)]
        self.staying = [one for one in target.kept + target.bystanders if one not in self.gone]

    def first(self) -> Steps[Attempt[Parts]]:
        ground = yield from self._erase(self.source, self.gone, 1)
        slots = range(len(self.target.drawn))
        return self._attempt(ground, (yield from self.maker.make(ground, {}, slots, 0)) if self.maker else {})

    def repair(self, best: Attempt[Parts], found: Check, round_: int) -> Steps[Attempt[Parts] | None]:
        ground, layers, drawn = best.state.ground, best.state.layers, self.target.drawn
        # A stray on a new object means that it can be read two ways, and a lost neighbour that it hides too much.
        on_new = overlaps(found.strays, drawn) > 0.15
        hiding = intersections([one.box for one in found.lost], [grow(one.box, 0.1) for one in drawn]) > 0
        wrong = [
            slot for slot in range(len(drawn)) if slot in found.wrong or on_new[:, slot].any() or hiding[:, slot].any()
        ]
        leftovers = [one for one, on in zip(found.strays, on_new, strict=True) if not on.any()]
        remains = [one for one in self.gone if intersections([one.box], [other.box for other in leftovers]).any()]
        if remains:
            ground = yield from self._erase(self.source, self._widened(remains, leftovers, round_), 1 + 0.5 * round_)
        elif round_ == 1 and self.gone and (found.lost or leftovers):
            # The hole may have taken a piece of a neighbour.
            ground = yield from self._erase(self.source, self.gone, TIGHT)
        made: Layers = {}
        if self.maker and wrong:
            right = {slot: layer for slot, layer in layers.items() if slot not in wrong}
            made = yield from self.maker.make(ground, right, wrong, round_)
        return self._attempt(ground, layers | made) if made or ground is not best.state.ground else None

    def _widened(self, remains: Sequence[Instance], leftovers: Sequence[Instance], round_: int) -> list[Instance]:
        """What to erase when an object is still seen: first a wider margin, then its box, then the stray's."""
        boxes = [Instance(one.label, one.box) for one in remains] if round_ > 1 else []
        limit = 2.5 * max(area(one.box) for one in remains)
        boxes += [Instance(one.label, one.box) for one in leftovers if round_ > 2 and area(one.box) < limit]
        return [*self.gone, *boxes]

    def _erase(self, picture: Image.Image, gone: Sequence[Instance], growth: float) -> Steps[Image.Image]:
        if not gone:
            return picture
        erased = erase(self.context.eraser, picture, gone, self.staying, growth)
        # In a class edit the inpainter is about to draw over the hole anyway.
        if self.context.pack.draws and self.target.edit.kind != "class":
            return (yield from refill(self.context, erased.picture, erased.holes, self.staying))
        return erased.picture

    def _attempt(self, ground: Image.Image, layers: Layers) -> Attempt[Parts]:
        small = self.context.settings.anchored.small_object**2
        return Attempt(
            picture=compose(ground, layers.values()),
            objects=self._labels(layers),
            state=Parts(ground, layers),
            donors=tuple(dict.fromkeys(layer.donor for layer in layers.values() if layer.donor)),
            seen=[layer.seen for layer in layers.values() if layer.seen and area(layer.seen.box) < small],
        )

    def _labels(self, layers: Layers) -> Mapping[Instance, Instance]:
        size, new = self.source.size, {self.target.drawn[slot]: layer.instance for slot, layer in layers.items()}
        if self.target.edit.kind == "attribute":
            return {one: one for one in self.staying} | new
        labels = {one: moved for layer in layers.values() for one, moved in layer.held.items()}
        behind = [(one, one, [shown for shown in new.values() if _covers(shown, one)]) for one in self.staying]
        for planned, shown in new.items():
            behind.append((planned, shown, [other for nearer, other in new.items() if nearer.box[3] > planned.box[3]]))
        return labels | {key: left for key, one, covers in behind for left in still_visible([one], covers, size)}


def _covers(new: Instance, one: Instance) -> bool:
    """An outline leaves out what is in front of it, and a box does not. A table's label includes what stands on it."""
    if one.label in SURFACES and carries(one, new):
        return False
    return new.mask is not None or not in_front(one, new)


def contents(target: Target) -> list[Instance]:
    """The bystanders that are part of an erased object or in it, as fruit is in a bowl. They go where it goes."""
    return [one for one in target.bystanders if any(holds(outer, one) for outer in target.erased)]


def staying(target: Target) -> list[Instance]:
    """The objects that new ones must fit among."""
    gone = contents(target)
    return [one for one in target.kept + target.bystanders if one not in gone]
