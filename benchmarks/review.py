"""How long `ql review` takes to open a large store in Chromium, and `ql report` to write it.

python -m benchmarks.review FOLDER PHOTOS [--edits 100000] [--report]

The rows are synthetic. Each source and result is a link to one of the photographs in PHOTOS, saved as a PNG.
"""

import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path

import numpy as np
import psutil
import typer
from playwright.sync_api import sync_playwright

from benchmarks.history import INSTRUCTIONS, edits_of, stamped
from ql_edit.report.edits import picture_paths
from qlcore.images import decode, encode_png
from storage.schemas import OUTCOMES, RUNS
from storage.store import Store

PICTURES_PER_COMMIT = 1000


def fill(folder: Path, photos: Path, edits: int) -> None:
    store, rng = Store.open(folder, create=True), np.random.default_rng(0)
    for number, photo in enumerate(sorted(photos.glob("*.jpg"))[:20]):
        store.put(f"sources/{number}.png", encode_png(decode(photo.read_bytes(), photo.name)))
    originals = cycle(sorted(folder.glob("sources/*.png")))
    (folder / "edits").mkdir()
    store.commit(RUNS, [{"run_id": "run", "event": "start", "manifest": "photos", "planned": edits}])
    images, now = range(edits // len(INSTRUCTIONS)), np.datetime64("now", "us").item()
    for first in images[::PICTURES_PER_COMMIT]:
        rows = edits_of(images[first : first + PICTURES_PER_COMMIT], rng)
        places = first * len(INSTRUCTIONS) + np.arange(len(rows))
        store.append(OUTCOMES, stamped(rows, run_id="run", written_at=now, row_id=places, width=640, height=480))
        for path in picture_paths(rows):
            (folder / path).hardlink_to(next(originals))


def cpu_seconds() -> float:
    """Of every process that this one started, ended or not."""
    own = psutil.Process()
    return sum(own.cpu_times()[2:4]) + sum(sum(child.cpu_times()[:4]) for child in own.children(recursive=True))


@contextmanager
def timed(step: str) -> Iterator[None]:
    clock, cpu = time.perf_counter(), cpu_seconds()
    yield
    print(f"{time.perf_counter() - clock:6.2f} s, {cpu_seconds() - cpu:6.2f} s of CPU  {step}")


def time_review(command: list[str]) -> None:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(300_000)
        with timed("from the command to its address"):
            server = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
            assert server.stdout
            address = server.stdout.readline().split()[-1]
        try:
            with timed("from the address to the first cards with their pictures"):
                page.goto(address)
                page.wait_for_selector("article")
                page.locator("article img").first.evaluate("image => image.decode()")
            with timed("rejecting an edit"):
                page.locator("article [value=rejected]").first.dispatch_event("click")
                page.wait_for_selector("article[data-review=rejected]")
            with timed("searching for two words"):
                page.fill("#search", "sheep 000123")
                page.wait_for_selector("#range:text('1 to 1 of 1')")
            with timed("the leaderboard and the charts"):
                page.click("nav a[href='#summary']")
                page.wait_for_selector("#leaderboard table")
            print(f"The server holds {psutil.Process(server.pid).memory_info().rss / 1e6:.0f} MB.")
        finally:
            server.terminate()


def main(folder: Path, photos: Path, edits: int = 100_000, report: bool = False) -> None:
    """FOLDER is filled with a store unless it exists."""
    if not folder.exists():
        fill(folder, photos, edits)
    ql = [sys.executable, "-m", "ql_edit"]
    if report:
        with timed("ql report"):
            subprocess.run([*ql, "report", "--store", str(folder), "--out", f"{folder}.html"], check=True)
    else:
        time_review([*ql, "review", "--store", str(folder)])


if __name__ == "__main__":
    typer.run(main)
