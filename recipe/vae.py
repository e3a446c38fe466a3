"""The autoencoder: 128 px pictures to 32 x 32 latents of four channels."""

import torch
from diffusers import AutoencoderKL
from torch import Tensor

from qlcore.datasets.scenes import SIZE
from recipe.corpus import Mix, draw_corpus
from recipe.training import TrainingRun, fit

WIDTHS = (32, 64, 64)
OBJECT_WEIGHT = 4.0
"""Against the backdrop, which is most of a picture and easy."""


def train(run: TrainingRun) -> None:
    corpus = draw_corpus(run, Mix())
    vae = AutoencoderKL(
        block_out_channels=WIDTHS,
        down_block_types=["DownEncoderBlock2D"] * len(WIDTHS),
        up_block_types=["UpDecoderBlock2D"] * len(WIDTHS),
        mid_block_add_attention=False,
        norm_num_groups=8,
        sample_size=SIZE,
        force_upcast=False,
    ).to(run.device)

    def loss_of(rows_B: Tensor) -> Tensor:
        pixels_BCHW = corpus.pixels(rows_B)
        with run.autocast():
            posterior = vae.encode(pixels_BCHW).latent_dist
            error_BCHW = (vae.decode(posterior.sample()).sample.float() - pixels_BCHW).abs()
        weight_BCHW = torch.where(corpus.owners_BHW[rows_B, None] > 0, OBJECT_WEIGHT, 1.0)
        return (weight_BCHW * (error_BCHW + 2 * error_BCHW.square())).mean() + 2e-6 * posterior.kl().float().mean()

    fit(run, vae, loss_of, rate=1.5e-3)
    with torch.no_grad():
        latents_BCHW = vae.encode(corpus.pixels(torch.arange(min(run.scenes, 256)))).latent_dist.mean
    # The noise schedule expects latents of unit power.
    vae.register_to_config(scaling_factor=round(latents_BCHW.square().mean().rsqrt().item(), 4))
    vae.half().save_pretrained(run.folder / "sdxl/vae")
