"""Variations on a pack, written and loaded as a user would."""

import pytest
import yaml

from qlcore.errors import Refused
from qlcore.models import Models
from qlcore.pack import load_pack
from qlcore.settings.runtime import RuntimeSettings
from qlcore.weights import check_available


def write_pack(folder, base="mini", **entries):
    path = folder / "pack.yaml"
    path.write_text(yaml.safe_dump({"base": base, **entries}))
    return load_pack(str(path))


def on_cpu(pack):
    return Models(pack, RuntimeSettings(device="cpu", dtype="float32"))


def published(role):
    """The `sdxl` pack's entry for a role. Skips the test where the hub cannot be reached."""
    pack = load_pack("sdxl")
    try:
        check_available(pack, [role])
    except Refused as refusal:
        pytest.skip(str(refusal))
    return pack.model(role).model_dump(exclude_defaults=True)
