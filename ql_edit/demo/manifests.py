"""The demo's two folders of pictures, each with its manifest."""

import csv
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from ql_edit.demo.photographs import coffee, street
from qlcore.datasets.scenes import draw_scene

SCENES = (
    (12, 6, "dog", "in a meadow", ("turn the dogs into cats", "put them on a beach", "add two")),
    (1, 4, "apple", "on a table", ("turn the apples into donuts", "put them in the snow", "remove one apple")),
)


def write_sprites(folder: Path) -> None:
    pictures = []
    for seed, count, label, place, instructions in SCENES:
        scene = draw_scene(seed, count=count, label=label, place=place)
        scene.picture.save(folder / f"{label}s.png")
        pictures.append((f"{label}s.png", scene.caption, instructions))
    _write_manifest(folder, pictures)


def write_photographs(folder: Path) -> None:
    photographs = (street(), coffee())
    for one in photographs:
        shutil.copyfile(one.path, folder / one.path.name)
    (folder / "CREDITS.txt").write_text("".join(f"{one.path.name}: {one.credit}\n" for one in photographs))
    _write_manifest(folder, [(one.path.name, one.caption, one.instructions) for one in photographs])


def _write_manifest(folder: Path, pictures: Iterable[tuple[str, str, Sequence[str]]]) -> None:
    with (folder / "manifest.csv").open("w", newline="") as file:
        manifest = csv.writer(file)
        manifest.writerow(("image", "caption", "instruction"))
        manifest.writerows((name, caption, words) for name, caption, asked in pictures for words in asked)
