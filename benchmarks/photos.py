"""The `photo` pack on labelled photographs, through `ql run`.

    python -m benchmarks.photos FOLDER --out OUT [--half tuning] [--edits remove,add,class] [--unlabelled] [--limit N]

FOLDER holds `images/` and a COCO `annotations.json` whose pictures each name a `target_category_id`. In order of
name, the even pictures are the tuning half and the odd ones are held out. The bank is the whole folder.
"""

import csv
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import typer

from qlcore.bank import BankPicture, ObjectBank
from qlcore.images import decode, upright_size
from qlcore.inputs import read_manifest, read_source
from qlcore.language.captions import counted
from qlcore.language.nouns import class_name
from qlcore.object_sizes import USUAL

HALVES = ("tuning", "held-out")
LEAST_DONORS = 3
REPORT = """
SELECT meta['edit'] AS edit, method, meta['half'] AS half, count(*) AS n,
    100 * avg(coalesce(success, 0)) AS success,
    100 * avg(coalesce(success = 1 AND attempts = 1, false)::INT) AS first_attempt,
    100 * avg(coalesce(success = 1 AND NOT judged, false)::INT) AS by_pixels,
    count_if(status = 'failed') AS refused, count_if(error LIKE '%No room%') AS no_room
FROM latest GROUP BY ALL ORDER BY ALL
"""


def pictures_of(folder: Path) -> list[tuple[Path, str, str]]:
    """Each picture's path, the class to edit in it, and its half."""
    document = json.loads((folder / "annotations.json").read_bytes())
    names = {category["id"]: class_name(category["name"]) for category in document["categories"]}
    return [
        (folder.resolve() / "images" / one["file_name"], names[one["target_category_id"]], HALVES[position % 2])
        for position, one in enumerate(sorted(document["images"], key=lambda one: one["file_name"]))
    ]


def new_classes(labels: Path) -> dict[str, str]:
    """For each class, the one that it is turned into: the most alike of which the bank has enough whole objects.

    Alike means of the same COCO supercategory if there is one, and then near in real size and shape.
    """
    family = {
        class_name(one["name"]): one.get("supercategory") for one in json.loads(labels.read_bytes())["categories"]
    }
    pictures = [
        BankPicture(entry.url, upright_size(read_source(entry.url), entry.image), entry.boxes)
        for entry in read_manifest(str(labels))
        if entry.boxes
    ]
    bank = ObjectBank(pictures, lambda url: decode(read_source(url), url))
    whole = Counter({label: len(bank.donors(label)) for label in USUAL})

    def unlike(old: str, new: str) -> float:
        height, aspect = np.abs(np.log(np.divide(USUAL[old][:2], USUAL[new][:2])))
        return float(height + 2 * aspect + 10 * (family.get(old) != family.get(new)))

    plenty = [label for label in USUAL if whole[label] >= LEAST_DONORS]
    return {old: min((new for new in plenty if new != old), key=lambda new: unlike(old, new)) for old in USUAL}


def roomier_sides(labels: Path) -> dict[tuple[str, str], str]:
    """For each picture and class, the side towards which its objects have more room to move."""
    sides = {}
    for entry in read_manifest(str(labels)):
        objects = entry.boxes.instances(entry.boxes.frame, masks=False) if entry.boxes and entry.boxes.frame else ()
        for label in {one.label for one in objects}:
            middle = np.mean([one.box[::2] for one in objects if one.label == label])
            sides[Path(entry.url).name, label] = "left" if middle > 0.5 else "right"
    return sides


def instructions(label: str, into: str, way: str) -> dict[str, str]:
    one, some = counted(label, 1), f"one of the {counted(label, None)}"
    return {
        "remove": f"remove {one}",
        "add": f"add {one}",
        "class": f"turn {some} into {counted(into, 1)}",
        "move": f"move {one} to the {way}",
        "colour": f"make {one} green",
        "background": "white background",
    }


def main(
    folder: Path,
    out: Annotated[Path, typer.Option(help="Gets the manifest and the store.")],
    half: Literal["tuning", "held-out", "both"] = "both",
    edits: str = "remove,add,class",
    methods: str = "anchored",
    unlabelled: Annotated[bool, typer.Option(help="Give the pictures no labels or captions.")] = False,
    limit: int | None = None,
) -> None:
    labels = folder.resolve() / "annotations.json"
    into, ways = new_classes(labels), roomier_sides(labels)
    out.mkdir(parents=True, exist_ok=True)
    with (out / "manifest.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(("image", "boxes", "instruction", "edit", "half"))
        for path, label, side in [one for one in pictures_of(folder) if half in (one[2], "both")][:limit]:
            asked = instructions(label, into.get(label, "dog"), ways[path.name, label])
            table.writerows((path, "" if unlabelled else labels, asked[edit], edit, side) for edit in edits.split(","))

    ql, store = [sys.executable, "-m", "ql_edit"], ["--store", str(out / "store")]
    options = ["--models", "photo", "--methods", methods, "--objects", str(labels)]
    subprocess.run([*ql, "run", str(out / "manifest.csv"), *options, *store], check=False)
    subprocess.run([*ql, "sql", REPORT, *store], check=True)


if __name__ == "__main__":
    typer.run(main)
