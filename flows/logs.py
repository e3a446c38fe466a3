"""Whose log lines are worth a user's attention."""

import logging

OURS = ("ql_edit", "flows", "tasks", "storage", "qlcore")


def show_info() -> None:
    """Prefect attaches its handler to the loggers that prefect.yaml names, but leaves them at WARNING."""
    for name in OURS:
        logging.getLogger(name).setLevel(logging.INFO)
