"""A run from its request to its end, and its rows in `runs`. It needs no Prefect."""

import json
import logging
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from qlcore.errors import Refused, explain
from qlcore.inputs.instruction_set import is_file
from qlcore.inputs.urls import absolute, shown
from storage.compaction import compact
from storage.errors import StoreError
from storage.leases import in_use
from storage.schemas import OUTCOMES, RUNS
from storage.store import Row, Store
from tasks.common.machine import check_machine
from tasks.common.request import CheckedRequest, Instructions, RunRequest, check
from tasks.common.shard import adapter_path, output_path, release
from tasks.common.summary import Limits, RunFailed, Summary, shortfalls, summarise
from tasks.ingest import restore
from tasks.plan import Plan, make_plan, new_run_id

COMPACT_FILES = 50
"""A table with this many small files is compacted after a run, so that planning does not slow down with history."""
CLOSING_PATIENCE = 10
"""Seconds. A store that has failed must not hide why the run ended, nor keep a stopped run waiting."""

log = logging.getLogger(__name__)


@dataclass
class Run:
    store: Store
    plan: Plan
    command: str
    workers: int
    keep: Callable[[Collection[str]], None]
    """Names the files that `ql prune` has to spare."""
    begun: bool = False

    def carry_out(self, work: Callable[[], None], limits: Limits, flow_run_id: str | None = None) -> Summary:
        """Record the start, have the shards worked on, and record the end. Raises RunFailed past the limits."""
        store, plan = self.store, self.plan
        store.commit(RUNS, [_start_row(plan, self.command) | {"flow_run_id": flow_run_id}])
        self.begun = True
        end: Row = {"run_id": plan.run_id, "event": "end", "state": "cancelled"}
        try:
            restore(store, plan, plan.lost_sources)
            store.commit(OUTCOMES, plan.settled)
            self.keep(_paths(plan))
            work()
            summary = summarise(store, plan.run_id, plan.checked.notes)
            if reasons := shortfalls(store, summary, limits):
                raise RunFailed(summary, reasons)
            end["state"] = "completed"
            return summary
        except Exception as error:
            end |= {"state": "failed", "error": str(error) or type(error).__name__}
            raise
        finally:
            self._close(end)

    def _close(self, end: Row) -> None:
        store = self.store
        store.patience = CLOSING_PATIENCE
        try:
            store.commit(RUNS, [end])
            for path in store.sizes("shards").keys() & {shard.path for shard in self.plan.shards}:
                store.delete(path)
            if end["state"] != "cancelled":
                compact(store, COMPACT_FILES)
        except StoreError as error:
            log.warning("%s", error)


@contextmanager
def planned_run(
    request: RunRequest,
    url: str,
    command: str,
    workers: int,
    *,
    asked: Instructions | None = None,
    planner: Callable[[CheckedRequest, Store], Plan] = make_plan,
    flow_run_id: str | None = None,
) -> Iterator[Run]:
    """Check and plan a run. If it fails before it has begun, `runs` still gets a row that says why.

    A store is made for that row only if there is a `flow_run_id`: nobody is watching a scheduled run.
    """
    run = None
    try:
        if workers < 0:
            raise Refused(f"The number of workers is {workers}. Give 0 to work here, or more for the GPU pool.")
        checked = check(request, asked)
        for error in checked.unreadable:
            log.warning("%s", error)
        store = Store.open(url, create=True)
        with in_use(store, f"of {_manifest(request)}") as keep:
            run = Run(store, planner(checked, store), command, workers, keep)
            if run.plan.shards and not workers:
                check_machine(checked.setup)
            yield run
    except Exception as error:
        if not (run and run.begun):
            start = _request_row(new_run_id(), request, command) | {"flow_run_id": flow_run_id}
            end = {"run_id": start["run_id"], "event": "end", "state": "failed", "error": explain(error)}
            with suppress(StoreError):
                Store.open(url, create=bool(flow_run_id), patience=CLOSING_PATIENCE).commit(RUNS, [start, end])
        raise


def _paths(plan: Plan) -> set[str]:
    items = [item for shard in plan.shards for picture in shard.pictures for item in picture.items]
    return {
        *(source.path for shard in plan.shards for source in shard.sources),
        *(output_path(item.edit_key or item.request_key) for item in items),
        *(adapter_path(item.adapter_key) for item in items if item.adapter_key),
    }


def _manifest(request: RunRequest) -> str:
    return shown(absolute(request.manifest)).rstrip("/")


def _request_row(run_id: str, request: RunRequest, command: str) -> Row:
    sources = [request.instructions] if isinstance(request.instructions, str) else request.instructions or []
    return {
        "run_id": run_id,
        "event": "start",
        "command": command,
        "manifest": _manifest(request),
        "instructions": "\n".join(shown(absolute(one)) if is_file(one) else one for one in sources) or None,
        "pack": request.models,
        "version": release(),
    }


def _start_row(plan: Plan, command: str) -> Row:
    checked, setup = plan.checked, plan.checked.setup
    refs = {role: setup.pack.model(role) for role in setup.fingerprints}
    models = {
        role: {**ref.model_dump(mode="json", exclude_none=True), "fingerprint": setup.fingerprints[role]}
        for role, ref in refs.items()
        if ref
    }
    dataset = checked.instructions[0][0].dataset
    return _request_row(plan.run_id, checked.request, command) | {
        "pack": setup.pack.name,
        "label": max((variant["label"] for variant in checked.variants.values()), key=lambda label: label.count("=")),
        "methods": list(checked.methods),
        "seeds": checked.seeds,
        "settings": setup.settings.model_dump_json(),
        "models": json.dumps(models),
        "planned": plan.rows,
        "dataset": dataset and dataset.model_dump_json(),
    }
