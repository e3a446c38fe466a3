"""A shard's way through the stages, in the run's own process or as a run on the GPU pool."""

from prefect import flow

from flows.logs import show_info
from storage.schemas import OUTCOMES, TIMINGS
from storage.store import Store
from tasks.common.context import ShardContext
from tasks.common.leases import hold
from tasks.common.machine import check_machine
from tasks.common.result_index import Failure, ResultIndex
from tasks.common.shard import Shard
from tasks.detect import detect
from tasks.edit import edit
from tasks.finetune import finetune
from tasks.score import score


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
        # Another run may have done some of this since the plan was made.
        context.results.read(store, shard.pictures)
        for run_stage in (detect, finetune, edit, score):
            run_stage(context)
    context.sources.clear()
    store.commit(TIMINGS, context.timings)
    _settle(store, shard, context.results, None)


def give_up(store: Store, shard: Shard, error: str) -> None:
    """Give each row of a broken shard its outcome: whatever was committed, or else the error."""
    results = ResultIndex(shard.run_id, shard.setup.pack.name)
    results.read(store, shard.pictures, ["caption"])
    _settle(store, shard, results, Failure("shard", error))


def _settle(store: Store, shard: Shard, results: ResultIndex, otherwise: Failure | None) -> None:
    store.commit(OUTCOMES, [results.outcome(item, one, otherwise) for one in shard.pictures for item in one.items])
    store.delete(shard.path)
