"""What one would write with diffusers alone: its pipelines, and a training loop of the common shape."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from diffusers import DDPMScheduler, StableDiffusionXLInpaintPipeline, StableDiffusionXLPipeline, UNet2DConditionModel
from PIL import Image
from torch import Tensor

from qlcore.adapter.finetune import TrainingSample, untrained_adapter
from qlcore.adapter.network import Features
from qlcore.canvas import training_size
from qlcore.diffusion.loading import load_frozen
from qlcore.diffusion.vision import load_vision
from qlcore.models import Models
from qlcore.settings import Settings
from qlcore.weights import locate


def load_pipeline(models: Models, settings: Settings) -> Any:
    """SDXL in the same dtype as ours, with the IP-Adapter on at the default site only."""
    folder, checkpoint, vision = (
        locate(models.pack, "backbone"),
        locate(models.pack, "ip_adapter"),
        models.get(load_vision),
    )
    pipeline = StableDiffusionXLPipeline.from_pretrained(
        folder,
        variant=models.pack.model("backbone").variant,
        dtype=models.dtype,
        image_encoder=vision.model,
        feature_extractor=vision.processor,
        add_watermarker=False,
    ).to(models.device)
    pipeline.load_ip_adapter(str(checkpoint.parent), "", checkpoint.name, image_encoder_folder=None)
    pipeline.set_ip_adapter_scale({"down": {"block_2": [0.0, settings.edit.adapter_scale]}})
    pipeline.set_progress_bar_config(disable=True)
    return pipeline


def load_inpainting(models: Models) -> Any:
    """With the pack's inpainting UNet if it has one, and no adapter."""
    folder = locate(models.pack, "backbone")
    unet = locate(models.pack, "inpainter" if models.pack.inpainter else "backbone") / "unet"
    pipeline = StableDiffusionXLInpaintPipeline.from_pretrained(
        folder,
        variant=models.pack.model("backbone").variant,
        dtype=models.dtype,
        unet=load_frozen(UNet2DConditionModel, unet, models.device, models.dtype),
        add_watermarker=False,
    ).to(models.device)
    pipeline.set_progress_bar_config(disable=True)
    return pipeline


def inpaint(pipeline: Any, settings: Settings, picture: Image.Image, batch: int, steps: int) -> None:
    """One call for each edit, at full strength, in which all `steps` are run."""
    mask = Image.new("L", picture.size)
    mask.paste(255, (0, picture.height // 2, *picture.size))
    pipeline(
        ["six cats"] * batch,
        image=[picture] * batch,
        mask_image=[mask] * batch,
        width=picture.width,
        height=picture.height,
        strength=1.0,
        num_inference_steps=steps,
        guidance_scale=settings.edit.guidance,
    )


def edit(pipeline: Any, settings: Settings, embedding_D: Tensor, batch: int, steps: int) -> None:
    """The image embedding is given, as ours is."""
    pair = torch.stack([torch.zeros_like(embedding_D), embedding_D])[:, None].to(pipeline.dtype)
    pipeline(
        ["six cats"] * batch,
        ip_adapter_image_embeds=[pair.repeat_interleave(batch, 0)],
        width=settings.canvas.size,
        height=settings.canvas.size,
        num_inference_steps=steps,
        guidance_scale=settings.edit.guidance,
    )


def training_step(
    pipeline: Any, models: Models, settings: Settings, sample: TrainingSample, like: Features
) -> Callable[[], float]:
    """One image, eager, the encoders at every step and the VAE in float32. The same modules train as in ours."""
    device, (side, _), unet = models.device, training_size(sample.picture.size, settings), pipeline.unet
    pipeline.vae.float()
    unet.requires_grad_(False)
    fusion = untrained_adapter(models, settings, like, "inpainter")
    del fusion.to_keys_values
    site = [p for name, p in unet.attn_processors.items() if name.startswith(settings.adapter.site) and "attn2" in name]
    trained = [weight for module in (fusion, *site) for weight in module.float().requires_grad_().parameters()]
    optimiser = torch.optim.AdamW(trained, settings.finetune.learning_rate)
    scheduler = DDPMScheduler.from_config(pipeline.scheduler.config)
    time_ids = torch.tensor([[side, side, 0, 0, side, side]], device=device)

    def step() -> float:
        with torch.no_grad():
            pixels = pipeline.image_processor.preprocess(sample.picture, side, side).to(device)
            latent = pipeline.vae.encode(pixels).latent_dist.sample() * pipeline.vae.config.scaling_factor
            seen = models.get(load_vision).encode([sample.picture])
            caption = pipeline.encode_prompt(sample.layout.caption, do_classifier_free_guidance=False)[0]
            empty, _, pooled, _ = pipeline.encode_prompt("", do_classifier_free_guidance=False)
        noise, timestep = torch.randn_like(latent), torch.randint(1000, (1,), device=device)
        with torch.autocast(device.type, models.dtype, enabled=models.dtype != torch.float32):
            fused = fusion.fuse(Features(*seen, caption.float(), like.boxes_SND, like.real_SN))
            added = {"text_embeds": pooled, "time_ids": time_ids, "image_embeds": [fused[:, None]]}
            guess = unet(scheduler.add_noise(latent, noise, timestep), timestep, empty, added_cond_kwargs=added).sample
        loss = F.mse_loss(guess.float(), noise)
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()
        return loss.item()

    return step
