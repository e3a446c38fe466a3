"""Any diffusers pipeline that takes a picture and a mask, as the pack's inpainter of the kind `diffusers`."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import diffusers
import torch
from PIL import Image

from qlcore.batching import in_batches
from qlcore.errors import ItemError, Refused, unknown
from qlcore.inpainters import Inpainted, InpaintRequest
from qlcore.models import Models
from qlcore.pack import InpainterRef, Options, Pack
from qlcore.pipelines import draw, load_pipeline, parameters
from qlcore.settings import Settings


def load_inpainter(models: Models) -> Any:
    class_for = partial(_pipeline_class, models.pack.model("inpainter"))
    return load_pipeline(models, "inpainter", ("prompt", "image", "mask_image"), class_for)


def loaders(pack: Pack) -> tuple[Callable[[Models], Any], ...]:
    return (load_inpainter,)


def inpaint(models: Models, settings: Settings, requests: Sequence[InpaintRequest]) -> list[Inpainted | ItemError]:
    def work(batch: list[InpaintRequest]) -> list[Inpainted | ItemError]:
        arguments = models.pack.model("inpainter").arguments
        return [_inpaint_one(models.get(load_inpainter), arguments, settings, request) for request in batch]

    # One at a time, since pipelines disagree on what a list of pictures means.
    return [answer for _, answer in in_batches(requests, 1, work)]


def _inpaint_one(
    pipeline: Any, arguments: Options, settings: Settings, request: InpaintRequest
) -> Inpainted | ItemError:
    worded = bool(request.prompt) and not request.verbatim
    offered = {
        "prompt": settings.inpaint.prompt.replace("{prompt}", request.prompt) if worded else request.prompt,
        "negative_prompt": settings.inpaint.negative_prompt if worded else None,
        "image": request.picture,
        "mask_image": Image.fromarray(request.mask).convert("L"),
        "width": request.picture.width,
        "height": request.picture.height,
        "strength": request.strength,
        # Pipelines round the steps that they run down, and refuse to run none.
        "num_inference_steps": max(settings.anchored.steps, math.ceil(1 / request.strength)),
    }
    inputs = {name: value for name, value in offered.items() if name in parameters(pipeline) and value is not None}
    passes = []
    network = getattr(pipeline, "transformer", None) or getattr(pipeline, "unet", None) or torch.nn.Identity()
    with network.register_forward_hook(lambda _, __, output: passes.append(len(output[0]))):
        picture = draw(pipeline, request.seed, **inputs | arguments)
    if isinstance(picture, ItemError):
        return picture
    return Inpainted(picture.resize(request.picture.size, Image.Resampling.LANCZOS), sum(passes))


def _pipeline_class(ref: InpainterRef, folder: Path) -> Any:
    names = [name for name in dir(diffusers) if name.endswith("Pipeline")]
    if ref.pipeline and ref.pipeline not in names:
        raise Refused(unknown("pipeline of diffusers", ref.pipeline, names))
    if ref.pipeline:
        return getattr(diffusers, ref.pipeline)
    own = diffusers.DiffusionPipeline.load_config(folder)["_class_name"]
    if own in names and "mask_image" in parameters(getattr(diffusers, own)):
        return getattr(diffusers, own)
    return diffusers.AutoPipelineForInpainting
