"""The defaults that the flow and the commands share. `ql --help` reads them, so this imports nothing."""

DEFAULT_STORE = "./ql-store"
DEFAULT_PACK = "sdxl"
