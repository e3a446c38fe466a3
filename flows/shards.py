"""A shard's way through the stages, in the run's own process or as a run on the GPU pool."""

from prefect import flow

from flows.logs import show_info
from storage.schemas import OUTCOMES, TIMINGS
from storage.store import Store
from tasks.detect import detect
from tasks.edit import edit
from tasks.finetune import finetune
from tasks.leases import hold
from tasks.ledger import Failure, Ledger
from tasks.machine import check_machine
from tasks.score import score
from tasks.shard import Shard
from tasks.workbench import Workbench


@flow(name="ql-edit-shards")
def work_shards(store: str, shards: list[str], image_steps: int, edits: int) -> None:
    """Work through shards that a `ql-edit` run has put in the store. That run starts this one."""
    show_info()
    opened = Store.open(store)
    for path in shards:
        if shard := Shard.load(opened, path):
            check_machine(shard.setup)
            work_shard(Workbench(opened, shard, image_steps, edits))


def work_shard(bench: Workbench) -> None:
    store, shard = bench.store, bench.shard
    with hold(store, [picture.layout_key for picture in shard.pictures], shard.run_id):
        # Another run may have done some of this since the plan was made.
        bench.ledger.read(store, shard.pictures)
        for run_stage in (detect, finetune, edit, score):
            run_stage(bench)
    bench.sources.clear()
    store.commit(TIMINGS, bench.timings)
    _settle(store, shard, bench.ledger, None)


def give_up(store: Store, shard: Shard, error: str) -> None:
    """Give each row of a broken shard its outcome: whatever was committed, or else the error."""
    ledger = Ledger(shard.run_id, shard.setup.pack.name)
    ledger.read(store, shard.pictures, ["caption"])
    _settle(store, shard, ledger, Failure("shard", error))


def _settle(store: Store, shard: Shard, ledger: Ledger, otherwise: Failure | None) -> None:
    store.commit(OUTCOMES, [ledger.outcome(item, one, otherwise) for one in shard.pictures for item in one.items])
    store.delete(shard.path)
