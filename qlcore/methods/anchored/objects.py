"""Class and count edits: the large objects in the whole frame, then the small ones in enlarged crops."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

from PIL import Image

from qlcore.boxes import Box
from qlcore.detectors.overlap import overlaps
from qlcore.layout import Instance
from qlcore.methods.anchored.easel import Easel
from qlcore.methods.anchored.scripts import Script
from qlcore.methods.anchored.sitting import Sitting
from qlcore.methods.anchored.views import ENLARGED, WHOLE, View, windows
from qlcore.methods.request import EditRequest
from qlcore.occlusion import cut_by_frame, supports
from qlcore.retouch.cutouts import Cutout
from qlcore.retouch.matting import outlines


def change_objects(easel: Easel, job: EditRequest) -> Script[tuple[Image.Image, bool]]:
    target, picture, passed = job.target, job.picture, True
    boxes = [one.box for one in target.drawn or target.erased]
    # Something that the objects are on, such as a table, is ground: it is redrawn where they were.
    standing = tuple(other for other in target.bystanders if not supports(other.box, boxes))
    source_view = lru_cache(1)(lambda window: View(job.picture, window, easel.settings.canvas))
    donors = _donors(job, source_view)
    done: tuple[Instance, ...] = ()
    waiting = list(target.erased)
    for window, group in windows(boxes, picture.size, easel.settings.anchored.small_object):
        drawn, erased = (tuple(every[i] for i in group if every) for every in (target.drawn, target.erased))
        waiting = [one for one in waiting if one not in erased]
        part = replace(target, kept=target.kept + done, drawn=drawn, erased=erased, bystanders=standing)
        view = source_view(window) if picture is job.picture else View(picture, window, easel.settings.canvas)
        # The adapter knows the source's layout, and in the whole frame only.
        adapter = job.adapter if window == WHOLE and target.edit.kind == "class" else None
        best = yield from Sitting(easel, view, part, waiting, donors).run(adapter)
        picture, passed, done = view.merged(best.pixels_HWC), passed and best.check.passed, done + drawn
        if target.edit.kind == "class" and best.check.passed:
            donors = [*donors, *filter(None, best.cutouts)]
    return picture, passed


def _donors(job: EditRequest, view_of: Callable[[Box], View]) -> list[Cutout]:
    """The source's clearest objects of the class that is to be drawn."""
    target = job.target

    def flaws(one: Instance) -> tuple[bool, bool]:
        return cut_by_frame(one.box), bool(overlaps([one], target.kept).sum() > 1.03)

    alike = [one for one in target.kept if target.drawn and one.label == target.target_class]
    ranked = sorted(alike, key=lambda one: (flaws(one), -one.score))
    donors = []
    for one in ranked[: max(len(target.drawn), 3)]:
        if flaws(one) == flaws(ranked[0]):
            [(window, _)] = windows([one.box], job.picture.size, ENLARGED / 2)
            view = view_of(window)
            [shape] = outlines(view.pixels_HWC, view.inward([one]), view.inward(target.kept))
            donors += [Cutout.lift(view.pixels_HWC, shape)] if shape.any() else []
    return donors
