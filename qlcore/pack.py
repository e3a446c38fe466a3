"""A model pack: a small YAML file that names every model and that set's default settings."""

from pathlib import Path
from typing import Any

import yaml

from qlcore.errors import Refused, unknown
from qlcore.settings.section import Section, validated

BUILT_IN = Path(__file__).with_name("packs")


class ModelRef(Section):
    """A model in a hub repository or in a folder."""

    hub: str | None = None
    revision: str | None = None
    folder: Path | None = None
    """Relative to the pack's file."""
    path: str = ""
    """The file or sub-folder within the repository or folder."""


class DetectorRef(ModelRef):
    kind: str
    image_size: int | None = None


class Pack(Section):
    name: str
    backbone: ModelRef
    ip_adapter: ModelRef
    image_encoder: ModelRef
    detector: DetectorRef
    judge: DetectorRef
    settings: dict[str, Any] = {}  # noqa: RUF012


def load_pack(name: str) -> Pack:
    """A built-in pack by name, or a pack file by path."""
    built_in = {path.stem: path for path in BUILT_IN.glob("*.yaml")}
    path = built_in.get(name, Path(name))
    if not path.is_file():
        raise Refused(unknown("pack", name, built_in))
    values = yaml.safe_load(path.read_bytes())
    for ref in values.values():
        if isinstance(ref, dict) and "folder" in ref:
            ref["folder"] = (path.parent / ref["folder"]).resolve()
    return validated(Pack, values, "pack entry")
