"""Style edits: redraw everything part of the way, and less far where that lost or added an object."""

from PIL import Image

from qlcore.layout import cover_boxes
from qlcore.methods.anchored.check import Check, check
from qlcore.methods.anchored.easel import GENTLER, Easel
from qlcore.methods.anchored.scripts import Script
from qlcore.methods.anchored.views import WHOLE, View
from qlcore.methods.request import EditRequest
from qlcore.retouch.footprints import MARGIN
from qlcore.retouch.healing import match_colours
from qlcore.retouch.pixels import Pixels, dilate, feather, mix


def change_style(easel: Easel, job: EditRequest) -> Script[tuple[Image.Image, bool]]:
    view, target = View(job.picture, WHOLE, easel.settings.canvas), job.target
    strength, believable = easel.settings.anchored.style_strength, easel.settings.detect.confidence
    unit = max(view.size) / 128

    def inspect(pixels_HWC: Pixels) -> Script[Check]:
        found = yield from easel.look(pixels_HWC, target.labels)
        return check(found, target.kept, target.bystanders, target.labels, believable, believable)

    best_HWC = yield from easel.paint(view.size, target.prompt, strength, view.pixels_HWC, None, job.adapter)
    verdict = yield from inspect(best_HWC)
    for attempt in range(2, easel.settings.anchored.rounds + 2):
        if verdict.passed:
            break
        easel.begin(attempt)
        strength *= GENTLER
        faults = [*(target.kept[index] for index in verdict.wrong), *verdict.strays]
        free_HW = cover_boxes(faults, view.size, MARGIN)
        blend_HW, around_HW = feather(free_HW, 4 * unit), ~dilate(free_HW, unit)
        start_HWC = mix(best_HWC, match_colours(view.pixels_HWC, best_HWC, around_HW, unit), blend_HW)
        drawing = yield from easel.paint(view.size, target.prompt, strength, start_HWC, free_HW, job.adapter)
        tried_HWC = mix(best_HWC, match_colours(drawing, best_HWC, around_HW, unit), blend_HW)
        tried = yield from inspect(tried_HWC)
        if tried.merit > verdict.merit:
            best_HWC, verdict = tried_HWC, tried
    return view.merged(best_HWC), verdict.passed
