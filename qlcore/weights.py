"""Which files a pack's models consist of, where they are on this machine, and what identifies them."""

import hashlib
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Any

from platformdirs import user_cache_path

from qlcore.errors import Refused
from qlcore.pack import BUILT_IN, EDITOR_PREFIX, LORA_SUFFIX, InpainterRef, ModelRef, Pack, PipelineRef

COMPANIONS = {"detector": "open_detector", "judge": "open_judge", "reward": "reward_tokenizer"}
"""Roles that work as part of another, and are checked and fingerprinted with it."""
CHECKPOINT_SUFFIXES = (".pt", ".safetensors", ".onnx")
SMALL_FILES = ("*.json", "*.txt", "*.model", "*.jinja")
"""Configs and vocabularies, whose names vary from model to model."""
HASH_CACHE_BYTES = 2**25
"""Smaller files are hashed afresh each time."""


def locate(pack: Pack, role: str) -> Path:
    """The local file or folder of the model for `role`, such as "backbone". Fetches what it needs of a hub model."""
    if (ref := pack.model(role)) is None:
        raise Refused(f"The pack {pack.name} has no {role}, which this needs. The sdxl pack has one.")
    return _root(ref, role) / ref.path


def fingerprint(pack: Pack, role: str) -> str:
    """A hash of the role's weights and options that does not depend on where they lie.

    A pinned hub model is known by its commit, without the network. Any other is known by its files' content.
    """
    parts = [
        [ref.model_dump(mode="json", exclude={"folder", "path", "lora"}, exclude_defaults=True), _content(ref, part)]
        for part, ref in _models(pack, [role]).items()
    ]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def check_available(pack: Pack, roles: Iterable[str], *, ask_hub: bool = True) -> None:
    """Refuse unless every file of these roles is on this machine or can be fetched. Nothing is downloaded."""
    problems = [
        f"  {role} ({ref}): {problem}"
        for role, ref in _models(pack, roles).items()
        if (ask_hub or ref.folder) and (problem := _problem(ref, role))
    ]
    if problems:
        raise Refused(
            "\n".join([f"The pack {pack.name} lacks models:", *problems])
            + "\nReach the hub (`hf auth login` for a gated model), or name a folder that holds them in a pack file."
        )


def _models(pack: Pack, roles: Iterable[str]) -> dict[str, ModelRef]:
    parts = [part for role in sorted(roles) for part in (role, _companion(role)) if part]
    return {part: ref for part in parts if (ref := pack.model(part))}


def _companion(role: str) -> str | None:
    return role + LORA_SUFFIX if role == "inpainter" or role.startswith(EDITOR_PREFIX) else COMPANIONS.get(role)


def _root(ref: ModelRef, role: str) -> Path:
    if ref.folder is not None:
        return BUILT_IN / ref.folder
    return _cached(ref, role) or Path(_snapshot(ref, role))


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


def _wanted(ref: ModelRef, role: str) -> list[str]:
    small = () if ref.path.endswith(CHECKPOINT_SUFFIXES) else SMALL_FILES
    return _required(ref, role) + [str(PurePosixPath(ref.path, name)) for name in small]


def _files_in(root: Path, ref: ModelRef, role: str) -> list[str]:
    if (root / ref.path).is_file():
        return [ref.path]
    found = [Path(folder, name) for folder, _, names in os.walk(root / ref.path, followlinks=True) for name in names]
    wanted = _wanted(ref, role)
    names = (path.relative_to(root).as_posix() for path in found if path.is_file())
    return sorted(name for name in names if "/." not in f"/{name}" and any(fnmatchcase(name, p) for p in wanted))


def _lacking(files: list[str], ref: ModelRef, role: str) -> str | None:
    missing = [pattern for pattern in _required(ref, role) if not any(fnmatchcase(name, pattern) for name in files)]
    return f"no {', '.join(missing)}" if missing else None


def _problem(ref: ModelRef, role: str) -> str | None:
    if ref.folder is not None:
        root = _root(ref, role)
        if root.is_file():
            return f"this is a file: give its folder as `folder`, and `path: {root.name}`"
        return _lacking(_files_in(root, ref, role), ref, role) if root.is_dir() else "no such folder"
    if _cached(ref, role):
        return None
    from huggingface_hub.utils import disable_progress_bars

    try:
        with disable_progress_bars():
            offered = _snapshot(ref, role, dry_run=True)
    except OSError as error:
        return f"not in the cache, and the hub does not give it ({str(error.__cause__ or error).splitlines()[0]})"
    return _lacking([file.filename for file in offered], ref, role)


def _snapshot(ref: ModelRef, role: str, **options: Any) -> Any:
    from huggingface_hub import snapshot_download

    return snapshot_download(str(ref.hub), revision=ref.revision, allow_patterns=_wanted(ref, role), **options)


def _cached(ref: ModelRef, role: str) -> Path | None:
    """The hub cache's copy of the repository, if it has the role's files. Another role may have fetched a part."""
    try:
        root = Path(_snapshot(ref, role, local_files_only=True))
    except FileNotFoundError:
        return None
    return None if _lacking(_files_in(root, ref, role), ref, role) else root


def _content(ref: ModelRef, role: str) -> str | dict[str, str]:
    if ref.pinned:
        return ref.path
    root = _root(ref, role)
    return {os.path.relpath(name, ref.path or "."): _file_hash(root / name) for name in _files_in(root, ref, role)}


def _file_hash(path: Path) -> str:
    """SHA-256, remembered for a large file until the file system says that the file was touched."""
    stat = path.stat()
    state = f"{path.resolve()} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
    note = user_cache_path("ql-edit") / "hashes" / hashlib.sha256(os.fsencode(state)).hexdigest()
    with suppress(OSError):
        if len(remembered := note.read_text()) == 64:
            return remembered
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    if stat.st_size >= HASH_CACHE_BYTES:
        with suppress(OSError):  # A read-only home costs time, nothing more.
            note.parent.mkdir(parents=True, exist_ok=True)
            note.write_text(digest)
    return digest
