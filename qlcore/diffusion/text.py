"""SDXL's two text encoders."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from transformers import CLIPTextModel, CLIPTextModelWithProjection, CLIPTokenizer

from qlcore.diffusion.loading import load_frozen
from qlcore.errors import ItemError
from qlcore.models import Models
from qlcore.weights import locate


class Prompts(NamedTuple):
    tokens_BND: Tensor
    pooled_BD: Tensor
    """The second encoder's CLIP embedding, which pairs with the image encoder's."""


class TextEncoders:
    def __init__(self, models: Models) -> None:
        folder = locate(models.pack, "backbone")
        self.device = models.device
        self.tokenizers = [CLIPTokenizer.from_pretrained(folder / name) for name in ("tokenizer", "tokenizer_2")]
        self.encoders = [
            load_frozen(CLIPTextModel, folder / "text_encoder", models.device, models.dtype),
            load_frozen(CLIPTextModelWithProjection, folder / "text_encoder_2", models.device, models.dtype),
        ]

    def check(self, prompt: str) -> None:
        """Fail a prompt that the encoders would have to cut."""
        for tokenizer in self.tokenizers:
            length = len(tokenizer(prompt, verbose=False).input_ids)
            if length > tokenizer.model_max_length:
                raise ItemError(
                    f"The text {prompt!r} is {length} tokens long, and this pack's text encoder takes "
                    f"{tokenizer.model_max_length}. Shorten it."
                )

    @torch.no_grad()
    def encode(self, prompts: Sequence[str]) -> Prompts:
        distinct = list(dict.fromkeys(prompts))
        for prompt in distinct:
            self.check(prompt)
        outputs = [
            encoder(
                tokenizer(distinct, padding="max_length", return_tensors="pt").input_ids.to(self.device),
                output_hidden_states=True,
            )
            for tokenizer, encoder in zip(self.tokenizers, self.encoders, strict=True)
        ]
        rows = [distinct.index(prompt) for prompt in prompts]
        tokens_BND = torch.cat([output.hidden_states[-2] for output in outputs], -1)
        return Prompts(tokens_BND[rows], outputs[1].text_embeds[rows])


def load_text(models: Models) -> TextEncoders:
    return TextEncoders(models)
