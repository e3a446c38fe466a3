"""Which way an edit is made, given its kind and the roles that the pack has."""

from typing import Any

from PIL import Image

from qlcore.adapter.baked import BakedAdapter
from qlcore.edits import Target
from qlcore.errors import ItemError
from qlcore.language.captions import counted
from qlcore.methods.anchored.attributes import Recolouring
from qlcore.methods.anchored.backgrounds import Background
from qlcore.methods.anchored.context import EditContext
from qlcore.methods.anchored.donors import candidates
from qlcore.methods.anchored.drawing import Drawing
from qlcore.methods.anchored.moving import Moving
from qlcore.methods.anchored.objects import Maker, ObjectEdit
from qlcore.methods.anchored.pasting import Pasting
from qlcore.methods.anchored.repair import Strategy
from qlcore.methods.anchored.scenes import Scene
from qlcore.methods.anchored.styles import Style


def strategy_for(
    context: EditContext, source: Image.Image, target: Target, adapter: BakedAdapter | None
) -> Strategy[Any]:
    edit = target.edit
    if edit.background:
        return Background(source, target, context.request.background)
    if edit.kind == "scene":
        return Scene(context, source, target, adapter)
    if edit.kind == "style":
        return Style(context, source, target, adapter)
    return ObjectEdit(context, source, target, _maker(context, source, target, adapter) if target.drawn else None)


def _maker(context: EditContext, source: Image.Image, target: Target, adapter: BakedAdapter | None) -> Maker:
    edit, label, bank = target.edit, target.drawn[0].label, context.request.bank
    if edit.kind == "layout":
        return Moving(source, target)
    if edit.kind == "attribute":
        if not edit.material:
            return Recolouring(target)
        context.require_inpainter("change what an object is made of")
        return Drawing(context, source, target, None)

    donors = candidates(label, source, target.kept + target.erased + target.bystanders, bank)
    supplied = any(donor.key for donor in donors)
    # What the detector cannot find could be drawn, but then neither checked nor labelled.
    if context.pack.draws and not supplied and (context.findable([label]) or not donors):
        return Drawing(context, source, target, adapter if edit.kind == "class" else None)
    if not donors:
        raise ItemError(
            f"There is no whole {label} to copy, in the picture or in the object bank. Name a data set with labelled "
            f"{counted(label, None)} in --objects, or use --models sdxl, which draws them."
        )
    return Pasting(context, source, target, donors)
