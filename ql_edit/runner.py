"""Carrying out a run from this process, with a Prefect server only when there is work for it."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache

from flows.server import prefect_server
from tasks.common.request import Instructions, RunRequest
from tasks.common.run import planned_run
from tasks.common.summary import Limits, RunFailed, Summary

_reach_server: ContextVar[Callable[[], None]] = ContextVar("reach_server", default=lambda: None)


@contextmanager
def server_on_demand() -> Iterator[None]:
    """Runs within this share one server: the configured one, or our own from the first run that needs it."""

    def reach() -> None:
        # Within a user's own flow, ours is a subflow on their server.
        if not ((context := sys.modules.get("prefect.context")) and context.FlowRunContext.get()):
            stack.enter_context(prefect_server())

    with ExitStack() as stack:
        token = _reach_server.set(cache(reach))
        stack.callback(_reach_server.reset, token)
        yield


def run(request: RunRequest, store: str, command: str, workers: int = 0, asked: Instructions | None = None) -> Summary:
    """The summary, whether or not rows have failed. `asked` stands in for the request's manifest and instructions."""
    if workers > 0:
        _reach_server.get()()
        from flows.pool import check_pool

        check_pool()
    try:
        with planned_run(request, store, command, workers, asked=asked) as planned:
            # Starting Prefect would be most of the time of a run with nothing to do.
            if not planned.plan.shards and not os.environ.get("PREFECT_API_URL"):
                return planned.carry_out(lambda: None, Limits())
            _reach_server.get()()
            from flows.batch import run_planned

            return run_planned(planned)
    except RunFailed as failure:
        return failure.summary
