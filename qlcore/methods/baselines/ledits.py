"""LEDITS++ (Brack et al., 2024) on the pack's backbone, through diffusers' pipeline.

It inverts the source, then steers towards some concepts and away from others. It has no notion of number.
"""

from collections.abc import Iterator, Sequence

import torch
from diffusers import (
    AutoencoderKL,
    DPMSolverMultistepScheduler,
    LEditsPPPipelineStableDiffusionXL,
    UNet2DConditionModel,
)

from qlcore.batching import in_batches
from qlcore.canvas import canvas_size
from qlcore.diffusion.loading import load_frozen
from qlcore.diffusion.text import load_text
from qlcore.edits import Target
from qlcore.errors import ItemError
from qlcore.language.nouns import plural
from qlcore.methods.baselines.pipelines import at_source_size
from qlcore.methods.request import Edited, EditRequest
from qlcore.models import Models
from qlcore.settings import Settings
from qlcore.weights import locate

SIDE_MULTIPLE = 32


def edit(
    models: Models, settings: Settings, requests: Sequence[EditRequest]
) -> Iterator[tuple[int, Edited | ItemError]]:
    models.keep_only(load_text, load_ledits)
    # The pipeline applies one set of concepts to a whole batch, so edits go one at a time.
    return in_batches(requests, 1, lambda batch: [_edit_one(models, settings, request) for request in batch])


def concepts(target: Target) -> dict[str, bool]:
    """Each text to steer by, and whether to steer away from it."""
    edit = target.edit
    away = {plural(one.label): True for one in target.erased}
    if towards := edit.prompt or edit.scene or edit.style:
        return away | {towards: False}
    return away | {plural(one.label): False for one in target.drawn}


def _edit_one(models: Models, settings: Settings, request: EditRequest) -> Edited | ItemError:
    pipeline, options, steering = models.get(load_ledits), settings.baselines.ledits, concepts(request.target)
    try:
        for text in steering:
            models.get(load_text).check(text)
    except ItemError as error:
        return error
    width, height = (
        -(-side // SIDE_MULTIPLE) * SIDE_MULTIPLE for side in canvas_size(request.picture.size, settings.canvas)
    )
    pipeline.invert(
        request.picture.resize((width, height)),
        num_inversion_steps=settings.edit.steps,
        skip=options.skip,
        generator=torch.Generator().manual_seed(request.seed),
    )
    pixels_BHWC = pipeline(
        editing_prompt=list(steering),
        reverse_editing_direction=list(steering.values()),
        edit_guidance_scale=options.guidance,
        edit_threshold=options.threshold,
        output_type="np",
    ).images
    return at_source_size(pixels_BHWC[0], request, unet_passes=settings.edit.steps * (2 + len(steering)))


def load_ledits(models: Models) -> LEditsPPPipelineStableDiffusionXL:
    """With a UNet of its own, because the pipeline replaces the attention processors."""
    folder, text = locate(models.pack, "backbone"), models.get(load_text)
    pipeline = LEditsPPPipelineStableDiffusionXL(
        vae=load_frozen(AutoencoderKL, folder / "vae", models.device, models.dtype),
        unet=load_frozen(UNet2DConditionModel, folder / "unet", models.device, models.dtype),
        text_encoder=text.encoders[0],
        text_encoder_2=text.encoders[1],
        tokenizer=text.tokenizers[0],
        tokenizer_2=text.tokenizers[1],
        scheduler=DPMSolverMultistepScheduler.from_pretrained(folder / "scheduler", algorithm_type="sde-dpmsolver++"),
        add_watermarker=False,
    )
    pipeline.set_progress_bar_config(disable=True)
    return pipeline
