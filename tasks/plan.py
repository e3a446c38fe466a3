"""The first stage: key every edit, set aside what the store already holds, and group the rest into shards."""

import uuid
from collections import Counter
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from qlcore.canvas import canvas_size
from qlcore.donors import DonorPictures
from qlcore.picture_files import PictureFile, PictureFiles
from qlcore.portions import pixels_at_once, portions
from storage.schemas import ADAPTERS
from storage.store import Row, Store
from tasks.common.items import KeyedItems, key_items
from tasks.common.lookup import look_up, past_rejections
from tasks.common.records import Record, outcome, outcomes
from tasks.common.request import CheckedRequest
from tasks.common.shard import Bank, Item, Picture, Shard, Source


@dataclass(frozen=True)
class Work:
    """What is left to do, in pictures for the first two stages and in edits for the others."""

    detect: int
    finetune: int
    image_steps: int
    """At most: a fine-tune may stop early."""
    edit: Counter[str]
    """By method."""
    score: int


@dataclass(frozen=True, kw_only=True)
class Plan:
    run_id: str
    checked: CheckedRequest
    settled: list[Row]
    """The outcomes that are known already: reused edits, and rows that cannot be begun."""
    shards: list[Shard]
    work: Work
    sources: dict[str, PictureFile]
    """By image key."""
    made_elsewhere: dict[str, PictureFile]
    """By request key."""
    lost_sources: list[Source]
    """Those of reused edits that the store has to be given again."""

    @property
    def rows(self) -> int:
        return len(self.settled) + sum(shard.rows for shard in self.shards)


def new_run_id() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:6]}"


def make_plan(checked: CheckedRequest, store: Store | None) -> Plan:
    """Writes nothing. Without a store, everything is left to do."""
    run_id, setup, files = new_run_id(), checked.setup, PictureFiles()
    keyed = key_items(checked, files)
    records = [Record(picture=picture, item=item) for picture in keyed.pictures.values() for item in picture.items]
    if store:
        records = _with_stored(store, checked, keyed, records)
    done, pending = ([record for record in records if record.is_open == is_open] for is_open in (False, True))
    sources = {Source(record.picture.image_key) for record in done}
    lacking = store.lacking(source.path for source in sources) if store else {}
    groups = portions(
        _pictures(checked, pending), setup.settings.runtime.shard, lambda one: one.pixels, pixels_at_once(setup.pack)
    )
    return Plan(
        run_id=run_id,
        checked=checked,
        settled=[outcome(asked, run_id, setup, why) for asked, why in keyed.failures] + outcomes(done, run_id, setup),
        shards=[
            Shard(run_id=run_id, number=number, setup=setup, pictures=group, banks=_banks(keyed.donors, group))
            for number, group in enumerate(groups, 1)
        ],
        work=_work(checked, store, pending),
        sources=files.by_key,
        made_elsewhere=keyed.made_elsewhere,
        lost_sources=[source for source in sources if source.path in lacking],
    )


def _with_stored(store: Store, checked: CheckedRequest, keyed: KeyedItems, records: list[Record]) -> list[Record]:
    def in_bank(item: Item, edit: Row) -> bool:
        return keyed.donors.hold(item.split, item.classes, edit["donors"])

    # A picture made elsewhere cannot be made again.
    if checked.setup.made_by is None and (again := past_rejections(store, keyed.items.values(), in_bank)):
        records = [replace(one, item=again.get(one.item.request_key, one.item)) for one in records]
    return look_up(store, checked.keys, records, in_bank, ["caption"])


def _pictures(checked: CheckedRequest, pending: list[Record]) -> list[Picture]:
    """The pictures with just their pending items. Only those of one canvas shape share a batch."""
    pictures: dict[str, Picture] = {}
    for record in pending:
        if (key := record.picture.layout_key) not in pictures:
            pictures[key] = replace(record.picture, items=[])
        edit = record.edit_row
        pictures[key].items.append(replace(record.item, edit_key=edit["edit_key"]) if edit else record.item)
    return sorted(pictures.values(), key=lambda picture: canvas_size(picture.size, checked.setup.settings.canvas))


def _banks(donors: DonorPictures, pictures: list[Picture]) -> list[Bank]:
    wanted = dict.fromkeys((item.split, label) for one in pictures for item in one.items for label in item.classes)
    return [Bank(split, label, donors.choice(split, label)) for split, label in wanted]


def _work(checked: CheckedRequest, store: Store | None, pending: list[Record]) -> Work:
    unmade = [record.item for record in pending if not record.edit_row and checked.methods[record.item.method]]
    wanted = {item.adapter_key for item in unmade if item.adapter_key}
    if store and wanted:
        paths = {key: row["path"] for key, row in store.lookup(ADAPTERS, wanted, ["path"]).items()}
        lacking = store.lacking(paths.values())
        wanted -= {key for key, path in paths.items() if path not in lacking}
    return Work(
        detect=len({record.picture.layout_key for record in pending if not record.layout_row}),
        finetune=len(wanted),
        image_steps=len(wanted) * checked.setup.settings.finetune.steps,
        edit=Counter(item.method for item in unmade),
        score=len(pending),
    )
