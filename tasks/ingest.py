"""Putting a shard into the store: its spec, and each picture that it needs, upright and without metadata."""

from collections.abc import Generator, Iterable, Mapping
from dataclasses import replace
from functools import partial

from qlcore.errors import ItemError
from qlcore.images import encode_png
from qlcore.isolation import attempt
from qlcore.picture_files import PictureFile
from qlcore.threads import in_threads, one_ahead
from storage.errors import StoreError
from storage.schemas import OUTCOMES
from storage.store import Store
from tasks.common.records import Record, outcomes
from tasks.common.shard import Item, Picture, Shard, Source, output_path
from tasks.plan import Plan


def ingest(store: Store, plan: Plan) -> Generator[Shard, None, None]:
    """The plan's shards as saved. The next is being put into the store while the caller works on one."""
    return one_ahead(partial(_ingest, store, plan, set()), plan.shards)


def _ingest(store: Store, plan: Plan, copied: set[str], shard: Shard) -> Shard:
    """Rows whose file does not decode get their outcome here, and are left out of the shard."""
    # Most shards have the same bank.
    files = {source.path: plan.sources[source.image_key] for source in shard.sources if source.path not in copied}
    keys = (item.request_key for picture in shard.pictures for item in picture.items)
    files |= {output_path(key): plan.made_elsewhere[key] for key in keys if key in plan.made_elsewhere}
    errors = _copy(store, files)
    copied |= files.keys() - errors.keys()

    def error_of(picture: Picture, item: Item) -> ItemError | None:
        paths = (picture.source, item.background and item.background.path, output_path(item.request_key))
        return next((errors[path] for path in paths if path in errors), None)

    asked = [(picture, item, error_of(picture, item)) for picture in shard.pictures for item in picture.items]
    lost = [Record(picture=picture, item=item).failed("read", error) for picture, item, error in asked if error]
    store.commit(OUTCOMES, outcomes(lost, shard.run_id, shard.setup))
    pictures = [replace(one, items=[item for item in one.items if not error_of(one, item)]) for one in shard.pictures]
    banks = [
        replace(bank, pictures=[one for one in bank.pictures if Source(one.image_key).path not in errors])
        for bank in shard.banks
    ]
    saved = shard.model_copy(update={"pictures": [one for one in pictures if one.items], "banks": banks})
    saved.save(store)
    return saved


def restore(store: Store, plan: Plan, sources: Iterable[Source]) -> None:
    """Copy sources again that the store has lost."""
    _copy(store, {source.path: plan.sources[source.image_key] for source in sources})


def _copy(store: Store, files: Mapping[str, PictureFile]) -> dict[str, ItemError]:
    """Write each file that the store does not hold whole. Gives the error of each that cannot be read."""

    def copy(path: str) -> ItemError | None:
        if store.is_whole(path):
            return None
        is_result = path != Source(files[path].key).path
        return attempt(lambda: store.put(path, encode_png(files[path].load(alpha=is_result))), (StoreError,))

    return {path: error for path, error in zip(files, in_threads(copy, files), strict=True) if error}
