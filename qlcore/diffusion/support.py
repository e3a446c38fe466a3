"""Which SDXL variants our own sampler can run, judged by their config files. Importing this loads no torch."""

import json
from pathlib import Path
from typing import Any, Literal

from qlcore.errors import Refused
from qlcore.pack import Pack
from qlcore.weights import locate

UNetRole = Literal["backbone", "inpainter"]

EULER = "EulerDiscreteScheduler"
SAME_NOISE_AS_EULER = (
    EULER,
    "EulerAncestralDiscreteScheduler",
    "DDIMScheduler",
    "DDPMScheduler",
    "DEISMultistepScheduler",
    "DPMSolverMultistepScheduler",
    "DPMSolverSinglestepScheduler",
    "HeunDiscreteScheduler",
    "LMSDiscreteScheduler",
    "PNDMScheduler",
    "UniPCMultistepScheduler",
)
"""A model that ships with one of these was trained on the noise that Euler's steps undo."""

# Each option's values that we sample rightly. The first is what diffusers assumes where a config lacks it.
Allowed = dict[str, tuple[Any, ...]]
SCHEDULER: Allowed = {
    "_class_name": SAME_NOISE_AS_EULER,
    "prediction_type": ("epsilon", "v_prediction"),
    "timestep_type": ("discrete",),
    "timestep_spacing": ("linspace", "leading", "trailing"),
}
UNET: Allowed = {
    "out_channels": (4,),
    "time_cond_proj_dim": (None,),
    "class_embed_type": (None,),
    "num_class_embeds": (None,),
    "encoder_hid_dim": (None,),
    "time_embedding_act_fn": (None,),
    "center_input_sample": (False,),
    "only_cross_attention": (False,),
    "dual_cross_attention": (False,),
    "attention_type": ("default",),
    "mid_block_type": ("UNetMidBlock2DCrossAttn",),
}
SDXL_ONLY = {"addition_embed_type": "text_time", "use_linear_projection": True}
VAE: Allowed = {
    "latent_channels": (4,),
    "latents_mean": (None,),
    "latents_std": (None,),
    "shift_factor": (None, 0),
    "use_quant_conv": (True,),
    "use_post_quant_conv": (True,),
}
IN_CHANNELS = {"backbone": (4,), "inpainter": (4, 9)}


def unet_role(pack: Pack, wanted: UNetRole) -> UNetRole:
    """A pack without an inpainter inpaints with its backbone."""
    return wanted if pack.inpainter else "backbone"


def check_supported(pack: Pack, role: UNetRole) -> None:
    """Refuse a model that we would sample wrongly. An inpainter that runs through its own pipeline always passes."""
    role = unet_role(pack, role)
    if role == "inpainter" and pack.model(role).kind != "sdxl":
        return
    unet = _config(locate(pack, role) / "unet/config.json")
    problems = [
        f"its UNet is not SDXL's ({name} is {unet.get(name)!r})"
        for name, value in SDXL_ONLY.items()
        if unet.get(name) != value
    ]
    for part, config, allowed in (
        ("UNet", unet, UNET | {"in_channels": IN_CHANNELS[role]}),
        ("scheduler", scheduler_config(pack, role), SCHEDULER),
        ("VAE", _config(locate(pack, "backbone") / "vae/config.json"), VAE),
    ):
        problems += [
            f"its {part} has {name} {config[name]!r}" + (f", not {values[0]!r}" if len(values) == 1 else "")
            for name, values in allowed.items()
            if config.get(name, values[0]) not in values
        ]
    if role == "inpainter" and (asked := pack.model(role).scheduler) not in (None, EULER):
        problems.append(f"it names the scheduler {asked}, and only {EULER} is built in")
    if problems:
        raise Refused(
            f"The {role} of the pack {pack.name} would be sampled wrongly: {'; '.join(problems)}. "
            "As the pack's inpainter with `kind: diffusers`, a model runs through its own pipeline."
        )


def scheduler_config(pack: Pack, role: UNetRole) -> dict[str, Any]:
    """The backbone's, with an inpainter's changes."""
    config = _config(locate(pack, "backbone") / "scheduler/scheduler_config.json")
    if role == "inpainter":
        ref = pack.model(role)
        config |= ({"_class_name": EULER} if ref.scheduler else {}) | ref.scheduler_options
    return config


def _config(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise Refused(f"Cannot read the model's config {path}: {error}") from None
