"""The defaults that the flow and the commands share. `ql --help` reads them, so this imports nothing heavy."""

from qlcore.defaults import DEFAULT_PACK

__all__ = ["DEFAULT_PACK", "DEFAULT_STORE"]

DEFAULT_STORE = "./ql-store"
