"""Scene edits: draw the new scene around the held objects, then put their own pixels back."""

import numpy as np
from PIL import Image

from qlcore.detectors.overlap import apart_from
from qlcore.layout import Mask, share_on
from qlcore.methods.anchored.check import Check, check
from qlcore.methods.anchored.easel import Easel
from qlcore.methods.anchored.scripts import Script
from qlcore.methods.anchored.views import WHOLE, View
from qlcore.methods.request import EditRequest
from qlcore.retouch.footprints import footprint
from qlcore.retouch.matting import matte, outlines
from qlcore.retouch.pixels import Pixels, dilate, erode, mix


def change_scene(easel: Easel, job: EditRequest) -> Script[tuple[Image.Image, bool]]:
    view, target = View(job.picture, WHOLE, easel.settings.canvas), job.target
    objects, believable = list(target.kept), easel.settings.detect.confidence
    shapes = outlines(view.pixels_HWC, objects, objects)
    held_HW: Mask = np.any(shapes, 0)
    colour_HWC, alpha_HW = matte(view.pixels_HWC, held_HW)

    def inspect(ground_HWC: Pixels) -> Script[Check]:
        found = yield from easel.look(mix(ground_HWC, colour_HWC, alpha_HW), target.labels)
        # The objects are the source's own pixels, so only a stray can be wrong.
        return check(found, [], objects, target.labels, believable, believable)

    drawing = yield from easel.paint(view.size, target.prompt, 1, view.pixels_HWC, ~erode(held_HW, 1), job.adapter)
    # The drawing's objects bulge beyond the held ones. What sticks out would be a halo.
    found = yield from easel.look(drawing, target.labels)
    twins = [one for one in found if one.label in target.labels and share_on(held_HW, one) > 0.2]
    drawn = [*twins, *apart_from(objects, twins)]
    under_HW = dilate(held_HW, max(view.size) / 64)
    hole_HW = footprint(drawing, drawn, outlines(drawing, drawn, drawn), under_HW) | under_HW
    ground_HWC = yield from easel.erase(drawing, hole_HW, hole_HW)
    verdict = yield from inspect(ground_HWC)

    for attempt in range(2, easel.settings.anchored.rounds + 2):
        if verdict.passed:
            break
        easel.begin(attempt)
        hole_HW = footprint(ground_HWC, verdict.strays, outlines(ground_HWC, verdict.strays, []), under_HW)
        tried_HWC = yield from easel.erase(ground_HWC, hole_HW, hole_HW)
        tried = yield from inspect(tried_HWC)
        if tried.merit > verdict.merit:
            ground_HWC, verdict = tried_HWC, tried
    return view.merged(mix(ground_HWC, colour_HWC, alpha_HW)), verdict.passed
