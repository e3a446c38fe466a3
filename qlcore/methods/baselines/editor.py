"""Any diffusers pipeline that edits a picture by an instruction, as the pack's `editors` describe it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import diffusers
from PIL import Image

from qlcore.batching import in_batches
from qlcore.canvas import canvas_size
from qlcore.edits import Target
from qlcore.errors import ItemError
from qlcore.language.instructions import phrase
from qlcore.methods.request import Edited, EditRequest
from qlcore.models import Models
from qlcore.pack import EditorRef
from qlcore.pipelines import draw, load_pipeline, parameters
from qlcore.settings import Settings
from qlcore.settings.editing import CanvasSettings


def edit(
    models: Models, settings: Settings, requests: Sequence[EditRequest], role: str
) -> Iterator[tuple[int, Edited | ItemError]]:
    models.keep_only(_loader(role))
    pipeline, ref = models.get(_loader(role)), models.pack.model(role)
    # One at a time, since pipelines disagree on what a list of pictures means.
    return in_batches(requests, 1, lambda batch: [_edit_one(pipeline, ref, request) for request in batch])


def instruction(target: Target) -> str:
    """The edit in words that name the class. An editor has no caption to tell it what "add two" refers to."""
    labels = {one.label for one in target.erased or target.objects}
    subject = target.edit.subject or (labels.pop() if len(labels) == 1 else None)
    return target.edit.prompt or phrase(replace(target.edit, subject=subject))


def _edit_one(pipeline: Any, ref: EditorRef, request: EditRequest) -> Edited | ItemError:
    width, height = canvas_size(request.picture.size, CanvasSettings(size=ref.size))
    inputs = (
        _diptych(request.picture, ref.size, height / width)
        if ref.diptych
        else {"image": request.picture.resize((width, height))}
    )
    if "width" in parameters(pipeline):
        inputs |= dict(zip(("width", "height"), inputs["image"].size, strict=True))
    prompt = ref.prompt.replace("{instruction}", instruction(request.target))
    picture = draw(pipeline, request.seed, prompt=prompt, **inputs, **ref.arguments)
    if isinstance(picture, ItemError):
        return picture
    if ref.diptych:
        picture = picture.crop((picture.width // 2, 0, *picture.size))
    return Edited(picture=picture.resize(request.picture.size, Image.Resampling.LANCZOS))


def _diptych(picture: Image.Image, width: int, tallness: float) -> dict[str, Any]:
    """The source twice, with the right half to be redrawn. IC-Edit was trained at one width, so that is fixed."""
    height = round(width * tallness / 16) * 16
    both, mask = Image.new("RGB", (2 * width, height)), Image.new("L", (2 * width, height))
    for left in (0, width):
        both.paste(picture.resize((width, height)), (left, 0))
    mask.paste(255, (width, 0, 2 * width, height))
    return {"image": both, "mask_image": mask}


@cache
def _loader(role: str) -> Callable[[Models], Any]:
    return partial(load_pipeline, role=role, needs=("image",), class_for=lambda _: diffusers.DiffusionPipeline)
