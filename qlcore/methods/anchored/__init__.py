"""The default method: hold what must not change, check each object, and repair the wrong ones."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from qlcore import detectors, inpainters
from qlcore.detectors.vocabulary import known_classes
from qlcore.edits import Target
from qlcore.erasers import load_eraser
from qlcore.errors import ItemError
from qlcore.layout import Instance
from qlcore.methods.anchored.backgrounds import lifted, on_transparency
from qlcore.methods.anchored.context import EditContext
from qlcore.methods.anchored.repair import opaque, with_repairs
from qlcore.methods.anchored.scheduling import Steps, run_together
from qlcore.methods.anchored.strategies import strategy_for
from qlcore.methods.request import Edited, EditRequest
from qlcore.models import Models
from qlcore.segmenters import load_segmenter
from qlcore.settings import Settings

EDITS_AT_ONCE = 8
PIXELS_AT_ONCE = 25_000_000
"""Without an inpainter there are no batches to fill, so few edits are under way and each is finished soon."""


def edit(
    models: Models, settings: Settings, requests: Sequence[EditRequest]
) -> Iterator[tuple[int, Edited | ItemError]]:
    models.keep_only(*inpainters.loaders(models.pack), *detectors.loaders("detector"), load_eraser, load_segmenter)
    eraser, classes = models.get(load_eraser), known_classes(models, "detector")
    edits = [_edit(EditContext(models.pack, settings, request, eraser, classes)) for request in requests]
    largest = max((request.picture.width * request.picture.height for request in requests), default=1)
    few = max(min(PIXELS_AT_ONCE // largest, EDITS_AT_ONCE), 1)
    return run_together(models, settings, edits, len(edits) if models.pack.draws else few)


def _edit(context: EditContext) -> Steps[Edited]:
    request = context.request
    steps, picture, adapter = request.target.steps or (request.target,), request.picture, request.adapter
    shown = {one: one for one in steps[0].kept + steps[0].erased + steps[0].bystanders}
    verdicts: list[bool | None] = []
    donors: list[str] = []
    for planned in steps:
        source, target = opaque(picture), _as_shown(planned, shown)
        best, passed = yield from with_repairs(context, source, target, strategy_for(context, source, target, adapter))
        staying = {one: shown[one] for one in planned.kept + planned.bystanders if one in shown}
        as_given = staying | {one: one for one in planned.drawn}
        shown = {one: best.objects[given] for one, given in as_given.items() if given in best.objects}
        picture, verdicts, donors = best.picture, [*verdicts, passed], [*donors, *best.donors]
        # The adapter knows the source's layout.
        adapter = None if planned.edit.kind in ("count", "layout") else adapter

    backgrounds = [step.edit.background for step in steps if step.edit.kind == "scene"]
    if backgrounds[-1:] == ["transparent"] and picture.mode != "RGBA":
        picture = on_transparency(lifted(picture, list(shown.values())), picture.size)
    return Edited(
        picture=picture,
        objects=tuple(shown.values()),
        donors=tuple(dict.fromkeys(donors)),
        attempts=context.attempts,
        check_passed=False if False in verdicts else None if None in verdicts else True,
        unet_passes=context.passes,
        repair_passes=context.repair_passes,
    )


def _as_shown(planned: Target, shown: Mapping[Instance, Instance]) -> Target:
    """A step's target with the objects as the steps before it really left them."""
    kept, bystanders = (
        tuple(shown[one] for one in group if one in shown) for group in (planned.kept, planned.bystanders)
    )
    return replace(
        planned, kept=kept, bystanders=bystanders, erased=tuple(shown.get(one, one) for one in planned.erased)
    )
