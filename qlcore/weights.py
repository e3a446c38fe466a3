"""Where a pack's model files are on this machine."""

from pathlib import Path

from qlcore.pack import Pack


def locate(pack: Pack, role: str) -> Path:
    """The local file or folder of the pack's model for `role`, such as "backbone"."""
    ref = getattr(pack, role)
    return Path(ref.folder) / ref.path
