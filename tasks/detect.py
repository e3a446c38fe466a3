"""The detect stage: each picture's layout, and from it each edit's target."""

import io
from dataclasses import asdict

import numpy as np
from PIL import Image

from qlcore.detectors import Subject, find_layouts
from qlcore.errors import ItemError
from qlcore.layout import Instance, Layout
from qlcore.planner import plan_target
from storage.schemas import LAYOUTS
from storage.store import Row
from tasks import progress
from tasks.shard import Picture
from tasks.stage import stage
from tasks.workbench import Workbench


@stage("detect")
def detect(bench: Workbench) -> None:
    ledger = bench.ledger
    if new := [picture for picture in bench.shard.pictures if picture.layout_key not in ledger.layouts]:
        rows = _find(bench, new)
        bench.store.commit(LAYOUTS, rows)
        ledger.layouts |= {row["layout_key"]: row for row in rows}
        progress.advance("detect", len(new))
    # Fresh layouts also come back from their rows, so that a later run starts from exactly the same.
    bench.layouts = {key: layout_of(row) for key, row in ledger.layouts.items()}
    for picture, item in ledger.open_items(bench.shard.pictures):
        try:
            layout = bench.layouts[picture.layout_key]
            bench.targets[item.edit_key] = plan_target(layout, item.edit, item.seed, item.place)
        except ItemError as error:
            ledger.fail(item.edit_key, "plan", error)


def layout_of(row: Row) -> Layout:
    objects, others = (tuple(map(_instance_of, row[name])) for name in ("objects", "others"))
    return Layout(caption=row["caption"], objects=objects, others=others, disagreement=row["disagreement"])


def _find(bench: Workbench, pictures: list[Picture]) -> list[Row]:
    bench.load(pictures)
    asked = []
    for picture in pictures:
        known, source = picture.known, bench.sources[picture.layout_key]
        try:
            given = known.boxes.instances(source.size) if known.boxes else None
            asked.append((picture, Subject(source, known.caption, known.caption_guessed, given)))
        except ItemError as error:
            bench.ledger.fail(picture.layout_key, "detect", error)
    with bench.timed("detect", len(asked)):
        layouts = find_layouts(bench.models, bench.settings, [subject for _, subject in asked])
    rows = []
    for (picture, _), layout in zip(asked, layouts, strict=True):
        if isinstance(layout, ItemError):
            bench.ledger.fail(picture.layout_key, "detect", layout)
        else:
            rows.append({"run_id": bench.shard.run_id, **picture.columns, **_layout_row(layout)})
    return rows


def _layout_row(layout: Layout) -> Row:
    objects, others = (list(map(_instance_row, group)) for group in (layout.objects, layout.others))
    return {"caption": layout.caption, "objects": objects, "others": others, "disagreement": layout.disagreement}


def _instance_row(instance: Instance) -> Row:
    if instance.mask is None:
        return asdict(instance)
    png = io.BytesIO()
    Image.fromarray(instance.mask).save(png, "PNG", compress_level=1)
    return asdict(instance) | {"mask": png.getvalue()}


def _instance_of(row: Row) -> Instance:
    mask = row["mask"] and np.array(Image.open(io.BytesIO(row["mask"])))
    return Instance(row["label"], tuple(row["box"]), row["score"], mask)
