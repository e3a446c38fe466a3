"""Merging a LoRA into a UNet's weights, so that it costs nothing in a pass."""

from pathlib import Path
from typing import Any

from diffusers.loaders import StableDiffusionXLLoraLoaderMixin
from safetensors import SafetensorError

from qlcore.errors import Refused


def merge_lora(unet: Any, path: Path) -> None:
    """From a safetensors file in any of the key layouts that diffusers reads."""
    try:
        weights, alphas, metadata = StableDiffusionXLLoraLoaderMixin.lora_state_dict(
            path.parent, weight_name=path.name, use_safetensors=True, unet_config=unet.config, return_lora_metadata=True
        )
        if not weights or not all(name.startswith("unet.") and "lora" in name for name in weights):
            raise ValueError("it must change the UNet and nothing else, since the text encoders are the backbone's")
        unet.load_lora_adapter(weights, prefix="unet", network_alphas=alphas, metadata=metadata)
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        cause = " ".join(str(error).split())[:300]
        raise Refused(f"The LoRA {path} does not fit the inpainter: {cause}") from None
    unet.fuse_lora()
    unet.unload_lora()
