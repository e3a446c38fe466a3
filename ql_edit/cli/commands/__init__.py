"""One module a `ql` command. Each has a typer function `command`, and imports heavy things inside it."""
