"""The edit stage: the pictures, one method at a time."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from statistics import fmean

from qlcore.bank import ObjectBank
from qlcore.errors import ItemError, Refused
from qlcore.images import encode_png
from qlcore.isolation import attempt
from qlcore.methods import find_method
from qlcore.methods.request import Edited, EditRequest
from qlcore.pack import Pack
from qlcore.portions import EDITS_AT_ONCE, pixels_at_once, portions, with_recent_pictures
from qlcore.threads import in_threads
from storage.errors import StoreError
from storage.schemas import EDITS
from storage.store import Row
from tasks.common import progress
from tasks.common.background import Committer
from tasks.common.context import ShardContext
from tasks.common.edit_rows import COST, edit_row
from tasks.common.records import Record
from tasks.common.shard import Source, output_path
from tasks.common.stage import stage

log = logging.getLogger(__name__)


@stage("edit")
def edit(context: ShardContext, records: list[Record]) -> list[Record]:
    made, stored, by_method = [], [], defaultdict(list)
    for record in records:
        if record.edit_row and record.edit_row["request_key"]:
            made.append(record)
        elif record.edit_row or record.item.method == context.shard.setup.made_by:
            stored.append(record)
        else:
            by_method[record.item.method].append(record)
    made += _describe(context, stored)
    for method, unmade in by_method.items():
        for portion in edit_portions(context.shard.setup.pack, unmade):
            made += _make(context, method, portion)
    return made


def edit_portions(pack: Pack, records: list[Record]) -> Iterator[list[Record]]:
    """Few large photographs' edits are held at once. They fill batches if they are alike, and a power of two."""
    from qlcore.batching import fitting

    most = fitting(pixels_at_once(pack), fmean(record.picture.pixels for record in records), EDITS_AT_ONCE)
    # Without a UNet there are no batches to fill, and a picture's edits share the work on it.
    alike = (
        sorted(records, key=lambda one: (one.item.edit.kind, one.item.edit.operation or "")) if pack.draws else records
    )
    return portions(alike, most, lambda record: record.picture.pixels, pixels_at_once(pack))


def _make(context: ShardContext, method: str, records: list[Record]) -> list[Record]:
    picture_of = with_recent_pictures(lambda image_key: context.picture_at(Source(image_key).path))
    bank_of = cache(lambda pictures: ObjectBank(pictures, picture_of))

    def request_of(record: Record) -> EditRequest:
        item = record.item
        assert record.source and record.target
        return EditRequest(
            picture=record.source,
            target=record.target,
            seed=item.seed,
            adapter=record.adapter,
            bank=bank_of(tuple(context.shard.bank_pictures(item))) if item.classes else None,
            background=picture_of(item.background.image_key) if item.background else None,
        )

    def save(index: int, edited: Edited) -> Row | None:
        row = attempt(partial(_save, context, records[index], edited), (StoreError,))
        if isinstance(row, ItemError):
            errors[index] = row
            return None
        return row

    asked = dict(enumerate(attempt(partial(request_of, record), (StoreError,)) for record in records))
    errors: dict[int, Exception] = {index: one for index, one in asked.items() if isinstance(one, ItemError)}
    requests = {index: one for index, one in asked.items() if isinstance(one, EditRequest)}
    unanswered = dict(enumerate(requests))
    with context.timed("edit", len(requests), method) as timing, Committer(context.store, EDITS) as committer:
        try:
            editing = find_method(method).edit(context.models, context.settings, [*requests.values()], (StoreError,))
            for position, edited in editing:
                index = unanswered.pop(position)
                if isinstance(edited, ItemError):
                    errors[index] = edited
                else:
                    committer.add(partial(save, index, edited), timing.lap())
                progress.advance("edit")
        except Refused as error:
            # A method whose models will not load must not cost the others their results.
            log.error("The method %s broke off: %s", method, error)
            errors |= dict.fromkeys(unanswered.values(), error)
    rows = {row["request_key"]: row for row in committer.rows}
    return [
        record.failed("edit", errors[index])
        if index in errors
        else replace(record, edit_row=rows[record.item.request_key])
        for index, record in enumerate(records)
    ]


def _save(context: ShardContext, record: Record, edited: Edited) -> Row:
    row = edit_row(context.shard.run_id, record, edited)
    context.store.put(row["output"], encode_png(edited.picture))
    return row


def _describe(context: ShardContext, records: list[Record]) -> list[Record]:
    """Rows for pictures that are in the store already: made elsewhere, or by a release that stored no labels."""

    def described(record: Record) -> Record:
        def row() -> Row:
            picture = context.picture_at(output_path(record.item.request_key))
            old = record.edit_row or {"run_id": context.shard.run_id}
            return edit_row(old["run_id"], record, Edited(picture=picture)) | {name: old.get(name) for name in COST}

        found = attempt(row, (StoreError,))
        return record.failed("edit", found) if isinstance(found, ItemError) else replace(record, edit_row=found)

    records = in_threads(described, records)
    context.store.commit(EDITS, [record.edit_row for record in records if record.edit_row and not record.failure])
    return records
