"""The time and peak memory of `ql` commands as a user calls them, on small and large inputs.

python -m benchmarks.commands FOLDER [--parts start,dry-run,memory,photographs,demo]

The models are the mini pack's. Except in the demo the method is `copy`, so that the figures are the pipeline's own.
"""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import typer
from PIL import Image

from qlcore.datasets.scenes import draw_scene

INSTRUCTIONS = ("turn them into eggs", "put them at night", "add one", "remove one", "turn one of them into a cow")
HEAVY = ("torch", "prefect")


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    mebibytes: float


def ql(*arguments: object, repeat: int = 1) -> Usage:
    """The fastest of several calls. Memory is the peak of the `ql` process, or of a child if that is higher."""
    found = []
    for _ in range(repeat):
        began = time.perf_counter()
        process = subprocess.Popen([sys.executable, "-m", "ql_edit", *map(str, arguments)], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise SystemExit(f"ql {arguments[0]} exited with {process.returncode}.")
        peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        found.append(Usage(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, peak))
    return min(found)


def imports(*arguments: object) -> str:
    command = [sys.executable, "-X", "importtime", "-m", "ql_edit", *map(str, arguments)]
    trace = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return "imports " + (" and ".join(name for name in HEAVY if re.search(rf"\| +{name}$", trace, re.M)) or "neither")


def pictures(folder: Path, count: int, instructions: int, size: tuple[int, int] = (128, 128)) -> Path:
    """Files that all differ, made from a few scenes because drawing one takes longer than reading it."""
    folder.mkdir()
    scenes = [np.array(draw_scene(seed, count=3, label="dog").picture.resize(size)) for seed in range(min(count, 8))]
    for index in range(count):
        pixels = scenes[index % len(scenes)]
        pixels[0, 0, :2] = divmod(index, 256)
        Image.fromarray(pixels).save(folder / f"{index}.png", compress_level=1)
    (folder / "instructions.txt").write_text("\n".join(INSTRUCTIONS[:instructions]))
    return folder


def run(folder: Path, methods: str = "copy") -> list[object]:
    return ["run", folder, "--models", "mini", "--methods", methods, "--store", f"{folder}-store"]


Lines = Iterator[tuple[str, Usage]]


def start(root: Path) -> Lines:
    small = pictures(root / "small", 2, 5)
    sql = ("sql", "FROM leaderboard", "--store", f"{small}-store")
    yield f"`ql --help` ({imports('--help')})", ql("--help", repeat=5)
    yield "`ql run`, 2 pictures x 5", ql(*run(small))
    yield f"the same again, with nothing to do ({imports(*run(small))})", ql(*run(small), repeat=2)
    yield f"`ql sql` ({imports(*sql)})", ql(*sql, repeat=3)


def dry_run(root: Path) -> Lines:
    many = pictures(root / "many", 5000, 5)
    yield "`ql run --dry-run`, 5,000 pictures x 5", ql(*run(many, "anchored"), "--dry-run")


def memory(root: Path) -> Lines:
    for count in (50, 2000):
        folder = pictures(root / f"level-{count}", count, 1)
        yield f"`ql run`, {count:,} pictures x 1", ql(*run(folder))
    yield "the same again, with nothing to do", ql(*run(folder))


def photographs(root: Path) -> Lines:
    for count in (40, 100):
        folder = pictures(root / f"large-{count}", count, 1, (4000, 3000))
        yield f"`ql run`, {count} pictures of 12 megapixels x 1", ql(*run(folder))


def demo(root: Path) -> Lines:
    yield "`ql demo`", ql("demo", "--out", root / "demo")


PARTS: dict[str, Callable[[Path], Lines]] = {
    "start": start,
    "dry-run": dry_run,
    "memory": memory,
    "photographs": photographs,
    "demo": demo,
}


def main(folder: Path, parts: str = ",".join(PARTS)) -> None:
    """FOLDER must not exist yet."""
    chosen = [PARTS[name] for name in parts.split(",")]
    folder.mkdir(parents=True)
    print("| Command | Seconds | CPU seconds | Peak MiB |\n| --- | ---: | ---: | ---: |")
    for part in chosen:
        for name, usage in part(folder):
            print(f"| {name} | {usage.seconds:.2f} | {usage.cpu_seconds:.2f} | {usage.mebibytes:.0f} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
