"""The edit stage: the pictures, one method at a time."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import fields
from functools import partial
from statistics import fmean
from typing import TYPE_CHECKING

from qlcore.boxes import area, intersections
from qlcore.errors import ItemError, Refused
from qlcore.images import encode_png
from qlcore.methods import find_method
from qlcore.methods.request import Edited, EditRequest
from qlcore.threads import in_threads
from storage.errors import StoreError
from storage.schemas import EDITS
from storage.store import Row
from tasks.common import progress
from tasks.common.background import Committer
from tasks.common.context import ShardContext
from tasks.common.shard import PIXELS_AT_ONCE, Item, Picture, portions
from tasks.common.stage import stage

if TYPE_CHECKING:
    from qlcore.adapter.baked import BakedAdapter

EDITS_AT_ONCE = 256
"""A method may hold all of its jobs' pictures until their last round of repair."""
HIDDEN_SHARE = 0.5
"""A bystander with this much of its box under one new object no longer counts as being in the picture."""

log = logging.getLogger(__name__)


@stage("edit")
def edit(context: ShardContext) -> None:
    results = context.results
    by_method = defaultdict(list)
    for picture, item in results.open_items(context.shard.pictures):
        if item.edit_key not in results.edits:
            by_method[item.method].append((picture, item))
    for method, asked in by_method.items():
        if method == context.shard.setup.made_by:
            rows = [_row(context, picture, item) for picture, item in asked]
            context.store.commit(EDITS, rows)
            results.edits |= {row["edit_key"]: row for row in rows}
        else:
            for portion in edit_portions(asked):
                _make(context, method, portion)


def edit_portions(asked: list[tuple[Picture, Item]]) -> Iterator[list[tuple[Picture, Item]]]:
    """Few large photographs' edits are held at once. They fill batches if they are alike, and a power of two."""
    from qlcore.batching import fitting

    most = fitting(PIXELS_AT_ONCE, fmean(picture.pixels for picture, _ in asked), EDITS_AT_ONCE)
    alike = sorted(asked, key=lambda pair: (pair[1].edit.kind, pair[1].edit.operation or ""))
    return portions(alike, most, lambda pair: pair[0].pixels)


def _make(context: ShardContext, method: str, asked: list[tuple[Picture, Item]]) -> None:
    results = context.results
    context.load(picture for picture, _ in asked)
    keys = list({item.adapter_key for _, item in asked if item.adapter_key})
    adapters = dict(zip(keys, in_threads(partial(_read_adapter, context), keys), strict=True))
    asked = [(picture, item) for picture, item in asked if not results.failure(picture, item)]
    jobs = [
        EditRequest(
            picture=context.sources[picture.layout_key],
            target=context.targets[item.edit_key],
            seed=item.seed,
            adapter=adapters.get(item.adapter_key or ""),
        )
        for picture, item in asked
    ]
    unanswered = dict(enumerate(asked))
    with context.timed("edit", len(jobs), method) as lap, Committer(context.store, EDITS) as committer:
        try:
            for index, edited in find_method(method).edit(context.models, context.settings, jobs):
                picture, item = unanswered.pop(index)
                if isinstance(edited, ItemError):
                    results.fail(item.edit_key, "edit", edited)
                else:
                    committer.add(partial(_save, context, picture, item, edited), lap())
                progress.advance("edit")
        except StoreError:
            raise
        except Exception as error:
            # One method that breaks, or whose models will not load, must not cost the others their results.
            log.error("The method %s broke off: %s", method, error, exc_info=not isinstance(error, Refused))
            for _, item in unanswered.values():
                results.fail(item.edit_key, "edit", error)
    results.edits |= {row["edit_key"]: row for row in committer.rows}


def _read_adapter(context: ShardContext, key: str) -> BakedAdapter | None:
    from qlcore.adapter.baked import BakedAdapter

    path = context.results.adapters[key]["path"]
    try:
        return BakedAdapter.from_bytes(context.store.get(path))
    except ItemError as error:
        context.results.fail(key, "edit", ItemError(f"{error} Delete {path} from the store to have it trained again."))
        return None


def _save(context: ShardContext, picture: Picture, item: Item, edited: Edited) -> Row:
    context.store.put(item.output, encode_png(edited.picture))
    cost = {
        field.name: getattr(edited, field.name) for field in fields(edited) if field.name not in ("picture", "objects")
    }
    return _row(context, picture, item) | cost


def _row(context: ShardContext, picture: Picture, item: Item) -> Row:
    layout, target = context.layouts[picture.layout_key], context.targets[item.edit_key]
    covered = intersections([one.box for one in target.bystanders], [one.box for one in target.drawn])
    others = [
        one for one, row in zip(target.bystanders, covered, strict=True) if all(row < HIDDEN_SHARE * area(one.box))
    ]
    groups = {"source": layout.objects, "target": target.objects, "other": others}
    return {
        **picture.columns,
        **{name: getattr(item, name) for name in ("edit_key", "adapter_key", "method", "seed", "output")},
        **{f"{name}_boxes": [one.box for one in group] for name, group in groups.items()},
        **{f"{name}_labels": [one.label for one in group] for name, group in groups.items()},
        "run_id": context.shard.run_id,
        "kind": item.edit.kind,
        "disagreement": layout.disagreement,
        "source_count": len(layout.objects),
        "target_class": target.target_class,
        "target_count": len(target.objects),
        "prompt": target.prompt,
    }
