"""The UNet's training data: scenes as the trained autoencoder and CLIP encoders see them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from diffusers import AutoencoderKL
from torch import Tensor
from transformers import CLIPTextModel, CLIPTextModelWithProjection, CLIPTokenizer, CLIPVisionModelWithProjection

from recipe.corpus import Mix, draw_corpus
from recipe.hints import layout_maps
from recipe.training import TrainingRun


class Encoded(NamedTuple):
    latents_BCHW: Tensor
    text_BND: Tensor
    pooled_BD: Tensor
    image_BD: Tensor
    layout_BCHW: Tensor


def load_encoders(run: TrainingRun) -> dict[str, Any]:
    """The parts trained so far, under the names that SDXL's pipeline gives them."""
    sdxl = run.folder / "sdxl"
    if not ((sdxl / "vae").is_dir() and (sdxl / "tokenizer_2").is_dir()):
        raise SystemExit(f"The UNet needs the parts vae and clip in {run.folder}. Train them first.")
    return {
        "vae": AutoencoderKL.from_pretrained(sdxl / "vae"),
        "text_encoder": CLIPTextModel.from_pretrained(sdxl / "text_encoder"),
        "text_encoder_2": CLIPTextModelWithProjection.from_pretrained(sdxl / "text_encoder_2"),
        "tokenizer": CLIPTokenizer.from_pretrained(sdxl / "tokenizer"),
        "tokenizer_2": CLIPTokenizer.from_pretrained(sdxl / "tokenizer_2"),
    }


@torch.no_grad()
def encode_prompts(run: TrainingRun, parts: dict[str, Any], prompts: Sequence[str]) -> tuple[Tensor, Tensor]:
    """The tokens of both text encoders side by side, and the pooled text."""
    ids_BN = parts["tokenizer"](list(prompts), padding="max_length", return_tensors="pt").input_ids.to(run.device)
    encoders = (parts[name].to(run.device).float() for name in ("text_encoder", "text_encoder_2"))
    read = [encoder(ids_BN, output_hidden_states=True) for encoder in encoders]
    return torch.cat([output.hidden_states[-2] for output in read], -1), read[1].text_embeds


@torch.no_grad()
def encode_corpus(run: TrainingRun, parts: dict[str, Any]) -> Encoded:
    vision = CLIPVisionModelWithProjection.from_pretrained(run.folder / "ip-adapter/image_encoder")
    vae, vision = (model.to(run.device).float() for model in (parts["vae"], vision))
    corpus = draw_corpus(run, Mix())
    chunks = []
    for rows_B in torch.arange(run.scenes, device=run.device).split(500):
        pixels_BCHW = corpus.pixels(rows_B)
        chunks.append(
            Encoded(
                vae.encode(pixels_BCHW).latent_dist.mean * vae.config.scaling_factor,
                *encode_prompts(run, parts, [corpus.prompts[row] for row in rows_B.tolist()]),
                vision(pixels_BCHW).image_embeds,
                layout_maps(corpus.boxes_BN4[rows_B], corpus.classes_BN[rows_B] >= 0),
            )
        )
    return Encoded(*map(torch.cat, zip(*chunks, strict=True)))
