"""SDXL's UNet, conditioned by keys and values that are projected once and not at every step."""

from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import torch
from diffusers import EulerDiscreteScheduler, UNet2DConditionModel
from torch import Tensor

from qlcore.canvas import Size
from qlcore.diffusion.blocks import PLAIN, Blocks
from qlcore.diffusion.loading import load_frozen
from qlcore.diffusion.lora import merge_lora
from qlcore.diffusion.support import UNetRole, check_supported, scheduler_config, unet_role
from qlcore.diffusion.text import Prompts
from qlcore.diffusion.upsampling import merge_upsamplers
from qlcore.models import Models
from qlcore.pack import LORA_SUFFIX, Pack
from qlcore.weights import locate

SDXL_BYTES = 5_135_000_000


class Condition(NamedTuple):
    added_BD: Tensor
    """The embedding of the pooled text and the picture's size."""
    text: Mapping[str, Tensor]
    """Keys and values by layer name; empty without text."""
    image: Mapping[str, Tensor]
    """The same for the image branch, at the site's layers only."""


class Prediction(NamedTuple):
    output_BCHW: Tensor
    """The noise, or the velocity."""
    deep_BCHW: Tensor
    """What the levels below the outer one gave."""


class Denoiser:
    def __init__(self, models: Models, role: UNetRole = "backbone") -> None:
        pack = models.pack
        check_supported(pack, role)
        self.device, self.dtype = models.device, models.dtype
        self.scheduler = EulerDiscreteScheduler.from_config(scheduler_config(pack, role))
        self.predicts_velocity = self.scheduler.config.prediction_type == "v_prediction"
        self.unet = load_frozen(UNet2DConditionModel, locate(pack, role) / "unet", self.device, self.dtype)
        self.sees_mask = self.unet.config.in_channels > self.unet.config.out_channels
        if role == "inpainter" and pack.model(role).lora:
            merge_lora(self.unet, locate(pack, role + LORA_SUFFIX))
        self.unet.to(memory_format=torch.channels_last)
        self._bytes = sum(weight.nbytes for weight in self.unet.parameters())
        merge_upsamplers(self.unet.up_blocks)
        self.ip_numbers = {
            name.removesuffix(".attn2.processor"): number
            for number, name in enumerate(self.unet.attn_processors)
            if ".attn2." in name
        }
        """Each transformer layer's number in an IP-Adapter checkpoint, which counts down, up, then mid."""
        self.layers = {name: self.unet.get_submodule(name) for name in self.ip_numbers}
        self._names = {block: name for name, block in self.layers.items()}
        for block in self.layers.values():
            block.attn1.fuse_projections()
            block.attn2.fuse_projections()
            del block.attn1.to_q, block.attn1.to_k, block.attn1.to_v, block.attn2.to_k, block.attn2.to_v
        self.unet.requires_grad_(False)

    def relative_cost(self, size: Size) -> float:
        """Roughly how a pass at `size` compares, in work and in memory, with one of 16-bit SDXL at 512 px."""
        return self._bytes / SDXL_BYTES * size[0] * size[1] / 512**2

    def site_layers(self, site: str) -> list[str]:
        return [name for name in self.layers if site == "all" or name.startswith(f"{site}.")]

    def split(self, site: str, keys_values_BND: Tensor) -> dict[str, Tensor]:
        """An adapter's keys and values, which lie side by side, by layer."""
        names = self.site_layers(site)
        widths = [2 * self.layers[name].attn2.inner_dim for name in names]
        parts = keys_values_BND.to(self.device, self.dtype).split(widths, -1)
        return {name: part.contiguous() for name, part in zip(names, parts, strict=True)}

    def condition(self, prompts: Prompts | None, rows: int, size: Size, image: Mapping[str, Tensor]) -> Condition:
        """One prompt serves every row. No prompt is SDXL's unconditional input: zeros, not the empty text."""
        width, height = size
        time_ids = torch.tensor([height, width, 0, 0, height, width], device=self.device)
        framing_D = self.unet.add_time_proj(time_ids).flatten().to(self.dtype)
        if prompts is None:
            text = {}
            pooled_BD = framing_D.new_zeros(1, self.unet.add_embedding.linear_1.in_features - len(framing_D))
        else:
            tokens_BND, pooled_BD = prompts
            text = {name: block.attn2.to_kv(tokens_BND).expand(rows, -1, -1) for name, block in self.layers.items()}
        added_BD = self.unet.add_embedding(torch.cat([pooled_BD.expand(rows, -1), framing_D.expand(rows, -1)], -1))
        return Condition(added_BD, text, image)

    def __call__(
        self,
        x_BCHW: Tensor,
        timestep_B: Tensor,
        condition: Condition,
        blocks: Blocks = PLAIN,
        deep_BCHW: Tensor | None = None,
    ) -> Prediction:
        """Given an earlier pass's `deep` features, only the outer level runs (DeepCache; Ma et al., 2024).

        The weights are frozen, so nothing before the site keeps gradients.
        """
        unet = self.unet
        time_BD = unet.time_embedding(unet.time_proj(timestep_B).to(self.dtype)) + condition.added_BD

        def transform(level: Any, index: int, x: Tensor) -> Tensor:
            if not hasattr(level, "attentions"):
                return x
            transformer = level.attentions[index]
            tokens = blocks.to_tokens(transformer, x)
            for block in transformer.transformer_blocks:
                name = self._names[block]
                tokens = blocks.layer(block, tokens, condition.text.get(name), condition.image.get(name))
            return x + transformer.proj_out(tokens).unflatten(1, x.shape[2:]).permute(0, 3, 1, 2)

        def down(level: Any) -> None:
            for index, block in enumerate(level.resnets):
                skips.append(transform(level, index, blocks.resnet(block, skips[-1], None, time_BD)))

        def up(level: Any, x: Tensor) -> Tensor:
            for index, block in enumerate(level.resnets):
                x = transform(level, index, blocks.resnet(block, x, skips.pop(), time_BD))
            for upsample in level.upsamplers or ():
                x = upsample(x, skips[-1].shape[2:])
            return x

        skips = [unet.conv_in(x_BCHW.to(self.dtype, memory_format=torch.channels_last))]
        down(unet.down_blocks[0])
        if deep_BCHW is None:
            for above, level in pairwise(unet.down_blocks):
                skips.append(above.downsamplers[0](skips[-1]))
                down(level)
            first, second = unet.mid_block.resnets
            x = transform(unet.mid_block, 0, blocks.resnet(first, skips[-1], None, time_BD))
            x = blocks.resnet(second, x, None, time_BD)
            for level in unet.up_blocks[:-1]:
                x = up(level, x)
            deep_BCHW = x
        x = up(unet.up_blocks[-1], deep_BCHW)
        return Prediction(unet.conv_out(unet.conv_act(unet.conv_norm_out(x))).float(), deep_BCHW)


def load_denoiser(models: Models) -> Denoiser:
    return Denoiser(models, "backbone")


def denoiser_loader(pack: Pack, role: UNetRole) -> Callable[[Models], Denoiser]:
    return load_denoiser if unet_role(pack, role) == "backbone" else _load_inpainter


def _load_inpainter(models: Models) -> Denoiser:
    return Denoiser(models, "inpainter")
