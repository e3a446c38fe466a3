"""The detect stage: each picture's layout, and from it each edit's target."""

from qlcore.detectors import Subject, find_layouts
from qlcore.errors import ItemError
from qlcore.layout import Instance, Layout, decode_mask, encode_mask
from qlcore.planner import plan_target
from storage.schemas import LAYOUTS
from storage.store import Row
from tasks.common import progress
from tasks.common.context import ShardContext
from tasks.common.shard import Picture
from tasks.common.stage import stage


@stage("detect")
def detect(context: ShardContext) -> None:
    results = context.results
    if new := [picture for picture in context.shard.pictures if picture.layout_key not in results.layouts]:
        rows = _find(context, new)
        context.store.commit(LAYOUTS, rows)
        results.layouts |= {row["layout_key"]: row for row in rows}
        progress.advance("detect", len(new))
    # Fresh layouts also come back from their rows, so that a later run starts from exactly the same.
    context.layouts = {key: layout_of(row) for key, row in results.layouts.items()}
    for picture, item in results.open_items(context.shard.pictures):
        try:
            layout = context.layouts[picture.layout_key]
            context.targets[item.edit_key] = plan_target(layout, item.edit, item.seed, item.place)
        except ItemError as error:
            results.fail(item.edit_key, "plan", error)


def layout_of(row: Row) -> Layout:
    objects, others = (tuple(map(_instance_of, row[name])) for name in ("objects", "others"))
    return Layout(caption=row["caption"], objects=objects, others=others, disagreement=row["disagreement"])


def _find(context: ShardContext, pictures: list[Picture]) -> list[Row]:
    context.load(pictures)
    asked = []
    for picture in pictures:
        known, source = picture.known, context.sources[picture.layout_key]
        try:
            given = known.boxes.instances(source.size) if known.boxes else None
            asked.append((picture, Subject(source, known.caption, known.caption_guessed, given)))
        except ItemError as error:
            context.results.fail(picture.layout_key, "detect", error)
    with context.timed("detect", len(asked)):
        layouts = find_layouts(context.models, context.settings, [subject for _, subject in asked])
    rows = []
    for (picture, _), layout in zip(asked, layouts, strict=True):
        if isinstance(layout, ItemError):
            context.results.fail(picture.layout_key, "detect", layout)
        else:
            rows.append({"run_id": context.shard.run_id, **picture.columns, **_layout_row(layout)})
    return rows


def _layout_row(layout: Layout) -> Row:
    objects, others = (list(map(_instance_row, group)) for group in (layout.objects, layout.others))
    return {"caption": layout.caption, "objects": objects, "others": others, "disagreement": layout.disagreement}


def _instance_row(instance: Instance) -> Row:
    row = {name: getattr(instance, name) for name in ("label", "box", "score", "annotation", "crowd")}
    return row | {"mask": None if instance.mask is None else encode_mask(instance.mask)}


def _instance_of(row: Row) -> Instance:
    mask = row["mask"] and decode_mask(row["mask"])
    return Instance(row["label"], tuple(row["box"]), row["score"], mask, row["annotation"], bool(row["crowd"]))
