"""The detect stage: each picture's layout."""

from dataclasses import replace

from qlcore.errors import ItemError
from qlcore.layout import Instance, Layout, decode_mask, encode_mask
from qlcore.stages import detect_layouts
from storage.schemas import LAYOUTS
from storage.store import Row
from tasks.common import progress
from tasks.common.context import ShardContext
from tasks.common.records import Record
from tasks.common.stage import stage


@stage("detect")
def detect(context: ShardContext, records: list[Record]) -> list[Record]:
    rows: dict[str, Row | ItemError] = {one.picture.layout_key: one.layout_row for one in records if one.layout_row}
    if new := {one.picture.layout_key: one for one in records if not one.layout_row}:
        rows |= zip(new, _find(context, list(new.values())), strict=True)
    # Fresh layouts also come back from their rows, so that a later run starts from exactly the same.
    layouts = {key: layout_of(row) for key, row in rows.items() if not isinstance(row, ItemError)}
    return [
        record.failed("detect", row)
        if isinstance(row := rows[record.picture.layout_key], ItemError)
        else replace(record, layout_row=row, layout=layouts[record.picture.layout_key])
        for record in records
    ]


def layout_of(row: Row) -> Layout:
    objects, others = (tuple(map(_instance_of, row[name])) for name in ("objects", "others"))
    return Layout(
        caption=row["caption"],
        objects=objects,
        others=others,
        disagreement=row["disagreement"],
        labelled=bool(row["labelled"]),
    )


def _find(context: ShardContext, records: list[Record]) -> list[Row | ItemError]:
    asked = [(record.source, record.picture.known) for record in records if record.source]
    with context.timed("detect", len(asked)):
        layouts = detect_layouts(context.models, context.settings, asked)
    rows = [
        layout if isinstance(layout, ItemError) else _row(context, record, layout)
        for record, layout in zip(records, layouts, strict=True)
    ]
    context.store.commit(LAYOUTS, [row for row in rows if not isinstance(row, ItemError)])
    progress.advance("detect", len(rows))
    return rows


def _row(context: ShardContext, record: Record, layout: Layout) -> Row:
    return {
        "run_id": context.shard.run_id,
        **record.picture.columns,
        **{name: getattr(layout, name) for name in ("caption", "disagreement", "labelled")},
        **{name: list(map(_instance_row, getattr(layout, name))) for name in ("objects", "others")},
    }


def _instance_row(instance: Instance) -> Row:
    row = {name: getattr(instance, name) for name in ("label", "box", "score", "annotation", "crowd")}
    return row | {"mask": None if instance.mask is None else encode_mask(instance.mask)}


def _instance_of(row: Row) -> Instance:
    mask = row["mask"] and decode_mask(row["mask"])
    # The layouts of release 0.1 have neither of the last two.
    return Instance(row["label"], tuple(row["box"]), row["score"], mask, row.get("annotation"), bool(row.get("crowd")))
