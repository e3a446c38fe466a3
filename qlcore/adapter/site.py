"""Checks of the adapter's site and its models that need only their config files."""

import json

from safetensors import safe_open

from qlcore.diffusion.support import UNetRole, check_supported, unet_role
from qlcore.errors import Refused, unknown
from qlcore.pack import Pack
from qlcore.settings import Settings
from qlcore.weights import locate


def check_site(pack: Pack, settings: Settings, role: UNetRole = "backbone") -> None:
    """Refuse a site that the UNet lacks, or an IP-Adapter that was made for another image encoder."""
    check_supported(pack, role)
    unet = json.loads((locate(pack, unet_role(pack, role)) / "unet/config.json").read_bytes())
    sites = ["all", "mid_block.attentions.0"]
    for side, blocks in (("down", unet["layers_per_block"]), ("up", unet["layers_per_block"] + 1)):
        for level, kind in enumerate(unet[f"{side}_block_types"]):
            if "Attn" in kind:
                sites += [f"{side}_blocks.{level}.attentions.{index}" for index in range(blocks)]
    if settings.adapter.site not in sites:
        raise Refused(unknown("adapter.site", settings.adapter.site, sites))

    checkpoint, encoder = locate(pack, "ip_adapter"), locate(pack, "image_encoder")
    with safe_open(checkpoint, "numpy") as file:
        if "image_proj.proj.weight" not in set(file.keys()):
            raise Refused(f"{checkpoint} is not a plain IP-Adapter. The `plus` and FaceID ones do not fit this method.")
        takes = file.get_slice("image_proj.proj.weight").get_shape()[1]
    gives = json.loads((encoder / "config.json").read_bytes())["projection_dim"]
    if takes != gives:
        raise Refused(
            f"The IP-Adapter {checkpoint} takes image embeddings of {takes} numbers, but the image encoder "
            f"{encoder} gives {gives}. Name the encoder that the adapter was trained with."
        )
