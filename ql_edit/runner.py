"""Carrying out a run from this process, with a Prefect server only when there is work for it."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from importlib import import_module

from flows.server import prefect_server
from tasks.common.request import Instructions, RunRequest
from tasks.common.run import planned_run
from tasks.common.summary import Limits, RunFailed, Summary

_unstarted: ContextVar[list[ExitStack]] = ContextVar("unstarted")
"""Holds the stack on which to start a server, until that has been done."""


@contextmanager
def server_on_demand() -> Iterator[None]:
    """Runs within this share one server: the configured one, or our own from the first run that needs it."""
    with ExitStack() as stack:
        stack.callback(_unstarted.reset, _unstarted.set([stack]))
        yield


def run(request: RunRequest, store: str, command: str, workers: int = 0, asked: Instructions | None = None) -> Summary:
    """The summary, whether or not rows have failed. `asked` stands in for the request's manifest and instructions."""
    if workers > 0:
        _reach_server()
        from flows.pool import check_pool

        check_pool()
    try:
        with planned_run(request, store, command, workers, asked=asked) as planned:
            # Starting Prefect would be most of the time of a run with nothing to do.
            if not planned.plan.shards and not os.environ.get("PREFECT_API_URL"):
                return planned.carry_out(lambda: None, Limits())
            _reach_server(_import_models if planned.plan.shards else lambda: None)
            from flows.batch import run_planned

            return run_planned(planned)
    except RunFailed as failure:
        return failure.summary


def _reach_server(meanwhile: Callable[[], None] = lambda: None) -> None:
    # Within a user's own flow, ours is a subflow on their server.
    in_flow = (context := sys.modules.get("prefect.context")) and context.FlowRunContext.get()
    if (unstarted := _unstarted.get([])) and not in_flow:
        unstarted.pop().enter_context(prefect_server(meanwhile))


def _import_models() -> None:
    """A server takes as long to start as torch does to import."""
    import_module("qlcore.models")
