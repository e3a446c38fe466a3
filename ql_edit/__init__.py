"""Edit pictures of many objects, keeping their count and layout right.

`Editor` works on pictures in memory. `run` works through a batch into a store, which `connect` opens for SQL.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ql_edit.api import connect, parse, run
from qlcore.errors import InputError

if TYPE_CHECKING:
    from ql_edit.editor import Editor
    from ql_edit.result import EditResult
    from qlcore.edits import Edit

__all__ = ["Edit", "EditResult", "Editor", "InputError", "connect", "parse", "run"]

# Every `ql` command imports this package, and `ql --help` must not wait for NumPy.
_ON_DEMAND = {"Edit": "qlcore.edits", "EditResult": "ql_edit.result", "Editor": "ql_edit.editor"}


def __getattr__(name: str) -> Any:
    if name not in _ON_DEMAND:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_ON_DEMAND[name]), name)


def __dir__() -> list[str]:
    return __all__
