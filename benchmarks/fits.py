"""Take one edit through every stage of `ql run` in the fewest steps, and print the time and the peak memory.

    python -m benchmarks.fits PACK FOLDER [--methods anchored,paper] [--set NAME=VALUE]

Every model is loaded and run at the pack's own sizes, so the peak is that of a full run with batches of one.
"""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path

from benchmarks.commands import Usage, ql
from qlcore.datasets.scenes import draw_scene
from storage.sql import query
from storage.store import Row, Store

FEWEST_STEPS = ("finetune.steps=1", "early_stop.enabled=false", "edit.steps=1", "anchored.steps=2", "anchored.rounds=0")


def run_every_stage(pack: Path, folder: Path, methods: str, changes: Sequence[str]) -> tuple[Usage, list[Row]]:
    """The box is given, since a random detector finds none. `folder` must not exist yet."""
    folder.mkdir(parents=True)
    draw_scene(0, count=1, label="dog").picture.resize((512, 512)).save(folder / "dog.png")
    row = {"image": "dog.png", "caption": "one dog", "boxes": [(0.2, 0.2, 0.8, 0.8)]}
    (folder / "manifest.jsonl").write_text(json.dumps(row))
    (folder / "instructions.txt").write_text("turn the dog into a cat")
    usage = ql(
        *("run", folder / "manifest.jsonl", "--store", folder / "store", "--models", pack, "--methods", methods),
        *(f"--set={change}" for change in (*FEWEST_STEPS, *changes)),
    )
    return usage, query(Store.open(folder / "store"), "FROM latest").to_pylist()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pack", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--methods", default="anchored")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE")
    options = parser.parse_args()
    usage, rows = run_every_stage(options.pack, options.folder, options.methods, options.set)
    for row in rows:
        print(f"{row['method']}: {row['status']}, {row['unet_passes']} UNet passes")
    print(f"{usage.seconds:.0f} s, {usage.cpu_seconds:.0f} CPU seconds, peak {usage.mebibytes / 1024:.1f} GiB")
