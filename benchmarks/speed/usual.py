"""What one would write with diffusers alone: its pipeline, and a training loop of the common shape."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from diffusers import DDPMScheduler, StableDiffusionXLPipeline
from torch import Tensor

from qlcore.adapter.finetune import TrainingSample, untrained_adapter
from qlcore.adapter.network import Features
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
        variant="fp16" if any(folder.glob("unet/*.fp16*")) else None,
        dtype=models.dtype,
        image_encoder=vision.model,
        feature_extractor=vision.processor,
        add_watermarker=False,
    ).to(models.device)
    pipeline.load_ip_adapter(str(checkpoint.parent), "", checkpoint.name, image_encoder_folder=None)
    pipeline.set_ip_adapter_scale({"down": {"block_2": [0.0, settings.edit.adapter_scale]}})
    pipeline.set_progress_bar_config(disable=True)
    return pipeline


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
    device, side, unet = models.device, settings.canvas.size, pipeline.unet
    pipeline.vae.float()
    unet.requires_grad_(False)
    fusion = untrained_adapter(models, settings, like)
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
