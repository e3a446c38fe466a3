"""Growing a data set through the one flow, a run for each round, and writing the result."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from ql_edit.augment.growth import Growth, Try, instances
from ql_edit.augment.repeats import Repeats
from ql_edit.augment.targets import read_targets
from ql_edit.export import samples
from ql_edit.export.folder import write_dataset
from ql_edit.export.formats import WRITERS
from ql_edit.export.originals import image_keys
from ql_edit.export.output import Summary, check_free
from ql_edit.export.selection import Selection, annotations_of, donor_pictures, drop_leaks, select, trains
from qlcore.edits import Edit
from qlcore.errors import Refused
from qlcore.inputs import Instruction, read_manifest
from qlcore.inputs.folders import INSTANCES_TABLE
from qlcore.inputs.urls import shown
from qlcore.language.captions import counted
from storage.printing import as_csv
from storage.sql import Answer
from storage.store import Row, Store
from tasks.common.request import Instructions, RunRequest
from tasks.common.summary import Summary as RunSummary

COLUMNS = ("class", "before", "target", "after", "new")
ROUNDS_A_SEED = 10_000
"""Keeps the rounds' own seeds apart for different values of `--seed`."""

Run = Callable[[RunRequest, Instructions], RunSummary]


@dataclass(frozen=True)
class Augmented:
    summary: Summary
    table: list[Row]
    """The training instances of each class."""
    short: list[str]
    """The classes that did not reach their target."""
    causes: Counter[str]
    """Why edits failed."""


class Augmentation:
    def __init__(self, request: RunRequest, targets: Sequence[str], out: Path, seed: int = 0) -> None:
        """Reads the data set, which is the request's manifest. Raises Refused."""
        check_free(out)
        self._request, self._out, self._seed = request, out, seed
        self._entries = read_manifest(request.manifest)
        dataset = self._entries[0].dataset
        if not dataset or dataset.format not in WRITERS or not dataset.classes:
            raise Refused(
                f"{shown(request.manifest)} is no labelled data set. "
                "Name one in the YOLO, COCO, Pascal VOC or metadata format, or use `ql run` and `ql export`."
            )
        self.dataset = dataset
        if not (training := [entry for entry in self._entries if trains(entry.split)]):
            raise Refused(f"{shown(request.manifest)} has no training pictures, only {', '.join(dataset.splits)}.")
        self._before: Counter[str] = Counter()
        for entry in training:
            self._before.update(instances(entry))
        wanted = read_targets(targets, dataset, self._before, supplied=bool(request.objects))
        self.growth = Growth(training, wanted, seed)

    def request(self, number: int, tries: Sequence[Try]) -> tuple[RunRequest, Instructions]:
        """Pictures of which nothing is asked may still give objects."""
        asked = {entry.location: (entry, list[Instruction]()) for entry in self._entries}
        for host, label in tries:
            edit = Edit(kind="count", operation="add", number=1, subject=label)
            asked[host.entry.location][1].append(Instruction(_words(label), edit))
        return replace(self._request, seeds=self._seed * ROUNDS_A_SEED + number), list(asked.values())

    def grow(self, url: str, run: Run, tell: Callable[[str], None]) -> Augmented:
        """A round depends only on those before it, so after a stop the same rounds come again and are reused."""
        held_out = set(image_keys(entry for entry in self._entries if not trains(entry.split)).values())
        labels = {_words(label): label for label in self.growth.targets}
        usable, causes, repeats = Selection([]), Counter[str](), Repeats()
        for number in count():
            if number == ROUNDS_A_SEED or not (tries := self.growth.next_round()):
                break
            done = run(*self.request(number, tries))
            made = select(Store.open(url), f"run_id = '{done.run_id}'", history=True)
            drop_leaks(made, held_out)
            made.drop(samples.KEYPOINTS, samples.spoils_keypoints)
            made.drop("that nearly repeat an earlier edit of their picture", repeats.is_one)
            distinct = {row["edit_key"]: row for row in made.rows}.values()
            self.growth.record(tries, {(row["location"], labels[row["instruction"]]): _labels(row) for row in distinct})
            usable = Selection(usable.rows + made.rows, usable.left_out + made.left_out)
            causes.update({cause["error"]: cause["n"] for cause in done.causes})
            tell(f"Round {number + 1}: {len(distinct):,} of {len(tries):,} edits are usable ({done.reused:,} reused).")
        if not usable.rows:
            cause = "".join(f" The commonest failure: {error}" for error, _ in causes.most_common(1))
            raise NothingUsable(f"{usable.refusal()}{cause}")
        summary = write_dataset(Store.open(url), usable, self._out, self.dataset.format, self._entries, 0, whole=True)
        new = Counter(label for row in summary.rows for label in _labels(row, only_new=True))
        table = self.table(summary.labels, new)
        rows = [tuple(row.values()) for row in table]
        (self._out / INSTANCES_TABLE).write_text("".join(as_csv(Answer(list(COLUMNS), rows))), "utf-8")
        summary.notes.append(_spread(summary.rows))
        short = [row["class"] for row in table if row["after"] < (row["target"] or 0)]
        return Augmented(summary, table, short, causes)

    def table(self, gained: Counter[str], new: Counter[str]) -> list[Row]:
        """Classes with a target come first."""
        names = {one.label: one.name for one in self.dataset.classes}
        targets, before = self.growth.targets, self._before
        labels = sorted({*targets, *before, *gained}, key=lambda label: (label not in targets, -before[label], label))
        rows = ((names.get(k, k), before[k], targets.get(k), before[k] + gained[k], new[k]) for k in labels)
        return [dict(zip(COLUMNS, row, strict=True)) for row in rows]


class NothingUsable(Exception):
    """Edits were tried, and not one can be used."""


def _words(label: str) -> str:
    return f"add {counted(label, 1)}"


def _labels(row: Row, *, only_new: bool = False) -> list[str]:
    crowds = annotations_of(row["annotations"]).get("crowds", ())
    objects = zip(row["result_labels"], row["result_annotations"], strict=True)
    return [label for label, position in objects if position is None or not (only_new or position in crowds)]


def _spread(rows: Sequence[Row]) -> str:
    donors = {key for row in rows for key in row["donors"] or ()}
    givers = {key for row in rows for key in donor_pictures(row)}
    spread = f"The edits are of {len({row['image_key'] for row in rows}):,} pictures."
    if takers := sum(bool(row["donors"]) for row in rows):
        spread += f" {takers:,} took an object from another: {len(donors):,} objects of {len(givers):,} pictures."
    return spread
