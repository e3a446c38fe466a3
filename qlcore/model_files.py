"""Which files of a repository or folder a role's model consists of."""

import os
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from qlcore.pack import InpainterRef, ModelRef, PipelineRef

CHECKPOINT_SUFFIXES = (".pt", ".safetensors", ".onnx")
SMALL_FILES = ("*.json", "*.txt", "*.model", "*.jinja")
"""Configs and vocabularies, whose names vary from model to model."""


def _required(ref: ModelRef, role: str) -> list[str]:
    """Patterns from the root of the repository or folder, each of which must match a file."""
    if ref.path.endswith(CHECKPOINT_SUFFIXES):
        return [ref.path]
    weights = f"*.{ref.variant}.safetensors" if ref.variant else "*.safetensors"
    if role == "backbone":
        networks = ("unet", "vae", "text_encoder", "text_encoder_2")
        names = [f"{network}/{name}" for network in networks for name in ("config.json", weights)]
        names += ["scheduler/scheduler_config.json", "tokenizer/*.json", "tokenizer_2/*.json"]
    elif isinstance(ref, InpainterRef) and ref.kind == "sdxl":
        names = ["unet/config.json", f"unet/{weights}"]
    elif isinstance(ref, PipelineRef):
        names = ["model_index.json", f"vae/{weights}", f"text_encoder/{weights}", f"*/{weights}"]
    elif role == "reward_tokenizer":
        names = ["vocab.txt"]
    else:
        names = ["config.json", weights]
    return [str(PurePosixPath(ref.path, name)) for name in names]


def wanted(ref: ModelRef, role: str) -> list[str]:
    """Patterns of all the files to fetch."""
    small = () if ref.path.endswith(CHECKPOINT_SUFFIXES) else SMALL_FILES
    return _required(ref, role) + [str(PurePosixPath(ref.path, name)) for name in small]


def files_in(root: Path, ref: ModelRef, role: str) -> list[str]:
    if (root / ref.path).is_file():
        return [ref.path]
    found = [Path(folder, name) for folder, _, names in os.walk(root / ref.path, followlinks=True) for name in names]
    patterns = wanted(ref, role)
    names = (path.relative_to(root).as_posix() for path in found if path.is_file())
    return sorted(name for name in names if "/." not in f"/{name}" and any(fnmatchcase(name, p) for p in patterns))


def lacking(files: list[str], ref: ModelRef, role: str) -> str | None:
    """What is missing from these files, in words."""
    missing = [pattern for pattern in _required(ref, role) if not any(fnmatchcase(name, pattern) for name in files)]
    return f"no {', '.join(missing)}" if missing else None
