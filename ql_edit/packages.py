"""Reaching our packages `flows`, `tasks` and `storage` where a user's project has its own of those names."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from types import ModuleType

NAMES = ("flows", "tasks", "storage")
ROOT = Path(__file__).resolve().parent.parent

_lock = threading.Lock()
_depth = 0
_contested: list[str] = []
_set_aside: dict[str, ModuleType] = {}
"""Of the contested names, the modules that are not in `sys.modules` now: the user's while ours are, or ours."""


def claim_packages() -> None:
    """From now on the three names mean our packages. For a process of our own, such as `ql` or a worker's run."""
    global _depth
    with _lock:
        _depth += 1
        if _depth > 1:
            return
        for name in NAMES:
            if name not in _contested and not _is_only_ours(name):
                _contested.append(name)
                _set_aside.update(_our_modules(name))
        _swap()


@contextmanager
def own_packages() -> Iterator[None]:
    """Within this the three names mean our packages. Afterwards they mean the user's again, if there are any."""
    global _depth
    claim_packages()
    try:
        yield
    finally:
        with _lock:
            _depth -= 1
            if not _depth:
                _swap()


def _is_only_ours(name: str) -> bool:
    if name in sys.modules:
        folders = getattr(sys.modules[name], "__path__", None)
    else:
        folders = (spec := find_spec(name)) and spec.submodule_search_locations
    return {Path(folder).resolve() for folder in folders or ()} == {ROOT / name}


def _our_modules(name: str) -> dict[str, ModuleType]:
    """The package with our folder alone in it, and those of its modules that have been imported already."""
    spec = ModuleSpec(name, None, is_package=True)
    spec.submodule_search_locations = [str(ROOT / name)]
    files = {
        key: getattr(one, "__file__", None) for key, one in list(sys.modules.items()) if key.startswith(f"{name}.")
    }
    ours = [key for key, file in files.items() if file and Path(file).resolve().is_relative_to(ROOT / name)]
    return {name: module_from_spec(spec), **{key: sys.modules[key] for key in ours}}


def _swap() -> None:
    leaving = {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in _contested}
    sys.modules.update(_set_aside)
    _set_aside.clear()
    _set_aside.update(leaving)
