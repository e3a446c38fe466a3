"""The fine-tune stage: an adapter for each edit that is waiting for one."""

from __future__ import annotations

from collections import defaultdict
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from qlcore.errors import ItemError
from qlcore.methods import find_method
from qlcore.threads import in_threads
from storage.errors import StoreError
from storage.schemas import ADAPTERS
from storage.store import Damaged, Row, Store
from tasks.common import progress
from tasks.common.background import Committer
from tasks.common.context import ShardContext
from tasks.common.records import Record
from tasks.common.shard import adapter_path
from tasks.common.stage import stage

if TYPE_CHECKING:
    from qlcore.adapter.baked import BakedAdapter
    from qlcore.adapter.finetune import Trained


@stage("fine-tune")
def finetune(context: ShardContext, records: list[Record]) -> list[Record]:
    store = context.store
    wanted = {one.item.adapter_key: one for one in records if one.item.adapter_key and not one.edit_row}
    if not wanted:
        return records
    rows = store.lookup(ADAPTERS, wanted, ["path"])
    stored = in_threads(lambda row: _read_adapter(store, row["path"]), rows.values())
    adapters: dict[str, BakedAdapter | ItemError] = {key: one for key, one in zip(rows, stored, strict=True) if one}
    by_method: dict[str, dict[str, Record]] = defaultdict(dict)
    for key, record in wanted.items():
        if key not in adapters:
            by_method[record.item.method][key] = record
    for method, untrained in by_method.items():
        adapters |= _train(context, method, untrained)
    # Also those that a run left when it was killed between an adapter's commit and this point.
    for path in store.sizes("checkpoints").keys() & set(map(_checkpoint_path, wanted)):
        store.delete(path)

    def with_adapter(record: Record) -> Record:
        adapter = None if record.edit_row else adapters.get(record.item.adapter_key or "")
        return (
            record.failed("finetune", adapter) if isinstance(adapter, ItemError) else replace(record, adapter=adapter)
        )

    return [with_adapter(record) for record in records]


def _train(context: ShardContext, method: str, records: dict[str, Record]) -> dict[str, BakedAdapter | ItemError]:
    from qlcore.adapter.finetune import TrainingSample

    store, keys = context.store, list(records)
    samples = [
        TrainingSample(record.source, record.layout, checkpoint)
        for record, checkpoint in zip(records.values(), in_threads(partial(_read_checkpoint, store), keys), strict=True)
        if record.source and record.layout
    ]
    uploads: dict[int, Future[None]] = {}

    def on_checkpoint(index: int, data: bytes) -> None:
        if index in uploads:
            uploads[index].result()
        uploads[index] = committer.threads.submit(store.put, _checkpoint_path(keys[index]), data)

    def on_steps(steps: int) -> None:
        timing.units += steps
        progress.advance("finetune", steps)

    adapters: dict[str, BakedAdapter | ItemError] = {}
    with context.timed("finetune", len(keys)) as timing, Committer(store, ADAPTERS) as committer:
        # A picture that is resumed, or stops early, takes fewer steps than the setting says.
        timing.units = 0
        training = find_method(method).train(
            context.models, context.settings, samples, on_checkpoint, on_steps, (StoreError,)
        )
        for index, trained in training:
            key = keys[index]
            if isinstance(trained, ItemError):
                adapters[key] = trained
            else:
                adapters[key] = trained.adapter
                committer.add(partial(_save, context, key, records[key], trained), timing.lap())
                progress.advance("finetune", context.settings.finetune.steps - len(trained.losses))
    return adapters


def _save(context: ShardContext, key: str, record: Record, trained: Trained) -> Row:
    path, weights_path = adapter_path(key), None
    context.store.put(path, trained.adapter.to_bytes())
    if trained.weights:
        weights_path = adapter_path(f"{key}.weights")
        context.store.put(weights_path, trained.weights)
    return {
        "adapter_key": key,
        "run_id": context.shard.run_id,
        "layout_key": record.picture.layout_key,
        "image_key": record.picture.image_key,
        "path": path,
        "weights_path": weights_path,
        "steps": len(trained.losses),
        "losses": trained.losses,
    }


def _read_adapter(store: Store, path: str) -> BakedAdapter | None:
    """None if it has to be trained again: people clear out adapters to save space."""
    from qlcore.adapter.baked import BakedAdapter

    with suppress(FileNotFoundError, Damaged, ItemError):
        return BakedAdapter.from_bytes(store.get(path))
    return None


def _checkpoint_path(key: str) -> str:
    return f"checkpoints/{key}.safetensors"


def _read_checkpoint(store: Store, key: str) -> bytes | None:
    from safetensors import SafetensorError, deserialize

    with suppress(FileNotFoundError, Damaged, SafetensorError):
        deserialize(data := store.get(_checkpoint_path(key)))
        return data
    return None
