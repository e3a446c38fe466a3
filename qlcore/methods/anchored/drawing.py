"""New objects from the inpainter: one pass over the frame, then a crop for each that is small, wrong or too soft."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

from qlcore.adapter.baked import BakedAdapter
from qlcore.boxes import area, grow, intersections
from qlcore.edits import Edit, Target
from qlcore.faults import NEAR_IOU, pair
from qlcore.language.captions import counted
from qlcore.layout import Instance, cover_window
from qlcore.methods.anchored.canvas import Canvas, close_up
from qlcore.methods.anchored.context import EditContext
from qlcore.methods.anchored.objects import Layers, staying
from qlcore.methods.anchored.scheduling import Steps
from qlcore.occlusion import GRID, in_front
from qlcore.retouch.crops import Crop
from qlcore.retouch.cutouts import Cutout
from qlcore.retouch.layers import Layer, compose
from qlcore.retouch.pixels import mix, to_picture

MARGIN = 0.06
"""Share of its size by which a drawn object may reach beyond its box. Inpainters fill the mask that they get."""
SHADOW = (0.2, 0.12)
"""Room for its shadow, in the box's width to each side and its height below."""
MOST_ENLARGED = 2
MISSHAPEN = 0.35
"""An object whose shape is further than this from its box's is rather two that have merged, or a part of one."""
INTRUDING = 0.12
"""Share of a neighbour's box."""
AFRESH = 0.99
"""The least strength of a repair that has no example to start from."""
GENTLER = 0.7
"""Each round's strength against the one before."""


class Drawing:
    def __init__(self, context: EditContext, source: Image.Image, target: Target, adapter: BakedAdapter | None) -> None:
        self.context, self.source, self.target, self.adapter = context, source, target, adapter
        self.settings = context.settings.anchored
        self.staying = staying(target)
        self.in_place = target.edit.kind == "attribute"
        self._depth = 1.0
        """Each drawing shows those before it, so it goes on top."""
        self._convincing: list[tuple[int, Layer]] = []
        """Every drawn object that the detector was sure of, in its box or not, with the slot that it was for."""

    def make(self, ground: Image.Image, right: Layers, slots: Sequence[int], round_: int) -> Steps[Layers]:
        strength = max(self.settings.class_strength, AFRESH if round_ else 0)
        if self.in_place:
            strength = self.settings.style_strength * GENTLER**round_
        if round_ > 1 and not self.in_place:
            slots = [*slots, *(other for other, layer in right.items() if self._intrudes(other, layer, slots))]
            right = {other: layer for other, layer in right.items() if other not in slots}
        layers: Layers = {}
        frame = Canvas(self.context, Crop.whole(ground.size))
        large = [slot for slot in slots if area(self.target.drawn[slot].box) >= self.settings.small_object**2]
        if large and not round_:
            layers = yield from self._draw(frame, ground, {}, large, strength, self.adapter)
        for slot in slots:
            canvas = Canvas(self.context, close_up(self.context, [self.target.drawn[slot].box], ground.size))
            if slot in layers and not frame.scale < min(1 / MOST_ENLARGED, canvas.scale):
                continue
            others = right | {other: layer for other, layer in layers.items() if other != slot}
            picture, share, example = compose(ground, (right | layers).values()), strength, None
            if slot in layers:
                share = self.settings.fill_strength
            elif round_ and not self.in_place and (example := self._example(ground, slot, round_)):
                share = self.settings.seed_strength * GENTLER ** max(round_ - 2, 0)
            layers |= yield from self._draw(canvas, picture, others, [slot], share, example=example)
        return layers

    def _draw(
        self,
        canvas: Canvas,
        picture: Image.Image,
        others: Layers,
        slots: Sequence[int],
        strength: float,
        adapter: BakedAdapter | None = None,
        example: Cutout | None = None,
    ) -> Steps[Layers]:
        edit, wanted = self.target.edit, [self.target.drawn[slot] for slot in slots]
        present = [*self.staying, *(layer.instance for layer in others.values())]
        guarded = [[other for other in present if _guards(other, one)] for one in wanted]
        masks = [canvas.mask(region(one)) & ~canvas.mask(kept) for one, kept in zip(wanted, guarded, strict=True)]
        pixels_HWC, free_HW = canvas.pixels(picture), np.any(masks, 0)
        if example:
            shown_in = picture.copy()
            shown_in.paste(example.image, example.corner, example.image)
            pixels_HWC = mix(pixels_HWC, canvas.pixels(shown_in), free_HW)
        prompt = prompt_for(edit, wanted)
        drawing_HWC = yield from canvas.inpaint(pixels_HWC, free_HW, prompt, strength, adapter, bool(edit.prompt))
        found = yield from self._find(canvas, to_picture(drawing_HWC), wanted)
        self._depth += 1
        layers = {}
        for slot, one, mask_HW, kept, seen in zip(slots, wanted, masks, guarded, found, strict=True):
            shown = replace(one, box=seen.box, mask=seen.mask) if seen and not self.in_place else one
            layers[slot] = Layer((canvas.cutout(drawing_HWC, mask_HW, kept),), shown, self._depth, seen=seen)
            if seen and seen.score >= self.settings.confidence:
                self._convincing.append((slot, replace(layers[slot], instance=seen)))
        return layers

    def _find(self, canvas: Canvas, drawing: Image.Image, wanted: Sequence[Instance]) -> Steps[list[Instance | None]]:
        """What was drawn for each wanted object, with its outline."""
        labels = {one.label for one in wanted}
        found = yield from self.context.detect(drawing, self.context.findable(labels) if self.in_place else labels)
        outward = [canvas.crop.outward(one) for one in found]
        partners = pair(wanted, outward, NEAR_IOU)
        shaped = iter(
            (yield from self.context.segment(drawing, [found[outward.index(one)] for one in partners if one]))
        )
        return [one and canvas.crop.outward(next(shaped)) for one in partners]

    def _intrudes(self, own: int, layer: Layer, slots: Sequence[int]) -> bool:
        """Whether an object that passed has grown into the place of one that did not."""
        boxes = [self.target.drawn[slot].box for slot in slots]
        shown, planned = intersections([layer.instance.box, self.target.drawn[own].box], boxes)
        return bool((shown - planned > INTRUDING * np.array([area(box) for box in boxes])).any())

    def _example(self, ground: Image.Image, slot: int, round_: int) -> Cutout | None:
        """A good object of the class, standing in the slot, to show the inpainter what is wanted.

        The first repair takes only the slot's own object, if that merely missed its box. Later ones also copy others.
        """
        wanted, present = self.target.drawn[slot], [*self.staying, *self.target.drawn]
        choices: list[tuple[Instance, Layer | None, Instance]] = [
            (layer.instance, layer, self.target.drawn[own])
            for own, layer in self._convincing
            if round_ > 1 or (own == slot and _misshapen(layer.instance, wanted) < MISSHAPEN)
        ]
        choices += [(one, None, one) for one in self.target.kept if round_ > 1 and one.label == wanted.label]
        if not (choices := [choice for choice in choices if choice[0].mask is not None]):
            return None

        def cost(one: Instance, planned: Instance) -> float:
            crowded = intersections([one.box], [other.box for other in present if other != planned]).sum() / area(
                one.box
            )
            return _misshapen(one, wanted) + 2 * crowded + 2 * (1 - one.score) + 0.3 * self.context.rng.random()

        one, layer, _ = min(choices, key=lambda choice: cost(choice[0], choice[2]))
        cutout = Cutout.lift(compose(ground, [layer]) if layer else ground, [one])
        return cutout and cutout.fitted(wanted.box, ground.size)


def prompt_for(edit: Edit, wanted: Sequence[Instance]) -> str:
    name = edit.description or " ".join(filter(None, [edit.colour, edit.material, wanted[0].label]))
    return edit.prompt or counted(name, len(wanted))


def region(one: Instance) -> list[Instance]:
    """Where the inpainter may draw for an object: its box with a margin, and the ground at its feet."""
    x0, y0, x1, y1 = one.box
    across, below = SHADOW[0] * (x1 - x0), SHADOW[1] * (y1 - y0)
    return [Instance("", grow(one.box, MARGIN)), Instance("", (x0 - across, y1 - 2 * below, x1 + across, y1 + below))]


def _guards(other: Instance, one: Instance) -> bool:
    """Whether an object keeps its pixels while `one` is drawn. One that `one` lies on, or well in front of, cannot."""
    return not other.crowd and (in_front(other, one) or not _much_behind(other, one))


def _much_behind(other: Instance, one: Instance) -> bool:
    return bool(cover_window([other], one.box, GRID).mean() > 0.2)


def _misshapen(one: Instance, wanted: Instance) -> float:
    """The log of the ratio of their boxes' aspects."""
    own, other = ((box[2] - box[0]) / (box[3] - box[1]) for box in (one.box, wanted.box))
    return abs(math.log(own / other))
