"""Measures a dry run on a large labelled data set, saved as COCO and as YOLO polygons.

python -m benchmarks.datasets FOLDER [--pictures 50000]

Like COCO's, a picture is a JPEG of about 150 kB with seven polygons of 24 points. The pictures are links to 100 files,
so they are read from memory. FOLDER is kept and used again.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

SIZE = (640, 480)
OBJECTS, POINTS, CLASSES = 7, 24, 80
COMMANDS = {
    "run": ["-i", "remove one"],
    "augment": ["--target", "dog=3x", "--out", "out"],
}


def write(folder: Path, pictures: int) -> None:
    rng = np.random.default_rng(0)
    names = ["dog", *(f"part_{number}" for number in range(1, CLASSES))]
    for path in ("images/train", "images/val", "labels/train", "labels/val", "annotations"):
        (folder / path).mkdir(parents=True, exist_ok=True)
    for number in range(100):
        Image.fromarray(rng.integers(0, 200, (*SIZE[::-1], 3), np.uint8)).save(folder / f".{number}.jpg")
    turn = np.linspace(0, 2 * np.pi, POINTS, endpoint=False)
    circle = np.stack([np.cos(turn), np.sin(turn)], 1)
    for split, numbers in (("train", range(pictures // 10, pictures)), ("val", range(pictures // 10))):
        images, records = [], list[str]()
        for number in numbers:
            os.link(folder / f".{number % 100}.jpg", folder / f"images/{split}/{number:012}.jpg")
            images.append({"id": number, "file_name": f"{number:012}.jpg", "width": SIZE[0], "height": SIZE[1]})
            lines = []
            for kind in rng.integers(CLASSES, size=OBJECTS).tolist():
                points = rng.uniform(0.2, 0.8, 2) + circle * rng.uniform(0.05, 0.15)
                lines.append(" ".join([str(kind), *map(str, points.round(6).ravel().tolist())]))
                pixels = (points * SIZE).round(2)
                box = np.hstack([pixels.min(0), np.ptp(pixels, axis=0)]).round(2).tolist()
                ids = {"id": len(records) + OBJECTS * numbers[0], "image_id": number, "category_id": kind}
                records.append(json.dumps(ids | {"bbox": box, "iscrowd": 0, "segmentation": [pixels.ravel().tolist()]}))
            (folder / f"labels/{split}/{number:012}.txt").write_text("\n".join(lines))
        head = json.dumps({"images": images, "categories": [{"id": n, "name": name} for n, name in enumerate(names)]})
        (folder / f"annotations/instances_{split}.json").write_text(
            f'{head[:-1]},"annotations":[{",".join(records)}]}}'
        )
    (folder / "data.yaml").write_text(f"train: images/train\nval: images/val\nnames: {names}\n")


def measure(folder: Path, command: str, source: str) -> str:
    options = [*COMMANDS[command], "--models", "mini", "--store", str(folder / "store"), "--dry-run"]
    began = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "ql_edit", command, str(folder / source), *options], stdout=sys.stderr
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"ql {command} failed.")
    figures = time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
    return f"| `ql {command} {source} --dry-run` | {' | '.join(f'{figure:.0f}' for figure in figures)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pictures", type=int, default=50_000)
    parser.add_argument("--commands", nargs="*", choices=COMMANDS, default=COMMANDS)
    arguments = parser.parse_args()
    if not (arguments.folder / "data.yaml").exists():
        # A child process counts its parent's peak memory as its own.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write, arguments.folder, arguments.pictures).result()
    print("| Command | Seconds | CPU seconds | Peak MiB |\n| --- | ---: | ---: | ---: |")
    for command in arguments.commands:
        for source in ("data.yaml", "annotations"):
            print(measure(arguments.folder, command, source), flush=True)


if __name__ == "__main__":
    main()
