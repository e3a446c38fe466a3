"""Trying an adapter that is still training: redraw the picture's objects from noise, and look for them."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from PIL import Image
from scipy.optimize import linear_sum_assignment

from qlcore.adapter.baked import BakedAdapter
from qlcore.boxes import area
from qlcore.detectors import detect
from qlcore.detectors.overlap import class_overlaps
from qlcore.errors import ItemError
from qlcore.inpainters import Inpainted, InpaintRequest, inpaint, inpaint_canvas
from qlcore.language.captions import counted
from qlcore.layout import Instance, Layout, cover_boxes
from qlcore.models import Models
from qlcore.settings import Settings, resolve

SAMPLING = {
    "anchored.steps": 8,
    "anchored.guided_share": 0.5,
    "anchored.adapter_share": 0.25,
    "inpaint.hold": True,
    "inpaint.deep_interval": 2,
}
"""Fixed, so that a change to the sampling of edits does not redo any fine-tune."""
MARGIN = 0.1
"""Of a box's size, around it in the mask."""
SMALLEST = 0.1
"""Of the frame's side. Smaller objects are edited in crops, where the adapter has no part."""
MATCH_IOU = 0.5
TOLERATED = 0.1
"""Share of the objects that may be wrong, which is left to repair."""


class Probe(NamedTuple):
    picture: Image.Image
    """At the inpainter's size."""
    wanted: list[Instance]


def plan_probe(models: Models, settings: Settings, picture: Image.Image, layout: Layout) -> Probe:
    """It asks for the commonest class, and of that only for objects that the detector finds in the source."""
    shown = picture.resize(inpaint_canvas(models.pack, settings, picture.size), Image.Resampling.LANCZOS)
    large = [one for one in layout.objects if area(one.box) >= SMALLEST**2]
    if not large:
        return Probe(shown, [])
    [(label, _)] = Counter(one.label for one in large).most_common(1)
    [found] = detect(models, "detector", [shown], [[label]], settings.detect.confidence)
    if isinstance(found, ItemError):
        return Probe(shown, [])
    return Probe(shown, _matched([one for one in large if one.label == label], found))


def layout_holds(
    models: Models, settings: Settings, probes: Sequence[Probe], adapters: Sequence[BakedAdapter], seeds: Sequence[int]
) -> list[bool]:
    """Whether each adapter passes its probe. With nothing to look for, there is nothing to learn."""
    requests = {
        index: InpaintRequest(
            picture,
            cover_boxes(wanted, picture.size, MARGIN),
            counted(wanted[0].label, len(wanted)),
            strength=1,
            seed=seeds[index],
            adapter=adapters[index],
            verbatim=True,
        )
        for index, (picture, wanted) in enumerate(probes)
        if wanted
    }
    answers = inpaint(models, resolve(settings.model_dump(), SAMPLING), list(requests.values()))
    drawn = {index: one.picture for index, one in zip(requests, answers, strict=True) if isinstance(one, Inpainted)}
    labels = [[probes[index].wanted[0].label] for index in drawn]
    seen = detect(models, "detector", list(drawn.values()), labels, settings.detect.confidence) if drawn else []
    holds = [not probe.wanted for probe in probes]
    for index, found in zip(drawn, seen, strict=True):
        if not isinstance(found, ItemError):
            wanted = probes[index].wanted
            holds[index] = len(wanted) - len(_matched(wanted, found)) <= TOLERATED * len(wanted)
    return holds


def _matched(wanted: Sequence[Instance], found: Sequence[Instance]) -> list[Instance]:
    """Those of `wanted` that each have a detection of their own."""
    near = class_overlaps(wanted, found) >= MATCH_IOU
    return [wanted[row] for row, column in zip(*linear_sum_assignment(near, True), strict=True) if near[row, column]]
