"""The image encoder and SDXL's two text encoders, each text encoder trained as a CLIP pair with the image encoder."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers import (
    CLIPImageProcessor,
    CLIPTextConfig,
    CLIPTextModel,
    CLIPTextModelWithProjection,
    CLIPVisionConfig,
    CLIPVisionModelWithProjection,
)

from qlcore.datasets.scenes import SIZE
from recipe.corpus import Mix, draw_corpus
from recipe.tokenizer import TOKENS, build_tokenizer
from recipe.training import TrainingRun, fit

EMBEDDING = 64
"""Width of a text encoder, and of the shared space."""
TEMPERATURE = 0.05


def train(run: TrainingRun) -> None:
    corpus, tokenizer = draw_corpus(run, Mix()), build_tokenizer()
    ids_BN = tokenizer(corpus.prompts, padding="max_length", return_tensors="pt").input_ids.to(run.device)
    vision = CLIPVisionModelWithProjection(
        CLIPVisionConfig(
            image_size=SIZE,
            patch_size=8,
            hidden_size=96,
            intermediate_size=288,
            num_hidden_layers=4,
            num_attention_heads=3,
            projection_dim=EMBEDDING,
        )
    )
    first, second = (
        CLIPTextModelWithProjection(
            CLIPTextConfig(
                vocab_size=len(tokenizer),
                max_position_embeddings=TOKENS,
                hidden_size=EMBEDDING,
                intermediate_size=3 * EMBEDDING,
                num_hidden_layers=3,
                num_attention_heads=4,
                projection_dim=EMBEDDING,
                bos_token_id=tokenizer.bos_token_id,
                eos_token_id=tokenizer.eos_token_id,
                pad_token_id=tokenizer.pad_token_id,
            )
        )
        for _ in range(2)
    )
    encoders = nn.ModuleList([vision, first, second]).to(run.device)

    def loss_of(rows_B: Tensor) -> Tensor:
        with run.autocast():
            seen_BD = vision(corpus.pixels(rows_B)).image_embeds
            said = [encoder(ids_BN[rows_B]).text_embeds for encoder in (first, second)]
        return torch.stack([_contrastive(seen_BD.float(), said_BD.float()) for said_BD in said]).mean()

    fit(run, encoders, loss_of, rate=1.5e-3)

    # SDXL's first text encoder has no projection.
    plain = CLIPTextModel(first.config)
    plain.load_state_dict(first.text_model.state_dict())
    plain.half().save_pretrained(run.folder / "sdxl/text_encoder")
    second.half().save_pretrained(run.folder / "sdxl/text_encoder_2")
    tokenizer.save_pretrained(run.folder / "sdxl/tokenizer")
    tokenizer.save_pretrained(run.folder / "sdxl/tokenizer_2")
    vision.half().save_pretrained(run.folder / "ip-adapter/image_encoder")
    processor = CLIPImageProcessor(
        size={"shortest_edge": SIZE}, crop_size=SIZE, image_mean=[0.5] * 3, image_std=[0.5] * 3
    )
    processor.save_pretrained(run.folder / "ip-adapter/image_encoder")


def _contrastive(seen_BD: Tensor, said_BD: Tensor) -> Tensor:
    """Each picture must pick its own prompt from the batch, and each prompt its picture."""
    logits_BB = F.normalize(seen_BD) @ F.normalize(said_BD).T / TEMPERATURE
    return -(logits_BB.log_softmax(0) + logits_BB.log_softmax(1)).diagonal().mean() / 2
