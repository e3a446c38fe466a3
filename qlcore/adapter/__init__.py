"""The QL-Adapter and its fine-tuning. Importing this package loads no torch."""

from qlcore.diffusion.support import UNetRole, unet_role
from qlcore.pack import Pack
from qlcore.settings import Settings

PROBE_SETTINGS = ("early_stop", "edit.guidance", "edit.adapter_scale", "detect.confidence")


def stops_early(settings: Settings, unet: UNetRole) -> bool:
    """An adapter for the backbone is the paper's, and takes the paper's number of steps."""
    return unet == "inpainter" and settings.early_stop.enabled and settings.finetune.steps > 0


def adapter_needs(pack: Pack, settings: Settings, unet: UNetRole) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The settings and the roles on which an adapter for that UNet depends."""
    names = ("canvas", "adapter", "finetune")
    roles = tuple(dict.fromkeys(("backbone", unet_role(pack, unet), "ip_adapter", "image_encoder")))
    return (names + PROBE_SETTINGS, (*roles, "detector")) if stops_early(settings, unet) else (names, roles)
