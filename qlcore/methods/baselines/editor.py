"""Any diffusers pipeline that edits a picture by an instruction, as the pack's `editors` describe it."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import diffusers
import torch
import transformers
from PIL import Image

from qlcore.batching import in_batches
from qlcore.canvas import canvas_size
from qlcore.edits import Target
from qlcore.errors import ItemError, Refused, unknown
from qlcore.language.instructions import phrase
from qlcore.methods.baselines.pipelines import at_source_size
from qlcore.methods.request import Edited, EditRequest
from qlcore.models import Models
from qlcore.pack import LORA_SUFFIX, EditorRef
from qlcore.settings import Settings
from qlcore.settings.editing import CanvasSettings
from qlcore.weights import locate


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
    if "width" in _parameters(pipeline):
        inputs |= dict(zip(("width", "height"), inputs["image"].size, strict=True))
    try:
        output = pipeline(
            prompt=ref.prompt.replace("{instruction}", instruction(request.target)),
            generator=torch.Generator().manual_seed(request.seed),
            output_type="np",
            **inputs,
            **ref.arguments,
        )
    except ValueError as error:
        return ItemError(
            f"{type(pipeline).__name__} turned this down: {error}. Check its size and arguments in the pack."
        )
    if any(getattr(output, "nsfw_content_detected", None) or ()):
        return ItemError("The editor's safety checker blanked this result. Try another seed.")
    pixels_HWC = output.images[0]
    return at_source_size(pixels_HWC[:, pixels_HWC.shape[1] // 2 :] if ref.diptych else pixels_HWC, request)


def _diptych(picture: Image.Image, width: int, tallness: float) -> dict[str, Any]:
    """The source twice, with the right half to be redrawn. IC-Edit was trained at one width, so that is fixed."""
    height = round(width * tallness / 16) * 16
    both, mask = Image.new("RGB", (2 * width, height)), Image.new("L", (2 * width, height))
    for left in (0, width):
        both.paste(picture.resize((width, height)), (left, 0))
    mask.paste(255, (width, 0, 2 * width, height))
    return {"image": both, "mask_image": mask}


def _parameters(pipeline: Any) -> set[str]:
    return set(inspect.signature(pipeline.__call__).parameters)


@cache
def _loader(role: str) -> Callable[[Models], Any]:
    return partial(_load, role)


def _load(role: str, models: Models) -> Any:
    ref: EditorRef = models.pack.model(role)
    for library in (diffusers, transformers):
        library.utils.logging.disable_progress_bar()
    pipeline = diffusers.DiffusionPipeline.from_pretrained(
        locate(models.pack, role), variant=ref.variant, torch_dtype=models.dtype, use_safetensors=True
    )
    # Some pipelines swallow arguments that they do not know.
    for name in ("image", *ref.arguments):
        if name not in _parameters(pipeline):
            raise Refused(unknown(f"argument of {role} ({type(pipeline).__name__})", name, _parameters(pipeline)))
    if ref.scheduler:
        schedulers = {kind.__name__: kind for kind in pipeline.scheduler.compatibles}
        if ref.scheduler not in schedulers:
            raise Refused(unknown(f"scheduler for {role}", ref.scheduler, schedulers))
        pipeline.scheduler = schedulers[ref.scheduler].from_config(pipeline.scheduler.config)
    if ref.lora:
        path = locate(models.pack, role + LORA_SUFFIX)
        pipeline.load_lora_weights(path.parent, weight_name=path.name, use_safetensors=True)
    pipeline.set_progress_bar_config(disable=True)
    return pipeline.to(models.device)
