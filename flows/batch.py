"""The one flow, behind `ql run`, the deployments and every benchmark."""

import logging
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial
from typing import Any, cast
from uuid import UUID

import httpx
from prefect import flow, get_run_logger
from prefect.artifacts import create_progress_artifact, create_table_artifact, update_progress_artifact
from prefect.runtime import flow_run

from flows.defaults import DEFAULT_PACK, DEFAULT_STORE
from flows.logs import show_info
from flows.pool import check_pool, work_on_pool
from flows.shards import give_up, work_shard
from qlcore.errors import Refused, explain
from storage.errors import StoreError
from storage.store import Store
from tasks.common import progress
from tasks.common.context import ShardContext
from tasks.common.request import CheckedRequest, RunRequest
from tasks.common.run import Run, planned_run
from tasks.common.shard import Shard
from tasks.common.stage import stage
from tasks.common.summary import COLUMNS, Limits, RunFailed, Summary
from tasks.ingest import ingest
from tasks.plan import Plan, make_plan

NAME = "ql-edit"

log = logging.getLogger(__name__)


@flow(name=NAME)
def edit_batch(
    manifest: str,
    instructions: list[str] | str | None = None,
    store: str = DEFAULT_STORE,
    models: str = DEFAULT_PACK,
    methods: list[str] | str | None = None,
    seeds: list[int] | int | str = 0,
    kinds: list[str] | str | None = None,
    settings: dict[str, Any] | None = None,
    limit: int | None = None,
    made_by: str | None = None,
    workers: int = 0,
    max_failed: float = 0,
    min_success: float | None = None,
    max_drop: float | None = None,
    command: str = "run",
    objects: str | None = None,
) -> Summary:
    """Edit and score whatever the store does not hold yet.

    Args:
        manifest: A folder of pictures, a table that lists them, or a data set.
        instructions: Files, or instructions in words. By default the manifest's own, or `instructions.*` beside it.
        store: A folder, or a URL such as s3://bucket/store.
        models: The model pack: sdxl, photo, mini, or a pack file.
        methods: The editing methods, as in anchored,paper. By default anchored.
        seeds: Each edit is made once for each seed.
        kinds: Take only edits of these kinds, as in class,scene.
        settings: Changes to the pack's settings, as in {"finetune.steps": 300}.
        limit: Take only the first pictures.
        made_by: Score the instruction set's `result` pictures under this name, and edit nothing.
        workers: The most runs on the GPU pool at a time. With 0 the work is done in this process.
        max_failed: The run fails if more than this percentage of its edits do.
        min_success: The run fails if a method's success is under this percentage.
        max_drop: The run fails if a method's success is this many points under that of the manifest's last run.
        command: What the `runs` view calls this kind of run.
        objects: A data set whose labelled objects edits may copy. By default the manifest's own.
    """
    show_info()
    request = RunRequest(
        manifest=manifest,
        instructions=instructions,
        models=models,
        methods=methods,
        seeds=seeds,
        kinds=kinds,
        settings=settings,
        limit=limit,
        made_by=made_by,
        objects=objects,
    )
    with planned_run(request, store, command, workers, planner=_plan, flow_run_id=flow_run.id) as run:
        if workers:
            check_pool()
        return _carry_out(run, Limits(max_failed, min_success, max_drop))


def run_planned(run: Run) -> Summary:
    """The same flow, for a run that this process has planned already."""

    @flow(name=NAME)
    def edit_planned() -> Summary:
        show_info()
        return _carry_out(run, Limits())

    return edit_planned()


def _plan(checked: CheckedRequest, store: Store) -> Plan:
    # As an argument, Prefect would walk through every entry of the manifest.
    return stage("plan")(lambda: make_plan(checked, store))()


def _carry_out(run: Run, limits: Limits) -> Summary:
    try:
        summary = run.carry_out(partial(_work, run.store, run.plan, run.workers), limits, flow_run.id)
    except RunFailed as failure:
        _publish(failure.summary)
        raise
    _publish(summary)
    return summary


def _work(store: Store, plan: Plan, workers: int) -> None:
    work, done, rows = plan.work, len(plan.settled), plan.rows
    stages = {"detect": work.detect, "finetune": work.image_steps, "edit": work.edit.total(), "score": work.score}
    progress.listener.get().expect({"shards": len(plan.shards)} if workers else stages)
    if not plan.shards:
        return
    artifact = cast(UUID, create_progress_artifact(100 * done / rows, description="Rows with a result"))
    with closing(ingest(store, plan)) as shards:
        finished = work_on_pool(store, plan, shards, workers) if workers else _work_here(store, plan, shards)
        for count, shard in enumerate(finished, 1):
            done += plan.shards[shard.number - 1].rows
            progress.advance("shards")
            if len(plan.shards) > 1:
                log.info("Shard %d of %d is finished.", count, len(plan.shards))
            # The server being away must not stop the work.
            with suppress(httpx.HTTPError):
                update_progress_artifact(artifact, 100 * done / rows)


def _work_here(store: Store, plan: Plan, shards: Iterator[Shard]) -> Iterator[Shard]:
    for shard in shards:
        try:
            work_shard(ShardContext(store, shard, plan.work.image_steps, plan.work.edit.total()))
        except (Refused, StoreError):
            raise
        except Exception as error:
            # One picture that breaks a model must not block those after it, night after night.
            log.exception("Shard %d broke off.", shard.number)
            give_up(store, shard, explain(error))
        yield shard


def _publish(summary: Summary) -> None:
    description = " ".join([f"Run {summary.run_id}: {summary}.", *summary.notes])
    get_run_logger().info("%s", description)
    table = [
        {name: round(row[name], 2) if isinstance(row[name], float) else row[name] for name in COLUMNS}
        for row in summary.table
    ]
    create_table_artifact(table, key="ql-edit-summary", description=description)
