"""New objects from the inpainter: one pass over the frame, then a crop for each that is small, wrong or too soft."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

from qlcore.adapter.baked import BakedAdapter
from qlcore.boxes import area, grow
from qlcore.edits import Target
from qlcore.faults import NEAR_IOU, pair
from qlcore.language.captions import counted
from qlcore.layout import Instance, cover_window
from qlcore.methods.anchored.canvas import Canvas, close_up
from qlcore.methods.anchored.context import EditContext
from qlcore.methods.anchored.objects import Layers, contents
from qlcore.methods.anchored.scheduling import Steps
from qlcore.occlusion import GRID, in_front
from qlcore.retouch.crops import Crop
from qlcore.retouch.cutouts import Cutout
from qlcore.retouch.layers import Layer, compose
from qlcore.retouch.pixels import to_picture

MARGIN = 0.06
"""Share of its size by which a drawn object may reach beyond its box. Inpainters fill the mask that they get."""
SHADOW = (0.2, 0.12)
"""Room for its shadow, in the box's width to each side and its height below."""
MOST_ENLARGED = 2
GENTLER = 0.7
"""Each round's strength against the one before."""


class Drawing:
    def __init__(self, context: EditContext, source: Image.Image, target: Target, adapter: BakedAdapter | None) -> None:
        self.context, self.source, self.target, self.adapter = context, source, target, adapter
        self.settings = context.settings.anchored
        self.staying = [one for one in target.kept + target.bystanders if one not in contents(target)]
        self.in_place = target.edit.kind == "attribute"
        self._depth = 1.0
        """Each drawing shows those before it, so it goes on top."""

    def make(self, ground: Image.Image, right: Layers, slots: Sequence[int], round_: int) -> Steps[Layers]:
        strength = self.settings.style_strength * GENTLER**round_ if self.in_place else self.settings.class_strength
        layers: Layers = {}
        frame = Canvas(self.context, Crop.whole(ground.size))
        large = [slot for slot in slots if area(self.target.drawn[slot].box) >= self.settings.small_object**2]
        if large and not round_:
            layers = yield from self._draw(frame, ground, {}, large, strength, self.adapter)
        for slot in slots:
            canvas = Canvas(self.context, close_up(self.context, [self.target.drawn[slot].box], ground.size))
            others = right | {other: layer for other, layer in layers.items() if other != slot}
            picture = compose(ground, (right | layers).values())
            if slot in layers:
                if frame.scale < 1 / MOST_ENLARGED and canvas.scale > frame.scale:
                    layers |= yield from self._draw(canvas, picture, others, [slot], self.settings.fill_strength)
            elif round_ > 1 and not self.in_place and (model := self._model(picture, others, slot)):
                # Asking again has not helped, so a copy of a good object shows the inpainter what is wanted.
                picture.paste(model.image, model.corner, model.image)
                gentler = self.settings.seed_strength * GENTLER ** (round_ - 2)
                layers |= yield from self._draw(canvas, picture, others, [slot], gentler)
            else:
                layers |= yield from self._draw(canvas, picture, others, [slot], strength)
        return layers

    def _draw(
        self,
        canvas: Canvas,
        picture: Image.Image,
        others: Layers,
        slots: Sequence[int],
        strength: float,
        adapter: BakedAdapter | None = None,
    ) -> Steps[Layers]:
        wanted = [self.target.drawn[slot] for slot in slots]
        present = [*self.staying, *(layer.instance for layer in others.values())]
        guarded = [[other for other in present if _guards(other, one)] for one in wanted]
        masks = [canvas.mask(region(one)) & ~canvas.mask(kept) for one, kept in zip(wanted, guarded, strict=True)]
        drawing_HWC = yield from canvas.inpaint(
            canvas.pixels(picture), np.any(masks, 0), self._prompt(wanted), strength, adapter
        )
        found = yield from self._find(canvas, to_picture(drawing_HWC), wanted)
        self._depth += 1
        layers = {}
        for slot, one, mask_HW, kept, seen in zip(slots, wanted, masks, guarded, found, strict=True):
            shown = replace(one, box=seen.box, mask=seen.mask) if seen and not self.in_place else one
            layers[slot] = Layer((canvas.cutout(drawing_HWC, mask_HW, kept),), shown, self._depth, seen=seen)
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

    def _model(self, picture: Image.Image, others: Layers, slot: int) -> Cutout | None:
        """A good object of the class, standing in the slot."""
        wanted = self.target.drawn[slot]
        alike = [layer.instance for layer in others.values() if layer.seen] + list(self.target.kept)
        alike = [one for one in alike if one.label == wanted.label and one.mask is not None]
        cutout = Cutout.lift(picture, [alike[self.context.rng.integers(len(alike))]]) if alike else None
        return cutout and cutout.fitted(wanted.box, picture.size)

    def _prompt(self, wanted: Sequence[Instance]) -> str:
        edit = self.target.edit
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
