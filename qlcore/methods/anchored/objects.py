"""Class and count edits: erase objects, draw new ones, and take nothing from a drawing but the objects in it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from qlcore.adapter.baked import BakedAdapter
from qlcore.boxes import grow, ious
from qlcore.detectors.overlap import apart_from, overlaps
from qlcore.language.captions import counted, describe
from qlcore.layout import Instance, Mask, cover
from qlcore.methods.anchored.check import Check, check, pair
from qlcore.methods.anchored.easel import Easel
from qlcore.methods.anchored.scripts import Script
from qlcore.methods.anchored.views import ENLARGED, WHOLE, View, windows
from qlcore.methods.job import EditJob
from qlcore.placement import supports
from qlcore.retouch.cutouts import Cutout
from qlcore.retouch.matting import footprint, outlines
from qlcore.retouch.pixels import Pixels, dilate, mix
from qlcore.settings.editing import CanvasSettings

MARGIN = 0.12
"""Share of its size by which an edit may reach beyond an object's box."""
NEAR_IOU = 0.3
"""A drawn object this near to its box can be moved into it."""
PLACED_IOU = 0.8


def change_objects(easel: Easel, job: EditJob) -> Script[tuple[Image.Image, bool]]:
    target, picture, passed = job.target, job.picture, True
    changes = target.drawn or target.erased
    # Something that the objects are on, such as a table, is ground: it is redrawn where they were.
    standing = [other for other in target.bystanders if not supports(other.box, [one.box for one in changes])]
    donors = _donors(job, easel.settings.canvas)
    for window, group in windows([one.box for one in changes], picture.size, easel.settings.anchored.small_object):
        view = View(picture, window, easel.settings.canvas)
        drawn, erased = ([every[i] for i in group if every] for every in (target.drawn, target.erased))
        elsewhere = [replace(one, mask=None) for index, one in enumerate(changes) if index not in group]
        untouched = [*target.kept, *standing]
        sitting = _Sitting(easel, view, view.inward(drawn), view.inward(untouched), view.inward(elsewhere), donors)
        # The adapter knows the source's layout, and in the whole frame only.
        adapter = job.adapter if window == WHOLE and target.edit.kind == "class" else None
        best = yield from sitting.run(view.inward(erased), job, adapter)
        picture, passed = view.merged(best.pixels_HWC), passed and best.check.passed
    return picture, passed


def _donors(job: EditJob, canvas: CanvasSettings) -> list[Cutout]:
    """The source's clearest objects of the class that is to be added."""
    target = job.target
    alike = [one for one in target.kept if target.drawn and one.label == target.target_class]

    def flaws(one: Instance) -> tuple[bool, bool, float]:
        others = [other.box for other in target.kept if other is not one]
        return min(one.box) < 0.004 or max(one.box) > 0.996, bool(ious([one.box], others).sum() > 0.03), -one.score

    ranked = sorted(alike, key=flaws)
    clearest = [one for one in ranked[: max(len(target.drawn), 3)] if flaws(one)[:2] == flaws(ranked[0])[:2]]
    donors = []
    for one in clearest:
        [(window, _)] = windows([one.box], job.picture.size, ENLARGED / 2)
        view = View(job.picture, window, canvas)
        [shape] = outlines(view.pixels_HWC, view.inward([one]), view.inward(target.kept))
        if shape.any():
            donors.append(Cutout.lift(view.pixels_HWC, shape))
    return donors


@dataclass(frozen=True)
class _Attempt:
    ground_HWC: Pixels
    cutouts: list[Cutout | None]
    pixels_HWC: Pixels
    check: Check


class _Sitting:
    """The work on one view."""

    def __init__(
        self,
        easel: Easel,
        view: View,
        wanted: list[Instance],
        untouched: list[Instance],
        elsewhere: list[Instance],
        donors: list[Cutout],
    ) -> None:
        self.easel, self.view, self.wanted, self.donors = easel, view, wanted, donors
        self.untouched, self.elsewhere = untouched, elsewhere
        self.settings = easel.settings.anchored

    def run(self, erased: list[Instance], job: EditJob, adapter: BakedAdapter | None) -> Script[_Attempt]:
        size, source_HWC = self.view.size, self.view.pixels_HWC
        self.labels = job.target.labels
        self.prompt = job.target.edit.prompt or describe(one.label for one in self.wanted)
        self.reach_HW = _boxes([*self.wanted, *erased], size)
        near = [one for one in self.untouched if (cover([one], size) & dilate(self.reach_HW, 2)).any()]
        shapes = outlines(source_HWC, [*erased, *near], [*self.untouched, *self.elsewhere])
        self.guarded_HW = np.any([np.zeros_like(self.reach_HW), *shapes[len(erased) :]], 0)
        self.others_HW = dilate(self.guarded_HW | cover([*self.untouched, *self.elsewhere], size), max(size) / 40)

        self.easel.begin(1)
        ground_HWC = source_HWC
        if erased:
            hole_HW = footprint(erased, shapes[: len(erased)], size) & self.reach_HW & ~self.guarded_HW
            ground_HWC = yield from self.easel.erase(source_HWC, hole_HW, self.others_HW)
        cutouts: list[Cutout | None] = [None] * len(self.wanted)
        if adapter:
            free_HW = self.reach_HW & ~self.guarded_HW
            strength = self.settings.class_strength
            drawing = yield from self.easel.paint(size, self.prompt, strength, ground_HWC, free_HW, adapter)
            cutouts = yield from self._lift(drawing, cutouts, range(len(cutouts)))
        elif self.wanted:
            cutouts = yield from self._seed(ground_HWC, cutouts, range(len(cutouts)), self.donors)
        best = yield from self._assemble(ground_HWC, cutouts)

        for attempt in range(2, self.settings.rounds + 2):
            if best.check.passed:
                break
            self.easel.begin(attempt)
            best = yield from self._repair(best)
        return best

    def _repair(self, best: _Attempt) -> Script[_Attempt]:
        ground_HWC, cutouts = best.ground_HWC, best.cutouts
        on_new = overlaps(best.check.strays, self.wanted) > 0.15
        # A stray on a new object means that the object can be read two ways. One elsewhere is left of an old one.
        wrong = sorted({*best.check.wrong, *np.flatnonzero(on_new.any(0)).tolist()})
        if leftovers := [one for one, on in zip(best.check.strays, on_new, strict=True) if not on.any()]:
            hole_HW = _boxes(leftovers, self.view.size) & self.reach_HW & ~self.guarded_HW
            ground_HWC = yield from self.easel.erase(ground_HWC, hole_HW, self.others_HW)
        if wrong:
            right = sorted(set(range(len(cutouts))) - set(wrong), key=lambda index: -best.check.scores[index])
            donors = [cutout for index in right[:3] if (cutout := cutouts[index])] or self.donors
            cutouts = yield from self._seed(ground_HWC, cutouts, wrong, donors)
        tried = yield from self._assemble(ground_HWC, cutouts)
        worse = [index for index in wrong if tried.check.scores[index] < best.check.scores[index]]
        if 0 < len(worse) < len(wrong):
            mixed = [best.cutouts[i] if i in worse else cutout for i, cutout in enumerate(cutouts)]
            tried = max(tried, (yield from self._assemble(ground_HWC, mixed)), key=lambda one: one.check.merit)
        return max(best, tried, key=lambda one: one.check.merit)

    def _seed(
        self, ground_HWC: Pixels, cutouts: list[Cutout | None], slots: Sequence[int], donors: list[Cutout]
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
        free_HW = _boxes([self.wanted[slot] for slot in slots], size) & ~self.guarded_HW
        start_HWC = self._compose(ground_HWC, seeded)
        drawing = yield from self.easel.paint(size, self.prompt, self.settings.seed_strength, start_HWC, free_HW)
        return (yield from self._lift(drawing, cutouts, slots))

    def _draw_apart(self) -> Script[list[Cutout]]:
        """With no good object to copy, draw some in a picture of their own."""
        label = self.wanted[0].label
        drawing = yield from self.easel.paint(self.view.size, counted(label, 2), 1)
        found = [one for one in (yield from self.easel.look(drawing, [label])) if one.label == label]
        lifted = [Cutout.lift(drawing, shape) for shape in outlines(drawing, found[:1], found) if shape.any()]
        return lifted

    def _lift(self, drawing: Pixels, cutouts: list[Cutout | None], slots: Sequence[int]) -> Script[list[Cutout | None]]:
        """The cutouts, with each slot's replaced by what the drawing has there."""
        found = yield from self.easel.look(drawing, self.labels)
        partners = pair([self.wanted[slot] for slot in slots], found, NEAR_IOU)
        others = [one for one in found if one.score >= self.easel.settings.detect.confidence]
        lifted = list(cutouts)
        for slot, partner in zip(slots, partners, strict=True):
            # Where the detector sees nothing, whatever stands out in the box is still the best there is.
            drawn = partner or self.wanted[slot]
            [shape] = outlines(drawing, [drawn], apart_from(others, [drawn]))
            shape &= ~self.guarded_HW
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
        return mix(self.view.pixels_HWC, pixels_HWC, self.reach_HW & ~self.guarded_HW)

    def _assemble(self, ground_HWC: Pixels, cutouts: list[Cutout | None]) -> Script[_Attempt]:
        pixels_HWC = self._compose(ground_HWC, cutouts)
        found = yield from self.easel.look(pixels_HWC, self.labels)
        # Nothing changed outside the reach, so what is found there is the source's own.
        found = [one for one in found if self.reach_HW[cover([one], self.view.size)].mean() > 0.3]
        believable = self.easel.settings.detect.confidence
        known = [*self.untouched, *self.elsewhere]
        verdict = check(found, self.wanted, known, self.labels, self.settings.confidence, believable)
        return _Attempt(ground_HWC, cutouts, pixels_HWC, verdict)


def _boxes(instances: Sequence[Instance], size: tuple[int, int]) -> Mask:
    return cover([Instance(one.label, grow(one.box, MARGIN)) for one in instances], size)
