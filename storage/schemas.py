"""The tables of format 1. A later release may add columns; any other change needs a new format number."""

from dataclasses import dataclass

import pyarrow as pa

from storage.metrics import METRICS

_TEXT, _INT, _REAL, _BOOL = pa.string(), pa.int64(), pa.float64(), pa.bool_()
_TIME = pa.timestamp("us", "UTC")
_TEXTS = pa.list_(_TEXT)
_BOX = pa.list_(_REAL)  # x0, y0, x1, y1 in 0..1
_BOXES = pa.list_(_BOX)
# `mask` is a 1-bit PNG that spans exactly the box. NULL: the whole box.
_INSTANCES = pa.list_(
    pa.struct({"label": _TEXT, "box": _BOX, "score": _REAL, "mask": pa.binary(), "annotation": _INT, "crowd": _BOOL})
)


@dataclass(frozen=True)
class Table:
    name: str
    key: tuple[str, ...]
    """Rows that agree in these columns are one row."""
    columns: dict[str, pa.DataType]
    precedence: tuple[str, ...] = ()
    """Of rows with one key, the greatest in these columns counts, and then the last written."""

    @property
    def schema(self) -> pa.Schema:
        return pa.schema(self.columns | {"written_at": _TIME})

    @property
    def folder(self) -> str:
        return f"tables/{self.name}"


_TARGET = {
    "source_count": _INT,
    "target_class": _TEXT,
    "target_count": _INT,
    "target_boxes": _BOXES,
}
_TARGET_DETAIL = {
    "target_labels": _TEXTS,
    "source_boxes": _BOXES,
    "source_labels": _TEXTS,
    # The source's uncounted objects that no new object covers. A method may still have painted over them.
    "other_boxes": _BOXES,
    "other_labels": _TEXTS,
    "prompt": _TEXT,
}
_RESULT = {
    # The labels that are true of the result.
    "result_boxes": _BOXES,
    "result_labels": _TEXTS,
    "result_annotations": pa.list_(_INT),  # each object's position among the source's labels; NULL for a new one
    "result_changed": pa.list_(_BOOL),  # an object of the source that was moved or partly covered
    "donors": _TEXTS,  # keys of the bank's objects that the result shows
}
_VERDICT = {
    "judged": _BOOL,  # false: the judge does not know the class, and only the pixels were checked
    "faults": pa.list_(pa.struct({"fault": _TEXT, "label": _TEXT, "box": _BOX})),  # missing, extra or misplaced
    "miss_reason": _TEXT,
}
# In the order that the first release promised, and then any metric that has been added.
_METRICS = {
    "found_count": _INT,
    "oa": _REAL,
    "ap": _REAL,
    "edit_happened": _BOOL,
    "success": _BOOL,
    "clip_score": _REAL,
}
_METRICS |= {metric.column: _REAL for metric in METRICS if metric.column not in _METRICS}
_FOUND = {"found_boxes": _BOXES, "found_labels": _TEXTS, "found_scores": pa.list_(_REAL)}
_COST = {"attempts": _INT, "seconds": _REAL}
_COST_DETAIL = {"check_passed": _BOOL, "unet_passes": _INT, "repair_passes": _INT}
_SOURCE = {
    "image_key": _TEXT,  # of the picture's content alone
    "source": _TEXT,  # the upright PNG, relative to the store
    "width": _INT,
    "height": _INT,
}

RUNS = Table(
    "runs",
    ("run_id", "event"),
    {
        "run_id": _TEXT,
        "event": _TEXT,  # start or end
        # Set at the start.
        "command": _TEXT,  # run, nightly, score, bench and so on
        "manifest": _TEXT,
        "instructions": _TEXT,
        "pack": _TEXT,
        "label": _TEXT,
        "methods": _TEXTS,
        "seeds": pa.list_(_INT),
        "settings": _TEXT,  # JSON
        "models": _TEXT,  # JSON: each role's model and revision
        "version": _TEXT,  # of this package
        "flow_run_id": _TEXT,
        "planned": _INT,  # rows that `results` will have
        "dataset": _TEXT,  # JSON: the format, classes and folders of the data set that was read
        # Set at the end.
        "state": _TEXT,  # completed, failed or cancelled
        "error": _TEXT,
    },
)

LAYOUTS = Table(
    "layouts",
    ("layout_key",),
    {
        "layout_key": _TEXT,
        "run_id": _TEXT,
        **_SOURCE,
        "caption": _TEXT,
        "objects": _INSTANCES,
        "others": _INSTANCES,
        "disagreement": _TEXT,
        "labelled": _BOOL,
    },
)

ADAPTERS = Table(
    "adapters",
    ("adapter_key",),
    {
        "adapter_key": _TEXT,
        "run_id": _TEXT,
        "layout_key": _TEXT,
        "image_key": _TEXT,
        "path": _TEXT,
        "weights_path": _TEXT,  # the full weights, where they were kept
        "steps": _INT,
        "losses": pa.list_(pa.float32()),
        "seconds": _REAL,
    },
)

EDITS = Table(
    "edits",
    ("edit_key",),
    {
        "edit_key": _TEXT,
        "run_id": _TEXT,
        "layout_key": _TEXT,
        "adapter_key": _TEXT,
        **_SOURCE,
        "disagreement": _TEXT,
        "kind": _TEXT,
        "method": _TEXT,
        "seed": _INT,
        "output": _TEXT,
        **_TARGET,
        **_TARGET_DETAIL,
        **_COST,
        **_COST_DETAIL,
        **_RESULT,
        "result_masks": pa.list_(pa.binary()),
        "request_key": _TEXT,  # the edit's key without its donors
    },
)

SCORES = Table(
    "scores", ("score_key",), {"score_key": _TEXT, "run_id": _TEXT, "edit_key": _TEXT, **_METRICS, **_FOUND, **_VERDICT}
)

TIMINGS = Table(
    "timings",
    ("run_id", "stage", "seconds", "written_at"),
    {
        "run_id": _TEXT,
        "stage": _TEXT,
        "shard": _TEXT,
        "pack": _TEXT,
        "method": _TEXT,
        "device": _TEXT,
        "items": _INT,  # images or edits
        "units": _REAL,  # what the time grows with, such as training steps
        "seconds": _REAL,
    },
)

# The rows behind `results`. They repeat what the other tables hold, so that queries need no joins.
OUTCOMES = Table(
    "outcomes",
    ("run_id", "row_id"),
    {
        "run_id": _TEXT,
        "image": _TEXT,
        "caption": _TEXT,
        "instruction": _TEXT,
        "kind": _TEXT,
        "method": _TEXT,
        "seed": _INT,
        "status": _TEXT,
        "error": _TEXT,
        "reused": _BOOL,
        "edit_key": _TEXT,
        "adapter_key": _TEXT,
        "output": _TEXT,
        **_TARGET,
        **_METRICS,
        **_COST,
        "row_id": _INT,  # the row's place in its run's plan
        "pack": _TEXT,
        "variant": _TEXT,  # hash of the models and settings behind the picture and its scores
        "label": _TEXT,  # the variant in words
        "failed_stage": _TEXT,
        "layout_key": _TEXT,
        "score_key": _TEXT,
        **_SOURCE,
        "disagreement": _TEXT,
        **_TARGET_DETAIL,
        **_FOUND,
        **_COST_DETAIL,
        **_RESULT,
        **_VERDICT,
        "self_judged": _BOOL,  # the judge is also the detector that guided repair
        "location": _TEXT,  # where the picture is, without credentials
        "split": _TEXT,
        "meta": pa.map_(_TEXT, _TEXT),  # the manifest's other columns
        "annotations": _TEXT,  # JSON: the picture's labels as its data set has them
        "reading": _TEXT,  # how the instruction was read, in plain words
        "input_key": _TEXT,  # hash of the picture's content, caption and labels, whatever the models and settings
    },
    # "ok" sorts after "failed": a shard that was given up for lost may still deliver.
    precedence=("status",),
)

# One decision gives many edits one review. Taking it back writes its rows again as undone.
REVIEWS = Table(
    "reviews",
    ("review_id", "edit_key"),
    {
        "edit_key": _TEXT,
        "review": _TEXT,  # approved, rejected, or NULL to clear it
        "reviewed_at": _TIME,
        "review_id": _TEXT,
        "undone": _BOOL,
    },
    precedence=("undone",),
)

# The pictures and adapters that other rows name.
FILES = Table(
    "files",
    ("path",),
    {
        "path": _TEXT,
        "size": _INT,
        "checksum": _TEXT,  # the first half of its SHA-256
        "pruned": _BOOL,  # deleted on purpose
        "lost": _BOOL,  # `ql verify --repair` found it missing or damaged
    },
)

TABLES = (RUNS, LAYOUTS, ADAPTERS, EDITS, SCORES, TIMINGS, OUTCOMES, REVIEWS, FILES)
