"""Loading and calling a whole diffusers pipeline, as a pack's editors and inpainter describe one."""

import inspect
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import diffusers
import numpy as np
import torch
import transformers
from PIL import Image

from qlcore.errors import ItemError, Refused, unknown
from qlcore.models import Models
from qlcore.pack import LORA_SUFFIX, PipelineRef
from qlcore.weights import locate

WORKING_BYTES = 4 * 2**30
"""Room beside the weights for one picture of a megapixel."""

log = logging.getLogger(__name__)


def load_pipeline(models: Models, role: str, needs: tuple[str, ...], class_for: Callable[[Path], Any]) -> Any:
    """The role's pipeline, as the class that `class_for` picks for its folder. Its call must take all of `needs`."""
    ref: PipelineRef = models.pack.model(role)
    folder = locate(models.pack, role)
    for library in (diffusers, transformers):
        library.utils.logging.disable_progress_bar()
    pipeline = class_for(folder).from_pretrained(folder, variant=ref.variant, dtype=models.dtype, use_safetensors=True)
    # Some pipelines swallow arguments that they do not know.
    for name in (*needs, *ref.arguments):
        if name not in parameters(pipeline):
            raise Refused(unknown(f"argument of {role} ({type(pipeline).__name__})", name, parameters(pipeline)))
    if ref.scheduler or ref.scheduler_options:
        pipeline.scheduler = _scheduler(pipeline.scheduler, ref, role)
    if ref.lora:
        path = locate(models.pack, role + LORA_SUFFIX)
        pipeline.load_lora_weights(path.parent, weight_name=path.name, use_safetensors=True)
    if getattr(pipeline, "watermark", None):  # SDXL's adds one if an optional package happens to be installed.
        pipeline.watermark = None
    pipeline.set_progress_bar_config(disable=True)
    _place(pipeline, models, role)
    return pipeline


def draw(pipeline: Any, seed: int, **inputs: Any) -> Image.Image | ItemError:
    """The pipeline's picture, at the size that it chose."""
    try:
        output = pipeline(generator=torch.Generator().manual_seed(seed), output_type="np", **inputs)
    except ValueError as error:
        return ItemError(
            f"{type(pipeline).__name__} turned this down: {error}. Check its size and arguments in the pack."
        )
    if any(getattr(output, "nsfw_content_detected", None) or ()):
        return ItemError("The pipeline's safety checker blanked this result. Try another seed.")
    # A pipeline's own conversion would turn NaN into a black picture.
    if not np.isfinite(pixels_HWC := output.images[0]).all():
        return ItemError("The pipeline gave non-finite pixels. Change runtime.dtype.")
    return Image.fromarray((pixels_HWC * 255).round().astype(np.uint8))


def parameters(pipeline: Any) -> set[str]:
    """The names that a pipeline, or its class, takes in a call."""
    return set(inspect.signature(pipeline.__call__).parameters)


def _scheduler(own: Any, ref: PipelineRef, role: str) -> Any:
    kinds = {kind.__name__: kind for kind in (type(own), *own.compatibles)}
    name = ref.scheduler or type(own).__name__
    # LCM's and TCD's go with few-step LoRAs, and take the usual config without being listed as compatible.
    if "beta_schedule" in own.config:
        kinds |= {kind.__name__: kind for kind in (diffusers.LCMScheduler, diffusers.TCDScheduler)}
    if name not in kinds:
        raise Refused(unknown(f"scheduler for {role}", name, kinds))
    options = inspect.signature(kinds[name].__init__).parameters.keys() - {"self"}
    for option in ref.scheduler_options.keys() - options:
        raise Refused(unknown(f"option of {name}", option, options))
    return kinds[name].from_config(own.config, **ref.scheduler_options)


def _place(pipeline: Any, models: Models, role: str) -> None:
    """On the device if it fits there, and otherwise in main memory, from where it goes to the GPU part by part."""
    parts = [part for part in pipeline.components.values() if isinstance(part, torch.nn.Module)]
    sizes = [sum(weight.nbytes for weight in part.parameters()) for part in parts]
    room = models.free_bytes() - WORKING_BYTES
    if models.device.type != "cuda" or sum(sizes) <= room:
        pipeline.to(models.device)
        return
    log.warning("The %s's %.0f GiB do not fit the GPU, so they are moved there as needed.", role, sum(sizes) / 2**30)
    offload = pipeline.enable_model_cpu_offload if max(sizes) <= room else pipeline.enable_sequential_cpu_offload
    offload(device=models.device)
