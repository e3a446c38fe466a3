"""diffusers' own SDXL inpainting on a pack's weights, as the oracle for ours."""

import torch
from diffusers import StableDiffusionXLInpaintPipeline, UNet2DConditionModel
from PIL import Image

from qlcore.weights import locate

STEPS = 4


def diffusers_pipeline(pack, **parts):
    unet = locate(pack, "inpainter" if pack.inpainter else "backbone") / "unet"
    pipeline = StableDiffusionXLInpaintPipeline.from_pretrained(
        locate(pack, "backbone"),
        unet=UNet2DConditionModel.from_pretrained(unet, dtype=torch.float32),
        dtype=torch.float32,
        **parts,
    )
    pipeline.set_progress_bar_config(disable=True)
    return pipeline


def call_diffusers(pipeline, asked, **arguments):
    usual = {
        "prompt": asked.prompt,
        "image": asked.picture,
        "mask_image": Image.fromarray(asked.mask),
        "width": asked.picture.width,
        "height": asked.picture.height,
        "strength": asked.strength,
        "num_inference_steps": STEPS,
        "guidance_scale": 5,
        "generator": torch.Generator().manual_seed(asked.seed),
    }
    return pipeline(**usual | arguments).images[0]
