"""Putting a shard into the store: its spec, and each picture upright and without metadata."""

from dataclasses import replace

from qlcore.errors import ItemError
from qlcore.images import decode, encode_png
from qlcore.inputs import read_source
from qlcore.threads import in_threads
from storage.schemas import OUTCOMES
from storage.store import Store
from tasks.common.keys import content_key
from tasks.common.result_index import Failure, ResultIndex
from tasks.common.shard import Shard
from tasks.plan import InputFile, Plan


def ingest(store: Store, plan: Plan, shard: Shard) -> Shard:
    """The shard as saved. Rows whose file does not decode get their outcome here, and are left out of it."""
    files = {picture.source: plan.files[picture.image_key] for picture in shard.pictures}
    items = [(picture, item) for picture in shard.pictures for item in picture.items]
    files |= {item.output: plan.files[item.edit_key] for _, item in items if item.edit_key in plan.files}
    errors = dict(zip(files, in_threads(lambda path: _copy(store, files[path], path), files), strict=True))

    results = ResultIndex(shard.run_id, shard.setup.pack.name)
    lost = {
        item.row_id: results.outcome(item, None, Failure("read", error))
        for picture, item in items
        if (error := errors[picture.source] or errors.get(item.output))
    }
    store.commit(OUTCOMES, lost.values())
    pictures = [replace(one, items=[item for item in one.items if item.row_id not in lost]) for one in shard.pictures]
    saved = shard.model_copy(update={"pictures": [picture for picture in pictures if picture.items]})
    saved.save(store)
    return saved


def _copy(store: Store, file: InputFile, path: str) -> str | None:
    if store.exists(path):
        return None
    try:
        data = read_source(file.url)
        if content_key(data) != file.key:
            raise ItemError(f"{file.name} changed during the run. Run again.")
        store.put(path, encode_png(decode(data, file.name)))
    except ItemError as error:
        return str(error)
    return None
