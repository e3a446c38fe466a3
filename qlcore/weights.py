"""Where a pack's models are on this machine, how they get there, and what identifies them."""

import hashlib
import json
import logging
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from qlcore.errors import Refused
from qlcore.model_files import files_in, lacking, wanted
from qlcore.pack import BUILT_IN, EDITOR_PREFIX, LORA_SUFFIX, ModelRef, Pack

STAND_INS = {"detector": "open_detector", "judge": "open_judge"}
"""Few runs use these, and which do is known only once the main detector is loaded."""
COMPANIONS = STAND_INS | {"reward": "reward_tokenizer", "inpainter": "inpainter" + LORA_SUFFIX}
"""Roles that work as part of another, and are checked and fingerprinted with it."""
FORMER_NAMES = {"zai-org/ImageReward": "THUDM/ImageReward"}
"""A repository that has moved is the same model, in a store and in the cache."""
HASH_CACHE_BYTES = 2**25
"""Smaller files are hashed afresh each time."""

log = logging.getLogger(__name__)


def locate(pack: Pack, role: str) -> Path:
    """The local file or folder of the model for `role`, such as "backbone". Fetches what it needs of a hub model."""
    if (ref := pack.model(role)) is None:
        raise Refused(f"The pack {pack.name} has no {role}, which this needs. The sdxl pack has one.")
    return root_of(pack, role) / ref.path


def root_of(pack: Pack, role: str) -> Path:
    """The local repository or folder that holds the role's model, which is fetched if need be."""
    ref = pack.model(role)
    if ref.folder is not None:
        return BUILT_IN / ref.folder
    if root := _cached(ref, role):
        return root
    log.info("Fetching the %s from %s.", role, ref.hub)
    try:
        return Path(_snapshot(ref, role))
    except Exception as error:  # The hub's client passes on what its HTTP and Xet libraries raise.
        raise _refusal(pack, {role: _not_given(error)}) from error


def fingerprint(pack: Pack, role: str) -> str:
    """A hash of the role's weights and options that does not depend on where they lie.

    A pinned hub model is known by its commit, without the network. Any other is known by its files' content.
    """
    parts = [
        [
            _formerly(ref).model_dump(mode="json", exclude={"folder", "path", "lora"}, exclude_defaults=True),
            _content(pack, part),
        ]
        for part, ref in models_of(pack, [role]).items()
    ]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def check_available(pack: Pack, roles: Iterable[str], *, ask_hub: bool = True) -> None:
    """Refuse unless every file of these roles is on this machine or can be fetched. Nothing is downloaded.

    The hub is asked only about what is not in the cache, and about a pinned stand-in only if `roles` names it.
    """
    roles = set(roles)
    unsure = set(STAND_INS.values()) - roles
    problems = {
        role: problem
        for role, ref in models_of(pack, roles).items()
        if (ref.folder or (ask_hub and not (ref.pinned and role in unsure))) and (problem := _problem(ref, role))
    }
    if problems:
        raise _refusal(pack, problems)


def is_here(pack: Pack, role: str) -> bool:
    """Whether the role's model can be located without the hub."""
    ref = pack.model(role)
    return ref.folder is not None or _cached(ref, role) is not None


def models_of(pack: Pack, roles: Iterable[str]) -> dict[str, ModelRef]:
    """Those of the roles, and of their companions, that the pack fills."""
    parts = [part for role in sorted(roles) for part in (role, _companion(role)) if part]
    return {part: ref for part in parts if (ref := pack.model(part))}


def _companion(role: str) -> str | None:
    if role.startswith(EDITOR_PREFIX) and not role.endswith(LORA_SUFFIX):
        return role + LORA_SUFFIX
    return COMPANIONS.get(role)


def _refusal(pack: Pack, problems: dict[str, str]) -> Refused:
    lines = [f"  {role} ({pack.model(role)}): {problem}" for role, problem in problems.items()]
    advice = "Reach the hub (`hf auth login` for a gated model), or name a folder that holds them in a pack file."
    if pack.needs_gpu:
        advice += " `--models photo` edits photographs with two small models."
    return Refused("\n".join([f"The pack {pack.name} lacks models:", *lines, advice]))


def _problem(ref: ModelRef, role: str) -> str | None:
    if ref.folder is not None:
        root = BUILT_IN / ref.folder
        if root.is_file():
            return f"this is a file: give its folder as `folder`, and `path: {root.name}`"
        return lacking(files_in(root, ref, role), ref, role) if root.is_dir() else "no such folder"
    if _cached(ref, role):
        return None
    from huggingface_hub.utils import disable_progress_bars

    try:
        with disable_progress_bars():
            offered = _snapshot(ref, role, dry_run=True)
    except Exception as error:
        return _not_given(error)
    return lacking([file.filename for file in offered], ref, role)


def _not_given(error: Exception) -> str:
    cause = str(error.__cause__ or error).strip().partition("\n")[0]
    return f"not in the cache, and it cannot be fetched ({cause or type(error).__name__})"


def _snapshot(ref: ModelRef, role: str, **options: Any) -> Any:
    from huggingface_hub import snapshot_download

    return snapshot_download(str(ref.hub), revision=ref.revision, allow_patterns=wanted(ref, role), **options)


def _cached(ref: ModelRef, role: str) -> Path | None:
    """The hub cache's copy of the repository, if it has the role's files. Another role may have fetched a part."""
    for named in (ref, _formerly(ref)):
        with suppress(FileNotFoundError):
            root = Path(_snapshot(named, role, local_files_only=True))
            if not lacking(files_in(root, ref, role), ref, role):
                return root
    return None


def _formerly(ref: ModelRef) -> ModelRef:
    return ref.model_copy(update={"hub": FORMER_NAMES.get(ref.hub or "", ref.hub)})


def _content(pack: Pack, role: str) -> str | dict[str, str]:
    ref = pack.model(role)
    if ref.pinned:
        return ref.path
    root = root_of(pack, role)
    return {os.path.relpath(name, ref.path or "."): _file_hash(root / name) for name in files_in(root, ref, role)}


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
