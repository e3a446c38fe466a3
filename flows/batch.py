"""The one flow, behind `ql run`, the deployments and every benchmark."""

import json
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
from qlcore.errors import Refused
from qlcore.inputs.urls import absolute, shown
from qlcore.threads import one_ahead
from storage.compaction import compact
from storage.errors import StoreError
from storage.schemas import OUTCOMES, RUNS
from storage.store import Row, Store
from tasks.common import progress
from tasks.common.context import ShardContext
from tasks.common.machine import check_machine
from tasks.common.request import RunRequest, check
from tasks.common.result_index import explain
from tasks.common.shard import Shard
from tasks.common.stage import stage
from tasks.common.summary import RunFailed, Summary, shortfalls, summarise
from tasks.ingest import ingest
from tasks.plan import Plan, make_plan

COMPACT_FILES = 50
"""A table with this many small files is compacted after a run, so that planning does not slow down with history."""
ARTIFACT_COLUMNS = ("method", "kind", "n", "failed", "success", "oa", "ap", "clip_score", "image_reward")

log = logging.getLogger(__name__)


@flow(name="ql-edit")
def edit_batch(
    manifest: str,
    instructions: str | None = None,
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
) -> Summary:
    """Edit and score whatever the store does not hold yet.

    Args:
        manifest: A folder of pictures, or a table that lists them.
        instructions: A table or text file. By default the manifest's own, or `instructions.*` beside it.
        store: A folder, or a URL such as s3://bucket/store.
        models: The model pack: sdxl, mini, or a pack file.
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
    )
    if workers < 0:
        raise Refused(f"The number of workers is {workers}. Give 0 to work in this process, or more for the GPU pool.")
    if workers:
        check_pool()
    checked = check(request)
    opened = Store.open(store, create=True)
    # As an argument, Prefect would walk through every entry of the order.
    plan = stage("plan")(lambda: make_plan(checked, opened))()
    if plan.shards and not workers:
        check_machine(checked.setup)

    opened.commit(RUNS, [_start_row(request, plan, command)])
    end: Row = {"run_id": plan.run_id, "event": "end", "state": "cancelled"}
    try:
        opened.commit(OUTCOMES, plan.settled)
        _work(opened, plan, workers)
        summary = summarise(opened, plan.run_id)
        get_run_logger().info("Run %s: %s.", plan.run_id, summary)
        _publish(summary)
        if reasons := shortfalls(opened, summary, max_failed, min_success, max_drop):
            raise RunFailed(summary, reasons)
        end["state"] = "completed"
        return summary
    except Exception as error:
        end |= {"state": "failed", "error": str(error) or type(error).__name__}
        raise
    finally:
        _close(opened, plan, end)


def _work(store: Store, plan: Plan, workers: int) -> None:
    work, done = plan.work, len(plan.settled)
    stages = {"detect": work.detect, "finetune": work.image_steps, "edit": work.edit.total(), "score": work.score}
    progress.listener.get().expect({"shards": len(plan.shards)} if workers else stages)
    if not plan.shards:
        return
    artifact = cast(UUID, create_progress_artifact(100 * done / plan.rows, description="Rows with a result"))
    with closing(one_ahead(partial(ingest, store, plan), plan.shards)) as shards:
        finished = work_on_pool(store, plan, shards, workers) if workers else _work_here(store, plan, shards)
        for count, shard in enumerate(finished, 1):
            done += sum(len(picture.items) for picture in plan.shards[shard.number - 1].pictures)
            progress.advance("shards")
            if len(plan.shards) > 1:
                log.info("Shard %d of %d is finished.", count, len(plan.shards))
            # The server being away must not stop the work.
            with suppress(httpx.HTTPError):
                update_progress_artifact(artifact, 100 * done / plan.rows)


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


def _start_row(request: RunRequest, plan: Plan, command: str) -> Row:
    checked, setup = plan.checked, plan.checked.setup
    refs = {role: setup.pack.model(role) for role in setup.fingerprints}
    models = {
        role: {**ref.model_dump(mode="json", exclude_none=True), "fingerprint": setup.fingerprints[role]}
        for role, ref in refs.items()
        if ref
    }
    return {
        "run_id": plan.run_id,
        "event": "start",
        "command": command,
        "manifest": shown(absolute(request.manifest)).rstrip("/"),
        "instructions": request.instructions and shown(absolute(request.instructions)),
        "pack": setup.pack.name,
        "label": max(
            (variant["label"] for variant in checked.keys.variants.values()), key=lambda label: label.count("=")
        ),
        "methods": list(checked.methods),
        "seeds": checked.seeds,
        "settings": setup.settings.model_dump_json(),
        "models": json.dumps(models),
        "version": setup.release,
        "flow_run_id": flow_run.id,
        "planned": plan.rows,
    }


def _publish(summary: Summary) -> None:
    table = [
        {name: round(row[name], 2) if isinstance(row[name], float) else row[name] for name in ARTIFACT_COLUMNS}
        for row in summary.table
    ]
    create_table_artifact(table, key="ql-edit-summary", description=f"Run {summary.run_id}: {summary}.")


def _close(store: Store, plan: Plan, end: Row) -> None:
    """A store that has failed must not hide why the run ended, nor keep a stopped run waiting."""
    store.patience = 10
    try:
        store.commit(RUNS, [end])
        for path in store.sizes("shards").keys() & {shard.path for shard in plan.shards}:
            store.delete(path)
        if end["state"] != "cancelled":
            compact(store, COMPACT_FILES)
    except StoreError as error:
        log.warning("%s", error)
