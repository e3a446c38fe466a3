"""The `photo` pack on labelled photographs, through `ql run`.

    python -m benchmarks.photos FOLDER --out OUT [--half tuning] [--edits remove,add,class] [--unlabelled] [--into dog]

FOLDER holds `images/` and a COCO `annotations.json` whose pictures each name a `target_category_id`. In order of
name, the even pictures are the tuning half and the odd ones are held out. The bank is the whole folder.
"""

import csv
import json
import subprocess
import sys
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import typer

from qlcore.inputs import read_manifest
from qlcore.language.captions import counted
from qlcore.language.nouns import class_name

HALVES = ("tuning", "held-out")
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
    into: Annotated[str, typer.Option(help="What objects are turned into. Those of that class become birds.")] = "dog",
    limit: int | None = None,
) -> None:
    labels = folder.resolve() / "annotations.json"
    ways = roomier_sides(labels)
    out.mkdir(parents=True, exist_ok=True)
    with (out / "manifest.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(("image", "caption", "boxes", "instruction", "edit", "half"))
        for path, label, side in [one for one in pictures_of(folder) if half in (one[2], "both")][:limit]:
            asked = instructions(label, "bird" if label == into else into, ways[path.name, label])
            known = ("", "") if unlabelled else (counted(label, None), labels)
            table.writerows((path, *known, asked[edit], edit, side) for edit in edits.split(","))

    ql, store = [sys.executable, "-m", "ql_edit"], ["--store", str(out / "store")]
    options = ["--models", "photo", "--methods", methods, "--objects", str(labels)]
    subprocess.run([*ql, "run", str(out / "manifest.csv"), *options, *store], check=False)
    subprocess.run([*ql, "sql", REPORT, *store], check=True)


if __name__ == "__main__":
    typer.run(main)
