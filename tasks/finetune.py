"""The fine-tune stage: an adapter for each picture that has an edit waiting for one."""

from __future__ import annotations

from concurrent.futures import Future
from functools import partial
from typing import TYPE_CHECKING

from qlcore.errors import ItemError
from qlcore.threads import in_threads
from storage.schemas import ADAPTERS
from storage.store import Row, Store
from tasks import progress
from tasks.background import Committer
from tasks.shard import Picture
from tasks.stage import stage
from tasks.workbench import Workbench

if TYPE_CHECKING:
    from qlcore.adapter.finetune import Trained


@stage("fine-tune")
def finetune(bench: Workbench) -> None:
    ledger, store = bench.ledger, bench.store
    wanted = {
        item.adapter_key: picture
        for picture, item in ledger.open_items(bench.shard.pictures)
        if item.adapter_key and item.edit_key not in ledger.edits
    }
    # People clear out adapters to save space.
    keys = [key for key in wanted if key not in ledger.adapters or not store.exists(ledger.adapters[key]["path"])]
    if keys:
        _train(bench, keys, [wanted[key] for key in keys])
    if wanted:
        # Also those that a run left when it was killed between an adapter's commit and this point.
        for path in store.sizes("checkpoints").keys() & set(map(_checkpoint_path, wanted)):
            store.delete(path)


def _train(bench: Workbench, keys: list[str], pictures: list[Picture]) -> None:
    from qlcore.adapter.finetune import Lesson, finetune

    store = bench.store
    bench.load(pictures)
    checkpoints = in_threads(partial(_read_checkpoint, store), keys)
    lessons = [
        Lesson(bench.sources[picture.layout_key], bench.layouts[picture.layout_key], checkpoint)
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

    with bench.timed("finetune", len(keys)) as lap, Committer(store, ADAPTERS) as committer:
        for index, trained in finetune(bench.models, bench.settings, lessons, on_checkpoint, on_steps):
            if isinstance(trained, ItemError):
                bench.ledger.fail(keys[index], "finetune", trained)
            else:
                committer.add(partial(_save, bench, keys[index], pictures[index], trained), lap())
    # A resumed picture takes fewer steps than the setting says.
    bench.timings[-1]["units"] = steps_done
    bench.ledger.adapters |= {row["adapter_key"]: row for row in committer.rows}


def _save(bench: Workbench, key: str, picture: Picture, trained: Trained) -> Row:
    path, weights_path = f"adapters/{key}.safetensors", None
    bench.store.put(path, trained.adapter.to_bytes())
    if trained.weights:
        weights_path = f"adapters/{key}.weights.safetensors"
        bench.store.put(weights_path, trained.weights)
    return {
        "adapter_key": key,
        "run_id": bench.shard.run_id,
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
