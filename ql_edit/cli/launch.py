"""Running the flow from a command."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from typer import Exit

from flows.logs import show_info
from ql_edit.cli.signals import stoppable
from ql_edit.cli.terminal import print_plan, print_query, print_summary, watched
from ql_edit.runner import run, server_on_demand
from storage.errors import StoreMissing
from storage.store import Store
from tasks.common.estimate import estimate
from tasks.common.request import Instructions, RunRequest, check
from tasks.common.summary import Summary
from tasks.plan import make_plan

__all__ = ["dry_run", "finish_study", "run", "run_and_report", "session"]


@contextmanager
def session() -> Iterator[None]:
    """Runs within this show their progress, stop on a signal, and share one server and one set of loaded models."""
    show_info()
    with stoppable(), watched(), server_on_demand():
        yield


def run_and_report(request: RunRequest, store: str, command: str, workers: int = 0) -> Summary:
    began = time.monotonic()
    with session():
        summary = run(request, store, command, workers)
    print_summary(summary, time.monotonic() - began)
    print_query(store)
    return summary


def dry_run(request: RunRequest, url: str, asked: Instructions | None = None) -> None:
    """Print what is left to do, and write nothing."""
    checked = check(request, asked)
    try:
        store = Store.open(url)
    except StoreMissing:
        store = None
    plan = make_plan(checked, store)
    print_plan(plan, estimate(store, checked.setup.pack.name, plan.work))


def finish_study(report: Path, summaries: list[Summary]) -> None:
    print(f"{report.read_text('utf-8')}\nWritten to {report}.")
    if failed := sum(summary.failed for summary in summaries):
        print(f"{failed:,} edits failed. The `failures` view says why.")
        raise Exit(1)
