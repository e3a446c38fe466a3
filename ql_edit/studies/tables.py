"""Leaderboard rows as Markdown tables."""

import re
from collections.abc import Mapping, Sequence
from typing import get_args

from qlcore.edits import Kind
from storage.metrics import RANKED
from storage.store import Row
from tasks.common.summary import Summary

METRICS = {metric.column: metric for metric in RANKED}


def markdown(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """The first column is of names, and the others of numbers."""
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *([_text(row[0]), *row[1:]] for row in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def with_interval(row: Row, metric: str) -> str:
    decimals = 1 if METRICS[metric].share else 2
    value, low, high = (row[metric + end] for end in ("", "_low", "_high"))
    if value is None:
        return ""
    return f"{value:.{decimals}f}" + ("" if low is None else f" ({low:.{decimals}f} to {high:.{decimals}f})")


def tables_by_kind(heading: str, named: Mapping[str, Sequence[Row]]) -> str:
    """A table for each kind of edit, with a line for each name and a column for each metric that was measured."""
    parts = []
    for kind in get_args(Kind):
        if rows := {name: row for name, group in named.items() for row in group if row["kind"] == kind}:
            metrics = [metric for metric in METRICS if any(row[metric] is not None for row in rows.values())]
            lines = [
                [name, *(with_interval(row, metric) for metric in metrics), str(row["n"]), str(row["failed"])]
                for name, row in rows.items()
            ]
            header = [heading, *(METRICS[metric].title for metric in metrics), "n", "Failed"]
            parts.append(f"### {kind.capitalize()} edits\n\n{markdown(header, lines)}")
    return "\n".join(parts)


def notes_of(summaries: Sequence[Summary]) -> str:
    """What the runs say of their own figures, such as that the judge is also the detector."""
    return "".join(f"\n{_text(note)}\n" for note in dict.fromkeys(note for one in summaries for note in one.notes))


def _text(name: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&~]", r"\\\g<0>", " ".join(name.split()))
