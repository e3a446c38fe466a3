"""Where the UNet looks, as in Fig. 4 of the paper."""

import torch
from matplotlib import colormaps
from PIL import Image
from torch import Tensor

from qlcore.adapter.baked import BakedAdapter
from qlcore.canvas import training_size
from qlcore.diffusion.autoencoder import load_autoencoder
from qlcore.diffusion.blocks import attend
from qlcore.diffusion.denoiser import load_denoiser
from qlcore.diffusion.pipeline import LOADERS
from qlcore.diffusion.text import load_text
from qlcore.models import Models
from qlcore.settings import Settings

TIMESTEP = 800
"""Noisy enough that the layout must come from the adapter, not from the picture."""


@torch.no_grad()
def attention_maps(
    models: Models, settings: Settings, picture: Image.Image, adapter: BakedAdapter
) -> dict[str, Image.Image]:
    """Two heat maps over the picture, by name.

    `site`: how far the image branch's output at each place is from its mean. With four keys, the attention weights
    themselves sum to one everywhere. `mid`: how much each place is attended to in the middle block's self-attention.
    """
    models.keep_only(*LOADERS)
    denoiser, size = models.get(load_denoiser), training_size(picture.size, settings)
    clean_BCHW = models.get(load_autoencoder).encode([picture], size)
    noise_BCHW = torch.randn(clean_BCHW.shape, generator=torch.Generator().manual_seed(0)).to(models.device)
    alpha = float(denoiser.scheduler.alphas_cumprod[TIMESTEP])
    image = denoiser.split(adapter.site, adapter.kept_ND[None])
    middle = denoiser.site_layers("mid_block")
    watched = {denoiser.layers[name].attn2.to_q for name in image} | {
        denoiser.layers[name].attn1.to_qkv for name in middle
    }
    outputs: dict[torch.nn.Module, Tensor] = {}
    hooks = [
        module.register_forward_hook(lambda module, _, output: outputs.update({module: output})) for module in watched
    ]
    try:
        condition = denoiser.condition(models.get(load_text).encode([""]), 1, size, image)
        denoiser(
            alpha**0.5 * clean_BCHW + (1 - alpha) ** 0.5 * noise_BCHW,
            torch.full((1,), TIMESTEP).to(clean_BCHW),
            condition,
        )
    finally:
        for hook in hooks:
            hook.remove()

    site, mid = [], []
    for name, keys_values_BND in image.items():
        cross = denoiser.layers[name].attn2
        k, v = keys_values_BND.chunk(2, -1)
        branch_ND = attend(outputs[cross.to_q], k, v, cross.heads)[0].float()
        site.append((branch_ND - branch_ND.mean(0)).norm(dim=-1))
    for name in middle:
        own = denoiser.layers[name].attn1
        q_AND, k_AND, _ = outputs[own.to_qkv][0].float().unflatten(-1, (3, own.heads, -1)).permute(1, 2, 0, 3)
        mid.append((q_AND @ k_AND.mT * own.scale).softmax(-1).mean((0, 1)))
    return {"site": _overlay(picture, site, size), "mid": _overlay(picture, mid, size)}


def _overlay(picture: Image.Image, layers_N: list[Tensor], size: tuple[int, int]) -> Image.Image:
    heat_HW = torch.zeros(size[::-1])
    for values_N in layers_N:
        rows = round((len(values_N) * size[1] / size[0]) ** 0.5)
        heat_HW += torch.nn.functional.interpolate(values_N.view(1, 1, rows, -1).cpu(), size[::-1], mode="bilinear")[
            0, 0
        ]
    heat_HW = (heat_HW - heat_HW.min()) / (heat_HW.max() - heat_HW.min() + 1e-9)
    colours = Image.fromarray(colormaps["inferno"](heat_HW.numpy(), bytes=True)[..., :3])
    return Image.blend(picture.resize(size).convert("L").convert("RGB"), colours, 0.7)
