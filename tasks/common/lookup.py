"""What the store already holds for some edits."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from qlcore.bank import object_keys
from qlcore.threads import in_threads
from storage import reviews
from storage.schemas import EDITS, LAYOUTS, SCORES
from storage.store import Row, Store
from tasks.common.keys import Keys, after_rejection
from tasks.common.records import Record
from tasks.common.shard import Item, Shard

InBank = Callable[[Item, Row], bool]
"""Whether every object that a stored edit took may still be given to the item."""

_EDIT_COLUMNS = [name for name in EDITS.columns if name != "result_masks"]


def look_up(
    store: Store, keys: Keys, records: Sequence[Record], in_bank: InBank, layout_columns: Sequence[str] | None = None
) -> list[Record]:
    """The records with their stored rows. An edit whose picture is missing or cut short counts as not made."""
    layouts = store.lookup(LAYOUTS, {record.picture.layout_key for record in records}, layout_columns)
    found = _edits(store, [record.item for record in records], in_bank)
    lacking = store.lacking(row["output"] for rows in found.values() for row in rows)
    edits = {key: next((row for row in rows if row["output"] not in lacking), None) for key, rows in found.items()}
    score_keys = {key: keys.score(edit["edit_key"]) for key, edit in edits.items() if edit}
    scores = store.lookup(SCORES, score_keys.values())

    def with_rows(record: Record) -> Record:
        key = record.item.request_key
        edit, score = edits.get(key), scores.get(score_keys.get(key, ""))
        # An edit that had to be made again has its old scores still.
        if edit and score and score["written_at"] < edit["written_at"]:
            score = None
        return replace(record, layout_row=layouts.get(record.picture.layout_key), edit_row=edit, score_row=score)

    return [with_rows(record) for record in records]


def look_up_shard(store: Store, shard: Shard) -> list[Record]:
    """The shard's records as the store has them now: another run may have done some of them since the plan."""

    def in_bank(item: Item, edit: Row) -> bool:
        if edit["edit_key"] == item.edit_key:
            return True
        return set(edit["donors"]) <= {key for picture in shard.bank_pictures(item) for key in object_keys(picture)}

    def unless_damaged(record: Record) -> Record:
        is_damaged = record.is_open and record.edit_row and not store.is_whole(record.edit_row["output"])
        return replace(record, edit_row=None) if is_damaged else record

    records = [Record(picture=picture, item=item) for picture in shard.pictures for item in picture.items]
    return in_threads(unless_damaged, look_up(store, Keys(shard.setup), records, in_bank))


def past_rejections(store: Store, items: Collection[Item], in_bank: InBank) -> dict[str, Item]:
    """By request key, what to ask in place of each item whose edit was rejected: the same with a new seed."""
    rejected = {key for key, review in reviews.stored(store).items() if review == "rejected"}
    # Rejections are few, and the items may be a million.
    edits = store.lookup(EDITS, rejected, ["request_key", "donors"]).values()
    by_request = defaultdict(list)
    for edit in edits:
        by_request[edit["request_key"] or edit["edit_key"]].append(edit)
    replaced = {}
    for first in items:
        item = first
        while any(not edit["donors"] or in_bank(item, edit) for edit in by_request.get(item.request_key, ())):
            key, seed = after_rejection(item.request_key)
            item = replaced[first.request_key] = replace(item, request_key=key, seed=seed)
    return replaced


def _edits(store: Store, items: Sequence[Item], in_bank: InBank) -> dict[str, list[Row]]:
    """By request key, the stored edits that answer it, newest first."""
    own = store.lookup(EDITS, {item.request_key for item in items}, _EDIT_COLUMNS)
    found = defaultdict(list, {key: [row] for key, row in own.items()})
    copying = {item.request_key: item for item in items if item.classes}
    for row in store.rows(EDITS, where=("request_key", copying), columns=_EDIT_COLUMNS):
        if row["donors"] and in_bank(copying[row["request_key"]], row):
            found[row["request_key"]].append(row)
    return {key: sorted(rows, key=lambda row: row["written_at"], reverse=True) for key, rows in found.items()}
