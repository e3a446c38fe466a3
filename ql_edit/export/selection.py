"""Which edits are exported, and why the others are not."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from qlcore.errors import Refused
from qlcore.inputs import Dataset
from qlcore.inputs.folders import EXPORT_COLUMNS
from storage.schemas import RUNS
from storage.sql import chosen, query
from storage.store import Row, Store

PROVENANCE = (*EXPORT_COLUMNS[1:], "split", "judged", "review")
DAMAGED = "whose picture is missing or damaged in the store (run them again)"
MISSED = "that the judge found a miss (--include-unsuccessful takes them)"
_COLUMNS = (
    *PROVENANCE,
    *("run_id", "status", "location", "meta", "annotations", "self_judged", "donors", "image_key", "source", "output"),
    *("target_boxes", "target_labels", "other_boxes", "other_labels"),
    *("result_boxes", "result_labels", "result_annotations", "result_changed"),
)
_UNKNOWN = Dataset(format="folder", source="", root="")


@dataclass
class Selection:
    rows: list[Row]
    """Each with its `dataset`."""
    left_out: Counter[str] = field(default_factory=Counter)
    """How many, by a reason that can follow a number."""

    def drop(self, reason: str, unfit: Callable[[Row], object]) -> None:
        kept = [row for row in self.rows if not unfit(row)]
        self.left_out += Counter({reason: len(self.rows) - len(kept)})
        self.rows = kept

    @property
    def datasets(self) -> list[Dataset]:
        """Oldest first."""
        rows = sorted(self.rows, key=lambda row: row["run_id"])
        return list({id(row["dataset"]): row["dataset"] for row in rows}.values())

    def refusal(self) -> Refused:
        return Refused(f"There is nothing to export. Left out: {reasons(self.left_out)}.")


def select(store: Store, where: str | None, *, unsuccessful: bool = False, history: bool = False) -> Selection:
    """A review overrules the judge."""
    # One edit may have been judged under several settings, and the newest verdict counts.
    sql = f"""{chosen(where, history)} SELECT {", ".join(_COLUMNS)} FROM chosen
        QUALIFY 1 = row_number() OVER (
            PARTITION BY location, instruction, method, seed, edit_key ORDER BY written_at DESC
        )
        ORDER BY image, instruction, edit_key, location"""
    rows = query(store, sql).to_pylist()
    runs = store.rows(RUNS, where=("run_id", {row["run_id"] for row in rows}), columns=["dataset"])
    store.require_whole()
    described = {run["run_id"]: run["dataset"] for run in runs if run["dataset"]}
    datasets = {text: Dataset.model_validate_json(text) for text in set(described.values())}
    for row in rows:
        row["dataset"] = datasets.get(described.get(row["run_id"]), _UNKNOWN)
    selection = Selection(rows)
    selection.drop("that failed", lambda row: row["status"] != "ok")
    selection.drop("that were rejected in review", lambda row: row["review"] == "rejected")
    selection.drop(MISSED, lambda row: not (unsuccessful or row["success"] or row["review"] == "approved"))
    lacking = store.lacking(row["output"] for row in selection.rows)
    selection.drop(DAMAGED, lambda row: row["output"] in lacking)
    return selection


def drop_leaks(selection: Selection, held_out: Collection[str]) -> None:
    """Keeps the pixels of the pictures with these keys, and of all that the rows hold out, from training."""
    keys = {*held_out, *(row["image_key"] for row in selection.rows if not trains(row["split"]))}
    selection.drop(
        "that would bring pixels of a validation or test picture into training",
        lambda row: trains(row["split"]) and not keys.isdisjoint([row["image_key"], *donor_pictures(row)]),
    )


def trains(split: str | None) -> bool:
    return split in (None, "train")


def donor_pictures(row: Row) -> list[str]:
    return [key.partition(":")[0] for key in row["donors"] or ()]


def split_sources(image_keys: Collection[str], val_share: float, donors: Collection[str] = ()) -> dict[str, str]:
    """Sources are ranked by a hash of their content, so few change sides when the store grows.

    Those that gave objects are held out last, since the edits that took them could then not be trained on.
    """
    ranked = sorted(image_keys, key=lambda key: (key in donors, hashlib.sha256(key.encode()).digest()))
    held_out = round(val_share * len(ranked))
    if 0 < val_share < 1:
        held_out = min(max(held_out, 1), len(ranked) - 1)
    return {key: "val" if rank < held_out else "train" for rank, key in enumerate(ranked)}


def annotations_of(text: str | None) -> Row:
    return json.loads(text) if text else {}


def reasons(left_out: Counter[str]) -> str:
    return "; ".join(f"{count:,} {reason}" for reason, count in left_out.most_common())
