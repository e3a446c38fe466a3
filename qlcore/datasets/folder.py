"""A data set as a folder that `ql run` takes: images/, manifest.csv and instructions.csv."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from qlcore.datasets.exercises import choose_edits
from qlcore.datasets.sample import Sample
from qlcore.errors import Refused
from qlcore.language.captions import counted
from qlcore.language.instructions import phrase


def write_dataset(folder: Path, samples: Iterable[Sample], seed: int) -> Counter[int]:
    """Returns how many pictures each count got. The manifest is written last, so a folder that has one is whole."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Refused(f"{folder} is not an empty folder. Name a new one.")
    made: Counter[int] = Counter()
    pictures, instructions = [], []
    for sample in samples:
        label, count = sample.objects[0].label, len(sample.objects)
        made[count] += 1
        image = f"images/{count:02}_{made[count]:02}_{re.sub('[^a-z0-9]+', '_', label)}{sample.suffix}"
        (folder / "images").mkdir(parents=True, exist_ok=True)
        (folder / image).write_bytes(sample.data)
        pictures.append((image, counted(label, count), _boxes(sample), sample.source, sample.licence))
        edits = choose_edits(sample, np.random.default_rng([seed, count, made[count]]))
        instructions += [(image, phrase(edit)) for edit in edits]
    if not made:
        raise Refused("No picture qualifies. Try other classes, or another source.")
    _write_table(folder / "instructions.csv", ("image", "instruction"), instructions)
    _write_table(folder / "manifest.csv", ("image", "caption", "boxes", "source", "licence"), pictures)
    return made


def _boxes(sample: Sample) -> str:
    labels = [{"label": item.label, "box": [round(x, 5) for x in item.box]} for item in sample.objects + sample.others]
    return json.dumps(labels) if sample.labelled else ""


def _write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    # Every cell begins with our own words, so no spreadsheet takes one for a formula.
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *sorted(rows, key=lambda row: row[0])])
