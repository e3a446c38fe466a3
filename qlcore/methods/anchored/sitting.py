"""The work on one view: erase, draw, check and repair. Nothing is taken from a drawing but the objects in it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qlcore.adapter.baked import BakedAdapter
from qlcore.boxes import ious
from qlcore.detectors.overlap import apart_from, overlaps
from qlcore.edits import Target
from qlcore.language.captions import counted, describe
from qlcore.layout import Instance, Mask, cover, cover_boxes, share_on
from qlcore.methods.anchored.check import Check, check, pair
from qlcore.methods.anchored.easel import GENTLER, Easel
from qlcore.methods.anchored.scripts import Script
from qlcore.methods.anchored.views import View
from qlcore.retouch.cutouts import Cutout
from qlcore.retouch.footprints import MARGIN, footprint
from qlcore.retouch.matting import outlines
from qlcore.retouch.pixels import Pixels, dilate, mix

PLACED_IOU = 0.66
"""A drawn object that fits its box worse than this is moved into it."""


@dataclass(frozen=True)
class Attempt:
    ground_HWC: Pixels
    cutouts: list[Cutout | None]
    pixels_HWC: Pixels
    check: Check


class Sitting:
    def __init__(
        self, easel: Easel, view: View, target: Target, elsewhere: Sequence[Instance], donors: list[Cutout]
    ) -> None:
        """`target` holds this view's changes only. Other views see to those `elsewhere`."""
        self.easel, self.view, self.donors, self.settings = easel, view, donors, easel.settings.anchored
        self.wanted, self.erased = view.inward(target.drawn), view.inward(target.erased)
        self.labels = target.labels
        self.own_prompt = target.edit.prompt
        self.kept, bystanders, size = view.inward(target.kept), view.inward(target.bystanders), view.size
        self.untouched = [*self.kept, *bystanders, *view.inward(elsewhere)]
        self.reach_HW = cover_boxes([*self.wanted, *self.erased], size, MARGIN)

        def pixels_of(instances: list[Instance]) -> Mask:
            near = [one for one in instances if self.reach_HW[cover_boxes([one], size, MARGIN)].any()]
            shapes = outlines(view.pixels_HWC, near, [*self.untouched, *self.erased])
            return np.any([np.zeros_like(self.reach_HW), *shapes], 0)

        self.erased_shapes = outlines(view.pixels_HWC, self.erased, self.untouched)
        # Where a bystander and an erased object claim the same pixels, a scrap of the object would be the worse fault.
        guarded_HW = pixels_of(self.kept) | (pixels_of(bystanders) & ~np.any(self.erased_shapes, 0))
        self.open_HW = self.reach_HW & ~guarded_HW
        self.others_HW = dilate(guarded_HW | cover(self.untouched, size), max(size) / 40)

    def run(self, adapter: BakedAdapter | None) -> Script[Attempt]:
        self.easel.begin(1)
        ground_HWC = self.view.pixels_HWC
        if self.erased:
            hole_HW = footprint(ground_HWC, self.erased, self.erased_shapes, self.others_HW) & self.open_HW
            ground_HWC = yield from self.easel.erase(ground_HWC, hole_HW, self.others_HW)
        cutouts: list[Cutout | None] = [None] * len(self.wanted)
        slots = range(len(cutouts))
        if adapter:
            # Beside objects of the old class the new ones come out as hybrids. So all are redrawn, and few taken.
            everyone, strength = [*self.wanted, *self.kept], self.settings.class_strength
            prompt = self.own_prompt or counted(self.wanted[0].label, len(everyone))
            free_HW = self.open_HW | cover_boxes(self.kept, self.view.size, MARGIN)
            drawing = yield from self.easel.paint(self.view.size, prompt, strength, ground_HWC, free_HW, adapter)
            cutouts = yield from self._lift(drawing, cutouts, slots)
        elif self.wanted:
            cutouts = yield from self._seed(ground_HWC, cutouts, slots, self.donors, self.settings.seed_strength)
        best = yield from self._assemble(ground_HWC, cutouts)

        for attempt in range(2, self.settings.rounds + 2):
            if best.check.passed:
                break
            self.easel.begin(attempt)
            best = yield from self._repair(best, self.settings.seed_strength * GENTLER ** (attempt - 2))
        return best

    def _repair(self, best: Attempt, strength: float) -> Script[Attempt]:
        ground_HWC, cutouts = best.ground_HWC, best.cutouts
        on_new = overlaps(best.check.strays, self.wanted) > 0.15
        # A stray on a new object means that the object can be read two ways. One elsewhere is left of an old one.
        wrong = sorted({*best.check.wrong, *np.flatnonzero(on_new.any(0)).tolist()})
        if leftovers := [one for one, on in zip(best.check.strays, on_new, strict=True) if not on.any()]:
            hole_HW = cover_boxes(leftovers, self.view.size, MARGIN) & self.open_HW
            ground_HWC = yield from self.easel.erase(ground_HWC, hole_HW, self.others_HW)
        if wrong:
            right = sorted(set(range(len(cutouts))) - set(wrong), key=lambda index: -best.check.scores[index])
            donors = [cutout for index in right[:3] if (cutout := cutouts[index])] or self.donors
            cutouts = yield from self._seed(ground_HWC, cutouts, wrong, donors, strength)
        tried = yield from self._assemble(ground_HWC, cutouts)
        worse = [index for index in wrong if tried.check.scores[index] < best.check.scores[index]]
        if 0 < len(worse) < len(wrong):
            mixed = [best.cutouts[i] if i in worse else cutout for i, cutout in enumerate(cutouts)]
            tried = max(tried, (yield from self._assemble(ground_HWC, mixed)), key=lambda one: one.check.merit)
        return max(best, tried, key=lambda one: one.check.merit)

    def _seed(
        self,
        ground_HWC: Pixels,
        cutouts: list[Cutout | None],
        slots: Sequence[int],
        donors: list[Cutout],
        strength: float,
    ) -> Script[list[Cutout | None]]:
        """Stand a copy of a good object in each slot, then denoise until it is an object of its own."""
        size, rng = self.view.size, self.easel.rng
        donors = donors or (yield from self._draw_apart())
        if not donors:
            return cutouts
        seeded = list(cutouts)
        for slot, choice in zip(slots, np.resize(rng.permutation(len(donors)), len(slots)), strict=True):
            donor = donors[choice].mirrored() if rng.random() < 0.5 else donors[choice]
            seeded[slot] = donor.fitted(self.wanted[slot].box, size)
        free_HW = cover_boxes([self.wanted[slot] for slot in slots], size, MARGIN) & self.open_HW
        start_HWC = self._compose(ground_HWC, seeded)
        prompt = self.own_prompt or describe(one.label for one in self.wanted)
        drawing = yield from self.easel.paint(size, prompt, strength, start_HWC, free_HW)
        return (yield from self._lift(drawing, cutouts, slots))

    def _draw_apart(self) -> Script[list[Cutout]]:
        """With no good object to copy, draw some in a picture of their own."""
        label = self.wanted[0].label
        drawing = yield from self.easel.paint(self.view.size, counted(label, 2), 1)
        found = [one for one in (yield from self.easel.look(drawing, [label])) if one.label == label]
        return [Cutout.lift(drawing, shape) for shape in outlines(drawing, found[:1], found) if shape.any()]

    def _lift(self, drawing: Pixels, cutouts: list[Cutout | None], slots: Sequence[int]) -> Script[list[Cutout | None]]:
        """The cutouts, with each slot's replaced by what the drawing has there."""
        found = yield from self.easel.look(drawing, self.labels)
        partners = pair([self.wanted[slot] for slot in slots], found)
        others = [one for one in found if one.score >= self.easel.settings.detect.confidence]
        lifted = list(cutouts)
        for slot, partner in zip(slots, partners, strict=True):
            # Where the detector sees nothing, whatever stands out in the box is still the best there is.
            drawn = partner or self.wanted[slot]
            [shape] = outlines(drawing, [drawn], apart_from(others, [drawn]))
            shape &= self.open_HW | ~self.reach_HW
            if shape.any():
                cutout = Cutout.lift(drawing, shape)
                if ious([drawn.box], [self.wanted[slot].box])[0, 0] < PLACED_IOU or (shape & ~self.reach_HW).any():
                    cutout = cutout.fitted(self.wanted[slot].box, self.view.size)
                lifted[slot] = cutout
        return lifted

    def _compose(self, ground_HWC: Pixels, cutouts: list[Cutout | None]) -> Pixels:
        pixels_HWC = ground_HWC.copy()
        for _, cutout in sorted(zip(self.wanted, cutouts, strict=True), key=lambda both: both[0].box[3]):
            if cutout:
                cutout.paste(pixels_HWC)
        return mix(self.view.pixels_HWC, pixels_HWC, self.open_HW)

    def _assemble(self, ground_HWC: Pixels, cutouts: list[Cutout | None]) -> Script[Attempt]:
        pixels_HWC = self._compose(ground_HWC, cutouts)
        found = yield from self.easel.look(pixels_HWC, self.labels)
        # Nothing changed outside the reach, so what is found there is the source's own.
        found = [one for one in found if share_on(self.reach_HW, one) > 0.3]
        believable = self.easel.settings.detect.confidence
        verdict = check(found, self.wanted, self.untouched, self.labels, self.settings.confidence, believable)
        return Attempt(ground_HWC, cutouts, pixels_HWC, verdict)
