"""The `ql` command."""
