"""A shard's way through the stages, in the run's own process or as a run on the GPU pool."""

from dataclasses import replace
from typing import cast

from prefect import flow
from prefect.utilities.annotations import quote

from flows.logs import show_info
from storage.leases import hold
from storage.schemas import OUTCOMES, TIMINGS
from storage.store import Store
from tasks.common.context import ShardContext
from tasks.common.lookup import look_up_shard
from tasks.common.machine import check_machine
from tasks.common.records import Failure, Record, outcomes
from tasks.common.shard import Shard
from tasks.detect import detect
from tasks.edit import edit
from tasks.finetune import finetune
from tasks.load import load
from tasks.score import score
from tasks.target import target

STAGES = (load, detect, target, finetune, edit, score)
"""Each takes the records that are still open, and returns them with its own field filled or with a failure."""


@flow(name="ql-edit-shards")
def work_shards(store: str, shards: list[str], image_steps: int, edits: int) -> None:
    """Work through shards that a `ql-edit` run has put in the store. That run starts this one."""
    show_info()
    opened = Store.open(store)
    for path in shards:
        if shard := Shard.load(opened, path):
            check_machine(shard.setup)
            work_shard(ShardContext(opened, shard, image_steps, edits))


def work_shard(context: ShardContext) -> None:
    store, shard = context.store, context.shard
    with hold(store, [picture.layout_key for picture in shard.pictures], shard.run_id):
        records = look_up_shard(store, shard)
        for stage in STAGES:
            if waiting := [record for record in records if record.is_open]:
                # Unquoted, Prefect would walk through every field of every record.
                passed = stage(context, cast(list[Record], quote(waiting)))
                records = [record for record in records if not record.is_open] + passed
    store.commit(TIMINGS, context.timings)
    _settle(store, shard, records)


def give_up(store: Store, shard: Shard, error: str) -> None:
    """Give each row of a broken shard its outcome: whatever was committed, or else the error."""
    records = look_up_shard(store, shard)
    _settle(store, shard, [replace(one, failure=Failure("shard", error)) if one.is_open else one for one in records])


def _settle(store: Store, shard: Shard, records: list[Record]) -> None:
    store.commit(OUTCOMES, outcomes(records, shard.run_id, shard.setup))
    store.delete(shard.path)
