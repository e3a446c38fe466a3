"""The pack that is used where none is named. `ql --help` reads it, so this imports nothing."""

DEFAULT_PACK = "sdxl"
