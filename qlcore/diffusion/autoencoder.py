"""Pictures to latents and back."""

from collections.abc import Sequence

import numpy as np
import torch
from diffusers import AutoencoderKL
from diffusers.models.autoencoders.vae import DiagonalGaussianDistribution
from PIL import Image
from torch import Tensor

from qlcore.canvas import Size
from qlcore.diffusion.blocks import PLAIN, Blocks
from qlcore.diffusion.loading import load_frozen
from qlcore.diffusion.upsampling import merge_upsamplers
from qlcore.errors import ItemError
from qlcore.models import Models
from qlcore.threads import in_threads
from qlcore.weights import locate

CHUNK = 4
"""Pictures of up to 512 px in one pass. Full-resolution activations are large, and so few already fill a GPU."""


class Autoencoder:
    def __init__(self, models: Models) -> None:
        # SDXL's VAE overflows in float16.
        dtype = torch.float32 if models.dtype == torch.float16 else models.dtype
        self.vae = load_frozen(AutoencoderKL, locate(models.pack, "backbone") / "vae", models.device, dtype)
        self.vae.to(memory_format=torch.channels_last)
        merge_upsamplers(self.vae.decoder.up_blocks)
        self.factor = 2 ** (len(self.vae.config.block_out_channels) - 1)

    def latent_shape(self, size: Size) -> tuple[int, int, int]:
        return self.vae.config.latent_channels, size[1] // self.factor, size[0] // self.factor

    def pixels(self, pictures: Sequence[Image.Image], size: Size) -> Tensor:
        """The pictures in -1..1, each stretched to `size`."""
        arrays = in_threads(lambda picture: np.asarray(picture.resize(size, Image.Resampling.LANCZOS)), pictures)
        pixels_BHWC = torch.from_numpy(np.stack(arrays))
        return (pixels_BHWC.to(self.vae.device).permute(0, 3, 1, 2) / 127.5 - 1).to(self.vae.dtype)

    def encode(self, pictures: Sequence[Image.Image], size: Size, blocks: Blocks = PLAIN) -> Tensor:
        return self.encode_pixels(self.pixels(pictures, size), blocks)

    @torch.no_grad()
    def encode_pixels(self, pixels_BCHW: Tensor, blocks: Blocks, noise_BCHW: Tensor | None = None) -> Tensor:
        """Scaled float32 latents: the posterior's mean, or with `noise` a sample of it."""
        encoded_BCHW = _in_chunks(self.vae.encoder, pixels_BCHW, blocks, 1)
        posterior = DiagonalGaussianDistribution(self.vae.quant_conv(encoded_BCHW).float())
        latents_BCHW = posterior.mean if noise_BCHW is None else posterior.mean + posterior.std * noise_BCHW
        return latents_BCHW * self.vae.config.scaling_factor

    @torch.no_grad()
    def decode(self, latents_BCHW: Tensor, blocks: Blocks = PLAIN) -> list[Image.Image | ItemError]:
        unscaled_BCHW = (latents_BCHW / self.vae.config.scaling_factor).to(self.vae.dtype)
        pixels_BCHW = _in_chunks(self.vae.decoder, self.vae.post_quant_conv(unscaled_BCHW), blocks, self.factor).float()
        finite_B = pixels_BCHW.isfinite().flatten(1).all(1).tolist()
        bytes_BHWC = ((pixels_BCHW + 1) * 127.5).clamp(0, 255).round().byte().permute(0, 2, 3, 1).contiguous().cpu()
        return [
            Image.fromarray(pixels)
            if finite
            else ItemError("Sampling gave non-finite pixels. Try another runtime.dtype.")
            for pixels, finite in zip(bytes_BHWC.numpy(), finite_B, strict=True)
        ]


def _in_chunks(module: torch.nn.Module, x_BCHW: Tensor, blocks: Blocks, factor: int) -> Tensor:
    """`factor` is the pixels across a cell of `x`. Only full chunks take the blocks, so compiled code has one shape."""
    full = min(max(round(CHUNK * 512**2 / (x_BCHW[0, 0].numel() * factor**2)), 1), CHUNK)
    chunks = [chunk.clone(memory_format=torch.channels_last) for chunk in x_BCHW.split(full)]
    return torch.cat([(blocks if len(chunk) == full else PLAIN).whole(module, chunk) for chunk in chunks])


def load_autoencoder(models: Models) -> Autoencoder:
    return Autoencoder(models)
