"""ImageReward (Xu et al., 2023) on transformers' BLIP classes, in batches.

The authors' package no longer imports beside current transformers, and scores one picture at a time.
"""

import pickle
import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

import torch
from PIL import Image
from torch import nn
from torchvision import transforms
from transformers import BertTokenizer, BlipTextConfig, BlipTextModel, BlipVisionConfig, BlipVisionModel
from transformers.utils.constants import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

from qlcore.batching import in_batches
from qlcore.errors import ItemError, Refused
from qlcore.models import Models
from qlcore.threads import in_threads
from qlcore.weights import locate

CHUNK = 32
SIDE, PATCH, HEAD_WIDTH, TOKENS = 224, 16, 64, 35
MEAN, STD = 0.16717362830052426, 1.0333394966054072
"""Of the raw output over the authors' data."""
HEAD_LAYERS = (0, 2, 4, 6, 7)
"""The linear layers' places in the authors' head. The others are dropout."""
RENAMED = {
    "blip.visual_encoder.cls_token": "vision.embeddings.class_embedding",
    "blip.visual_encoder.pos_embed": "vision.embeddings.position_embedding",
    "blip.visual_encoder.patch_embed.proj.": "vision.embeddings.patch_embedding.",
    "blip.visual_encoder.blocks.": "vision.encoder.layers.",
    "blip.visual_encoder.norm.": "vision.post_layernorm.",
    ".norm1.": ".layer_norm1.",
    ".norm2.": ".layer_norm2.",
    ".attn.qkv.": ".self_attn.qkv.",
    ".attn.proj.": ".self_attn.projection.",
    "blip.text_encoder.": "text.",
    **{f"mlp.layers.{place}.": f"head.{index}." for index, place in enumerate(HEAD_LAYERS)},
}
"""Parts of the checkpoint's keys, and ours."""
UNUSED = ("blip.vision_proj.", "blip.text_proj.", "blip.text_encoder.embeddings.position_ids")

# The model was trained on centre crops, so it does not see the ends of a wide picture.
_square = transforms.Compose(
    [transforms.Resize(SIDE, transforms.InterpolationMode.BICUBIC), transforms.CenterCrop(SIDE)]
)
_normalise = transforms.Compose([transforms.ToTensor(), transforms.Normalize(OPENAI_CLIP_MEAN, OPENAI_CLIP_STD)])


class RewardNetwork(nn.Module):
    """The defaults are the published model's sizes."""

    def __init__(
        self, vision_width: int = 1024, vision_depth: int = 24, text_width: int = 768, text_depth: int = 12
    ) -> None:
        super().__init__()
        vision = BlipVisionConfig(**_sizes(vision_width, vision_depth), image_size=SIDE, patch_size=PATCH)
        vision.layer_norm_eps = 1e-6
        self.vision = BlipVisionModel(vision)
        text = BlipTextConfig(**_sizes(text_width, text_depth), encoder_hidden_size=vision_width)
        self.text = BlipTextModel(text, add_pooling_layer=False)
        self.head = nn.Sequential(*(nn.Linear(*pair) for pair in pairwise((text_width, 1024, 128, 64, 16, 1))))

    def forward(self, pixels_BCHW: torch.Tensor, ids_BN: torch.Tensor, present_BN: torch.Tensor) -> torch.Tensor:
        patches_BND = self.vision(pixels_BCHW).last_hidden_state
        tokens_BND = self.text(ids_BN, present_BN, encoder_hidden_states=patches_BND).last_hidden_state
        return (self.head(tokens_BND[:, 0])[:, 0] - MEAN) / STD


def _sizes(width: int, depth: int) -> dict[str, int]:
    return {
        "hidden_size": width,
        "intermediate_size": 4 * width,
        "num_hidden_layers": depth,
        "num_attention_heads": width // HEAD_WIDTH,
    }


def image_rewards(models: Models, pairs: Sequence[tuple[Image.Image, str]]) -> list[float | None]:
    """None for a prompt that the model could read only in part."""
    models.keep_only(load_reward)
    network, tokenizer = models.get(load_reward)

    @torch.inference_mode()
    def work(chunk: Sequence[tuple[Image.Image, str]]) -> list[float | None]:
        squares = in_threads(_square, [picture for picture, _ in chunk])
        pixels_BCHW = torch.stack([_normalise(picture) for picture in squares]).to(models.device)
        texts = [text for _, text in chunk]
        words = tokenizer(texts, padding="max_length", truncation=True, max_length=TOKENS, return_tensors="pt")
        rewards = network(pixels_BCHW, words.input_ids.to(models.device), words.attention_mask.to(models.device))
        whole = [len(ids) <= TOKENS for ids in tokenizer(texts).input_ids]
        return [reward if fits else None for reward, fits in zip(rewards.tolist(), whole, strict=True)]

    results = dict(in_batches(pairs, CHUNK, work))
    return [None if isinstance(result := results[index], ItemError) else result for index in range(len(pairs))]


def load_reward(models: Models) -> tuple[RewardNetwork, BertTokenizer]:
    """In float32 on every device: the head's five linear layers magnify rounding."""
    try:
        checkpoint = torch.load(locate(models.pack, "reward"), map_location="cpu", weights_only=True, mmap=True)
        state = {_rename(key): value for key, value in checkpoint.items() if not key.startswith(UNUSED)}
        with torch.device("meta"):
            network = RewardNetwork(
                state["vision.post_layernorm.weight"].numel(),
                _depth(state, "vision"),
                state["head.0.weight"].shape[1],
                _depth(state, "text"),
            )
        network.load_state_dict(state, assign=True)
    except (pickle.UnpicklingError, KeyError, RuntimeError) as error:
        raise Refused(f"{models.pack.reward} is not a plain and complete ImageReward checkpoint: {error}") from error
    # This buffer is in no state dict, so it is still on the meta device.
    network.text.embeddings.position_ids = torch.arange(TOKENS)[None]
    tokenizer = BertTokenizer.from_pretrained(locate(models.pack, "reward_tokenizer"))
    return network.to(models.device, torch.float32).eval(), tokenizer


def _rename(key: str) -> str:
    for theirs, ours in RENAMED.items():
        key = key.replace(theirs, ours)
    return key


def _depth(state: Mapping[str, torch.Tensor], tower: str) -> int:
    return 1 + max(int(match[1]) for key in state if (match := re.match(rf"{tower}\.encoder\.layers?\.(\d+)", key)))
