"""Calling the flow from a command."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path

from typer import Exit

from flows.server import prefect_server
from ql_edit.cli.signals import stoppable
from ql_edit.cli.terminal import print_query, print_summary, watched
from storage.errors import StoreMissing
from storage.files import Files
from tasks.common.request import RunRequest, check
from tasks.common.summary import RunFailed, Summary


@contextmanager
def session(store: str, *requests: RunRequest) -> Iterator[None]:
    """Within this, jobs can be run. They share one server and one set of loaded models.

    The flow refuses the same things, but only after the server has taken seconds to start.
    """

    def refuse() -> None:
        for request in requests:
            check(request)
        with suppress(StoreMissing):
            Files.open(store)

    with stoppable(), watched(), prefect_server(refuse):
        yield


def run(request: RunRequest, store: str, command: str, workers: int = 0) -> Summary:
    from flows.batch import edit_batch

    try:
        return edit_batch(**asdict(request), store=store, workers=workers, command=command)
    except RunFailed as failure:
        return failure.summary


def run_and_report(request: RunRequest, store: str, command: str, workers: int = 0) -> Summary:
    began = time.monotonic()
    with session(store, request):
        summary = run(request, store, command, workers)
    print_summary(summary, time.monotonic() - began)
    print_query(store)
    return summary


def finish_study(report: Path, summaries: list[Summary]) -> None:
    print(f"{report.read_text('utf-8')}\nWritten to {report}.")
    if failed := sum(summary.failed for summary in summaries):
        print(f"{failed:,} edits failed. The `failures` view says why.")
        raise Exit(1)
