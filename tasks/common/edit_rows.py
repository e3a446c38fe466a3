"""An edit as a row of the table `edits`."""

from qlcore.boxes import area, intersections
from qlcore.layout import encode_mask
from qlcore.methods.request import Edited
from qlcore.result_labels import result_objects
from storage.store import Row
from tasks.common.keys import edit_key
from tasks.common.records import Record
from tasks.common.shard import output_path

COST = ("seconds", "attempts", "check_passed", "unet_passes", "repair_passes")
HIDDEN_SHARE = 0.5
"""A bystander with this much of its box under one new object no longer counts as being in the picture."""


def edit_row(run_id: str, record: Record, edited: Edited) -> Row:
    """Without `seconds`, which a batch's edits share."""
    item, source, layout, target = record.item, record.source, record.layout, record.target
    assert source and layout and target
    covered = intersections([one.box for one in target.bystanders], [one.box for one in target.drawn])
    others = [
        one for one, row in zip(target.bystanders, covered, strict=True) if all(row < HIDDEN_SHARE * area(one.box))
    ]
    result = result_objects(layout, target, source, edited)
    groups = {"source": layout.objects, "target": target.objects, "other": others, "result": result}
    key = edit_key(item.request_key, edited.donors)
    return {
        **record.picture.columns,
        **{name: getattr(item, name) for name in ("request_key", "adapter_key", "method", "seed")},
        **{name: getattr(edited, name) for name in COST[1:]},
        **{f"{name}_boxes": [one.box for one in group] for name, group in groups.items()},
        **{f"{name}_labels": [one.label for one in group] for name, group in groups.items()},
        "result_annotations": [one.annotation for one in result],
        "result_changed": [one.changed for one in result],
        "result_masks": [None if one.mask is None else encode_mask(one.mask) for one in result],
        "donors": list(edited.donors),
        "edit_key": key,
        "output": output_path(key),
        "run_id": run_id,
        "kind": item.edit.kind,
        "disagreement": layout.disagreement,
        "source_count": len(layout.objects),
        "target_class": target.target_class,
        "target_count": len(target.objects),
        "prompt": target.prompt,
    }
