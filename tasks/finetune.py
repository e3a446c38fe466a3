"""The fine-tune stage: an adapter for each picture that has an edit waiting for one."""

from __future__ import annotations

from concurrent.futures import Future
from functools import partial
from typing import TYPE_CHECKING

from qlcore.errors import ItemError
from qlcore.threads import in_threads
from storage.schemas import ADAPTERS
from storage.store import Row, Store
from tasks.common import progress
from tasks.common.background import Committer
from tasks.common.context import ShardContext
from tasks.common.shard import Picture
from tasks.common.stage import stage

if TYPE_CHECKING:
    from qlcore.adapter.finetune import Trained


@stage("fine-tune")
def finetune(context: ShardContext) -> None:
    results, store = context.results, context.store
    wanted = {
        item.adapter_key: picture
        for picture, item in results.open_items(context.shard.pictures)
        if item.adapter_key and item.edit_key not in results.edits
    }
    # People clear out adapters to save space.
    keys = [key for key in wanted if key not in results.adapters or not store.exists(results.adapters[key]["path"])]
    if keys:
        _train(context, keys, [wanted[key] for key in keys])
    if wanted:
        # Also those that a run left when it was killed between an adapter's commit and this point.
        for path in store.sizes("checkpoints").keys() & set(map(_checkpoint_path, wanted)):
            store.delete(path)


def _train(context: ShardContext, keys: list[str], pictures: list[Picture]) -> None:
    from qlcore.adapter.finetune import TrainingSample, finetune

    store = context.store
    context.load(pictures)
    checkpoints = in_threads(partial(_read_checkpoint, store), keys)
    samples = [
        TrainingSample(context.sources[picture.layout_key], context.layouts[picture.layout_key], checkpoint)
        for picture, checkpoint in zip(pictures, checkpoints, strict=True)
    ]
    uploads: dict[int, Future[None]] = {}
    steps_done = 0

    def on_checkpoint(index: int, data: bytes) -> None:
        if index in uploads:
            uploads[index].result()
        uploads[index] = committer.threads.submit(store.put, _checkpoint_path(keys[index]), data)

    def on_steps(steps: int) -> None:
        nonlocal steps_done
        steps_done += steps
        progress.advance("finetune", steps)

    with context.timed("finetune", len(keys)) as lap, Committer(store, ADAPTERS) as committer:
        for index, trained in finetune(context.models, context.settings, samples, on_checkpoint, on_steps):
            if isinstance(trained, ItemError):
                context.results.fail(keys[index], "finetune", trained)
            else:
                committer.add(partial(_save, context, keys[index], pictures[index], trained), lap())
    # A resumed picture takes fewer steps than the setting says.
    context.timings[-1]["units"] = steps_done
    context.results.adapters |= {row["adapter_key"]: row for row in committer.rows}


def _save(context: ShardContext, key: str, picture: Picture, trained: Trained) -> Row:
    path, weights_path = f"adapters/{key}.safetensors", None
    context.store.put(path, trained.adapter.to_bytes())
    if trained.weights:
        weights_path = f"adapters/{key}.weights.safetensors"
        context.store.put(weights_path, trained.weights)
    return {
        "adapter_key": key,
        "run_id": context.shard.run_id,
        "layout_key": picture.layout_key,
        "image_key": picture.image_key,
        "path": path,
        "weights_path": weights_path,
        "steps": len(trained.losses),
        "losses": trained.losses,
    }


def _checkpoint_path(key: str) -> str:
    return f"checkpoints/{key}.safetensors"


def _read_checkpoint(store: Store, key: str) -> bytes | None:
    try:
        return store.get(_checkpoint_path(key))
    except FileNotFoundError:
        return None
