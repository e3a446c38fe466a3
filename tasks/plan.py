"""The first stage: read, check and key every item, and set aside what the store already holds."""

import uuid
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import count, product

from qlcore.canvas import canvas_size
from qlcore.errors import ItemError
from qlcore.images import upright_size
from qlcore.inputs import Entry, Instruction, read_source
from qlcore.inputs.urls import shown
from qlcore.threads import in_threads
from storage.store import Row, Store
from tasks.common.keys import content_key
from tasks.common.request import CheckedRequest
from tasks.common.result_index import Failure, ResultIndex
from tasks.common.shard import Item, Known, Picture, Shard, portions


@dataclass(frozen=True, slots=True)
class InputFile:
    url: str = field(repr=False)
    """It may hold credentials, so it stays in this process."""
    name: str
    key: str
    size: tuple[int, int]


@dataclass(frozen=True)
class Work:
    """What is left to do, in pictures for the first two stages and in edits for the others."""

    detect: int
    finetune: int
    image_steps: int
    edit: Counter[str]
    """By method."""
    score: int


@dataclass(frozen=True, kw_only=True)
class Plan:
    run_id: str
    checked: CheckedRequest
    rows: int
    settled: list[Row]
    """The outcomes that are known already: reused edits and unreadable files."""
    shards: list[Shard]
    files: dict[str, InputFile]
    """The source for each image key, and for each edit key the picture made elsewhere."""
    work: Work


def make_plan(checked: CheckedRequest, store: Store | None) -> Plan:
    """Writes nothing. Without a store, everything is left to do."""
    run_id = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:6]}"
    results = ResultIndex(run_id, checked.setup.pack.name)
    pictures, files, unreadable = _key_items(checked)
    settled = [results.outcome(item, None, Failure("read", str(error))) for item, error in unreadable]
    if store:
        results.read(store, pictures, ["caption"])

    pending = []
    for picture in pictures:
        settled += [results.outcome(item, picture) for item in picture.items if item.score_key in results.scores]
        if left := [item for item in picture.items if item.score_key not in results.scores]:
            pending.append(replace(picture, items=left))
    # Only pictures of one canvas shape share a batch.
    settings = checked.setup.settings
    pending.sort(key=lambda picture: canvas_size(picture.size, settings.canvas))
    groups = portions(pending, settings.runtime.shard, lambda picture: picture.pixels)
    return Plan(
        run_id=run_id,
        checked=checked,
        rows=len(settled) + sum(len(picture.items) for picture in pending),
        settled=settled,
        shards=[
            Shard(run_id=run_id, number=n, setup=checked.setup, pictures=group) for n, group in enumerate(groups, 1)
        ],
        files=files,
        work=_work(checked, results, pending),
    )


def _key_items(checked: CheckedRequest) -> tuple[list[Picture], dict[str, InputFile], list[tuple[Item, ItemError]]]:
    names = {entry.url: entry.image for entry, _ in checked.instructions}
    if None in checked.methods.values():
        names |= {r.result: shown(r.result) for _, asked in checked.instructions for r in asked if r.result}
    found = dict(zip(names, in_threads(lambda url: _inspect(url, names[url]), names), strict=True))

    keys, row_ids = checked.keys, count()
    pictures: dict[str, Picture] = {}
    files: dict[str, InputFile] = {}
    unreadable: list[tuple[Item, ItemError]] = []
    for entry, asked in checked.instructions:
        source = found[entry.url]
        if isinstance(source, ItemError):
            unreadable += [(item, source) for item, _ in _items(checked, entry, asked, row_ids)]
            continue
        known = Known(entry.caption, entry.caption_guessed, entry.boxes)
        layout_key = keys.layout(source.key, known)
        picture = pictures.setdefault(
            layout_key, Picture(layout_key=layout_key, image_key=source.key, size=source.size, known=known, items=[])
        )
        files[source.key] = source
        for item, result_url in _items(checked, entry, asked, row_ids):
            method = checked.methods[item.method]
            result = None if method else found[str(result_url)]
            if isinstance(result, ItemError):
                unreadable.append((item, result))
                continue
            adapter_key = keys.adapter(layout_key) if method and item.edit.kind in method.adapter_for else None
            maker = result.key if result else adapter_key
            edit_key = keys.edit(item.method, layout_key, item.edit, item.place, item.seed, maker)
            if result:
                files[edit_key] = result
            keyed = replace(item, adapter_key=adapter_key, edit_key=edit_key, score_key=keys.score(edit_key))
            picture.items.append(keyed)
    return list(pictures.values()), files, unreadable


def _items(
    checked: CheckedRequest, entry: Entry, asked: list[Instruction], row_ids: Iterator[int]
) -> Iterator[tuple[Item, str | None]]:
    for request, method, seed in product(asked, checked.methods, checked.seeds):
        item = Item(
            row_id=next(row_ids),
            image=entry.image,
            # A file's name is only a hint, so the layout's own caption is recorded in its place.
            caption=None if entry.caption_guessed else entry.caption_text,
            instruction=request.text,
            edit=request.edit,
            place=entry.caption.place if entry.caption else None,
            method=method,
            seed=seed,
            **checked.keys.variants[method],
        )
        yield item, request.result


def _inspect(url: str, name: str) -> InputFile | ItemError:
    try:
        data = read_source(url)
        return InputFile(url, name, content_key(data), upright_size(data, name))
    except ItemError as error:
        # A new one, since the traceback would keep the file's bytes alive.
        return ItemError(str(error))


def _work(checked: CheckedRequest, results: ResultIndex, pending: list[Picture]) -> Work:
    unscored = [item for _, item in results.open_items(pending)]
    unmade = [item for item in unscored if item.edit_key not in results.edits and checked.methods[item.method]]
    untrained = len({item.adapter_key for item in unmade if item.adapter_key} - results.adapters.keys())
    return Work(
        detect=sum(picture.layout_key not in results.layouts for picture in pending),
        finetune=untrained,
        image_steps=untrained * checked.setup.settings.finetune.steps,
        edit=Counter(item.method for item in unmade),
        score=len(unscored),
    )
