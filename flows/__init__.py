"""The flows that chain the tasks, and the `ql` command."""
