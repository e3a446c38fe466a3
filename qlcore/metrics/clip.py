"""CLIP similarity, from the encoders that the pack already has."""

from collections.abc import Sequence
from contextlib import suppress

import torch
from PIL import Image
from torch.nn.functional import normalize

from qlcore.batching import in_batches
from qlcore.errors import ItemError
from qlcore.metrics.request import ScoreRequest
from qlcore.models import Models

CHUNK = 32


def measure(models: Models, requests: Sequence[ScoreRequest]) -> list[float | None]:
    return clip_scores(models, [(request.result, request.target.prompt) for request in requests])


def clip_scores(models: Models, pairs: Sequence[tuple[Image.Image, str]]) -> list[float | None]:
    """100 times the cosine between each picture and its text. Each distinct picture and text is encoded once."""
    if not (pairs and models.pack.backbone and models.pack.image_encoder):
        return [None] * len(pairs)
    from qlcore.diffusion.text import load_text
    from qlcore.diffusion.vision import load_vision

    models.keep_only(load_text, load_vision)
    vision, text = models.get(load_vision), models.get(load_text)
    pictures = list({id(picture): picture for picture, _ in pairs}.values())
    prompts = []
    for prompt in dict.fromkeys(prompt for _, prompt in pairs):
        with suppress(ItemError):  # Too long to read whole: not measured.
            text.check(prompt)
            prompts.append(prompt)
    seen_rows = in_batches(pictures, CHUNK, lambda chunk: _unit_rows(vision.encode(chunk).embedding_BD))
    seen = {id(pictures[index]): row for index, row in seen_rows}
    meant_rows = in_batches(prompts, CHUNK, lambda chunk: _unit_rows(text.encode(chunk).pooled_BD))
    meant = {prompts[index]: row for index, row in meant_rows}
    return [_score(seen[id(picture)], meant.get(prompt)) for picture, prompt in pairs]


def _unit_rows(vectors_BD: torch.Tensor) -> list[torch.Tensor]:
    return list(normalize(vectors_BD.float()).cpu())


def _score(picture_D: torch.Tensor | ItemError, text_D: torch.Tensor | ItemError | None) -> float | None:
    # Widths differ where the pack's image encoder is not the one that was trained with its text encoder.
    if isinstance(picture_D, torch.Tensor) and isinstance(text_D, torch.Tensor) and picture_D.shape == text_D.shape:
        return 100 * float(picture_D @ text_D)
    return None
