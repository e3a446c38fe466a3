"""What a run shows in a terminal: bars and notes on standard error, and its summary on standard output."""

import logging
import os
import shlex
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TimeRemainingColumn

from flows.logs import OURS
from storage.errors import redact
from storage.printing import as_table
from storage.sql import Answer
from storage.store import Row
from tasks.common.progress import Listener, listener
from tasks.common.summary import COLUMNS, Summary
from tasks.plan import Plan

STAGES = {"detect": "detect", "finetune": "fine-tune", "edit": "edit", "score": "score", "shards": "shards"}


class _Bars(Listener):
    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._bars: dict[str, TaskID] = {}

    def expect(self, totals: Mapping[str, int]) -> None:
        for bar in self._bars.values():
            self._progress.remove_task(bar)
        self._bars = {stage: self._progress.add_task(STAGES[stage], total=n) for stage, n in totals.items() if n}

    def advance(self, stage: str, done: int) -> None:
        if stage in self._bars:
            self._progress.advance(self._bars[stage], done)


class Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        package = record.name.partition(".")[0]
        # Prefect logs each exception that passes through a flow, and `ql` reports those itself.
        if package in OURS or (package != "prefect" and record.levelno >= logging.ERROR):
            # While there are bars, this stream is one that prints above them.
            print(redact(self.format(record)), file=sys.stderr, flush=True)


@contextmanager
def watched() -> Iterator[None]:
    """Show progress, and keep the libraries quiet. It must begin before Prefect is imported."""
    for name, value in (("TRANSFORMERS_VERBOSITY", "error"), ("DIFFUSERS_VERBOSITY", "error")):
        os.environ.setdefault(name, value)
    if not sys.warnoptions:
        warnings.simplefilter("ignore")
    # Prefect leaves the root logger alone if it has a handler with a formatter and a public name.
    logging.basicConfig(handlers=[Notes()], format="%(message)s")
    console = Console(stderr=True)
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal, refresh_per_second=2
    ) as bars:
        token = listener.set(_Bars(bars))
        try:
            yield
        finally:
            listener.reset(token)


def table(rows: Sequence[Row], columns: Sequence[str]) -> str:
    """Without the columns that are empty throughout."""
    filled = [name for name in columns if any(row[name] is not None for row in rows)]
    return "".join(as_table(Answer(filled, [tuple(row[name] for name in filled) for row in rows])))


def print_summary(summary: Summary, seconds: float) -> None:
    print(f"Run {summary.run_id} took {duration(seconds)}. {summary}.\n")
    print(table(summary.table, COLUMNS))
    if summary.notes:
        print(*summary.notes, "", sep="\n")
    if summary.causes:
        causes = [
            {"failed": c["n"], "image": c["image"] + (", ..." if c["images"] > 1 else ""), "error": c["error"]}
            for c in summary.causes
        ]
        print(table(causes, ("failed", "image", "error")))


def print_plan(plan: Plan, stages: Sequence[tuple[str, int, float | None]]) -> None:
    """`stages` are each one's name, its items left, and its seconds if they are known."""
    failed = [row for row in plan.settled if row["status"] == "failed"]
    unreadable = sum(row["failed_stage"] != "pack" for row in failed)
    beyond = f", {len(failed) - unreadable:,} beyond the pack" if len(failed) > unreadable else ""
    print(
        f"{plan.rows:,} results of {len(plan.checked.instructions):,} pictures: "
        f"{plan.rows - len(plan.settled):,} to do, {len(plan.settled) - len(failed):,} reused, "
        f"{unreadable:,} unreadable{beyond}."
    )
    for line in (*plan.checked.notes, *plan.checked.unreadable):
        print(redact(line))
    if others := {row["error"]: row for row in failed if row["failed_stage"] != "instruction"}:
        print("\n" + table(list(others.values())[:8], ("image", "error")), end="")
    if not stages:
        return
    rows = [{"stage": name, "left": n, "time": "?" if s is None else duration(s)} for name, n, s in stages]
    print("\n" + table(rows, ("stage", "left", "time")))
    times = [seconds for _, _, seconds in stages if seconds is not None]
    if len(times) == len(stages):
        total = duration(sum(times))
        print(f"About {total} in one process, going by this store's recent runs, plus loading the models.")
    else:
        print("The store has no timings for the stages marked ?. A small run, with --limit, gives them.")


def print_query(store: str) -> None:
    sql = "SELECT image, instruction, success, output FROM latest"
    print(f'Try: ql sql "{sql}" --store {shlex.quote(redact(store))}')


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
