"""The edits of the gallery, worst first: an index of all of them for the filters, and all the facts of a few."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ql_edit.report.selection import Selection
from qlcore.errors import Refused
from qlcore.layout import Instance
from storage.errors import redact
from storage.metrics import METRICS
from storage.store import Row

VERDICTS = {
    "failed": "No picture was made. The error says why.",
    "wrong layout": "The judge sees an object missing, extra or misplaced.",
    "not edited": "The result is no nearer the instruction than the source is.",
    "other miss": "The objects are where they should be, and another check did not pass.",
    "not judged": "The judge does not know the class, never saw the object, or could not tell what happened.",
    "success": "The edit happened, and the judge sees nothing wrong.",
}
FACETS = ("verdict", "kind", "method", "label", "pack", "split", "source_count", "image", "instruction")
SEARCHED = ("edit_key", "caption", "reading", "cause", "meta_text")
LAYOUTS = ("source", "target", "found", "result")

_SCORES = [metric.column for metric in METRICS]
_ORDER = ("severity", *_SCORES, "image", "instruction", "method", "edit_key")
_EDITS = f"""
SELECT edit_key, image, location, split, meta, caption, instruction, reading, kind, method, seed, label, pack,
    disagreement, source, output, width, height, attempts, source_count, found_count, {", ".join(_SCORES)},
    {", ".join(f"{layout}_boxes, {layout}_labels" for layout in LAYOUTS)},
    judged, self_judged, faults, coalesce(error, miss_reason) AS cause,
    CASE
        WHEN status = 'failed' THEN 'failed'
        WHEN success = 1 AND judged IS NOT false THEN 'success'
        WHEN success IS DISTINCT FROM 0 THEN 'not judged'
        WHEN edit_happened = 0 THEN 'not edited'
        WHEN coalesce(len(faults) > 0, oa = 0) THEN 'wrong layout'
        ELSE 'other miss'
    END AS verdict,
    list_position({list(VERDICTS)}, verdict) AS severity,
    nullif(array_to_string(map_values(meta), ' '), '') AS meta_text
FROM chosen
"""


def worst_first(selection: Selection) -> pa.Table:
    if not (edits := selection.ask(_EDITS)):
        where = f" where {redact(selection.where)}" if selection.where else ""
        raise Refused(f"{selection.store} has no results{where}, so there is nothing to show.")
    # DuckDB takes several times as long to sort rows that hold lists.
    return edits.sort_by([(name, "ascending") for name in _ORDER])


def index(edits: pa.Table) -> dict[str, Any]:
    """What the page filters by and searches. Each column is its distinct values, and a code for each edit."""
    columns = {}
    for name in (*FACETS, *SEARCHED):
        coded = edits[name].cast(pa.string()).combine_chunks().dictionary_encode()
        columns[name] = {"values": coded.dictionary.to_pylist(), "codes": coded.indices.fill_null(-1).to_pylist()}
    return {"size": len(edits), "columns": columns}


def described(edits: pa.Table) -> list[Row]:
    """The edits as the page shows them. An object is a label and four edges, and a fault has its kind before these."""
    rows = edits.drop_columns(["meta_text", "severity"]).to_pylist()
    for row in rows:
        objects = {layout: _instances(row.pop(f"{layout}_labels"), row.pop(f"{layout}_boxes")) for layout in LAYOUTS}
        faults = [(one["fault"], one["label"], one["box"]) for one in row["faults"] or ()]
        if row["faults"] is None and row["oa"] == 0 and row["verdict"] != "success":
            # Rows of 0.1.1 have the boxes, and neither faults nor a cause. Only they pay for importing SciPy.
            from qlcore.faults import describe_faults, find_faults

            derived = find_faults(objects["found"], objects["target"])
            faults = [(one.fault, one.label, one.box) for one in derived]
            if derived and row["verdict"] == "wrong layout":
                row["cause"] = describe_faults(derived)
        if row["verdict"] != "success":
            row["cause"] = row["cause"] or VERDICTS[row["verdict"]]
        row["faults"] = [[fault, label, *_rounded(box)] for fault, label, box in faults]
        row["meta"] = row["meta"] or []
        for layout, instances in objects.items():
            row[f"{layout}_objects"] = [[one.label, *_rounded(one.box)] for one in instances]
    return rows


def picture_paths(edits: pa.Table) -> set[str]:
    return {path for name in ("source", "output") for path in pc.unique(edits[name]).drop_null().to_pylist()}


def self_judged_packs(edits: pa.Table) -> list[str]:
    return sorted(pc.unique(edits["pack"].filter(edits["self_judged"])).to_pylist())


def _instances(labels: list[str] | None, boxes: list[Any] | None) -> list[Instance]:
    return [Instance(label, tuple(box)) for label, box in zip(labels or (), boxes or (), strict=True)]


def _rounded(box: Sequence[float]) -> list[float]:
    return [round(edge, 4) for edge in box]
