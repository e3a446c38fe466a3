"""A year of nightly runs: how long queries, lookups and compaction take as a store's history grows.

python -m benchmarks.history FOLDER [--nights 365] [--images 548] [--new-share 0.1]

The rows are synthetic, with every column filled as a real run fills it. No pictures are written.
"""

import hashlib
import os
import subprocess
import sys
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import typer

from storage.compaction import compact
from storage.schemas import EDITS, OUTCOMES, RUNS, SCORES
from storage.store import Row, Store
from tasks.common.run import COMPACT_FILES

INSTRUCTIONS = {
    "turn them into cats": "class",
    "turn them into sheep": "class",
    "put them on a beach": "scene",
    "add two": "count",
    "remove one": "count",
}
TRIES = 3
QUERIES = (
    "FROM leaderboard",
    "FROM by_count",
    "SELECT count(*) FROM current_results",
    "FROM latest",
    "FROM trend",
    "SELECT count(*) FROM results",
    "FROM failures",
)


def key(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def edits_of(images: range, rng: np.random.Generator) -> pa.Table:
    """The first outcome of each instruction on each of these pictures."""
    rows = []
    for image in images:
        count = image % 10 + 1
        boxes, labels = rng.random((count, 4)).tolist(), ["dog"] * count
        picture = {name: key(name, image) for name in ("image_key", "input_key", "layout_key", "adapter_key")}
        picture |= {"image": f"photos/{image:06}.jpg", "source": f"sources/{picture['image_key']}.png"}
        picture["location"] = f"/data/{picture['image']}"
        for instruction, kind in INSTRUCTIONS.items():
            edit, good = key(image, instruction), rng.random() < 0.95
            asked = {"instruction": instruction, "kind": kind, "method": "anchored", "seed": 0, "status": "ok"}
            keys = {"edit_key": edit, "score_key": key(edit), "output": f"edits/{edit}.png", "variant": key()}
            counts = dict.fromkeys(("source_count", "target_count", "found_count"), count)
            layout = {"source_boxes": boxes, "target_boxes": boxes, "found_boxes": rng.random((count, 4), "f").tolist()}
            names = dict.fromkeys(("source_labels", "target_labels", "found_labels"), labels)
            verdict = {"oa": good, "ap": 1 if good else rng.random(), "edit_happened": True, "success": good}
            verdict |= {"judged": True, "self_judged": False}
            measures = {name: rng.random() for name in ("clip_score", "image_reward", "kept_psnr", "seconds")}
            rest = {"pack": "sdxl", "label": "default", "caption": f"{count} dogs", "prompt": f"{count} cats"}
            rows.append(picture | asked | keys | counts | layout | names | verdict | measures | rest)
    return pa.Table.from_pylist(rows, OUTCOMES.schema)


def stamped(rows: pa.Table, **columns: object) -> pa.Table:
    for name, value in columns.items():
        field = rows.field(name)
        values = value if isinstance(value, np.ndarray) else [value] * len(rows)
        rows = rows.set_column(rows.schema.get_field_index(name), field, pa.array(values, field.type))
    return rows


def best_of(work: Callable[[], object], tries: int = TRIES) -> float:
    times = []
    for _ in range(tries):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def plan(store: Store, rows: pa.Table) -> None:
    """What planning asks of the store: which of a night's edits and scores it holds."""
    store.lookup(EDITS, rows["edit_key"].to_pylist())
    store.lookup(SCORES, rows["score_key"].to_pylist())


def ql(folder: Path, *arguments: str) -> None:
    command = [sys.executable, "-m", "ql_edit", *arguments, "--store", str(folder)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def main(folder: Path, nights: int = 365, images: int = 548, new_share: float = 0.1) -> None:
    """Each night edits the newest IMAGES pictures, of which NEW_SHARE have not been seen before."""
    store, rng = Store.open(folder, create=True), np.random.default_rng(0)
    unreadable: Row = {"image": "photos/broken.jpg", "instruction": "add two", "kind": "count", "method": "anchored"}
    unreadable |= {"seed": 0, "status": "failed", "pack": "sdxl", "variant": key(), "label": "default"}
    night_rows, seen = OUTCOMES.schema.empty_table(), 0
    size = images * len(INSTRUCTIONS)
    for night in range(1, nights + 1):
        fresh = edits_of(range(seen, seen := seen + (round(images * new_share) if seen else images)), rng)
        night_rows = pa.concat_tables([night_rows, fresh])[-size:]
        run = {"run_id": f"night-{night:03}", "written_at": datetime.now(UTC) - timedelta(days=nights - night)}
        store.commit(RUNS, [{"run_id": run["run_id"], "event": "start", "manifest": "photos", "planned": size + 1}])
        for table in (EDITS, SCORES):
            shared = [name for name in table.schema.names if name in OUTCOMES.schema.names]
            store.append(table, stamped(fresh, **run).select(shared))
        places = np.arange(size)
        store.append(OUTCOMES, stamped(night_rows, **run, row_id=places, reused=places < size - len(fresh)))
        store.commit(OUTCOMES, [unreadable | {"run_id": run["run_id"], "row_id": size}])
        store.commit(RUNS, [{"run_id": run["run_id"], "event": "end", "state": "completed"}])
        if night in (1, 30, nights):
            print(f"Night {night}: planning's lookups take {best_of(partial(plan, store, night_rows)):.2f} s")
        compact(store, COMPACT_FILES)  # as every run does

    def time_query(sql: str) -> None:
        before = sum(os.times()[2:4])
        seconds = best_of(partial(ql, folder, "sql", sql, "--format", "csv"))
        print(f"{seconds:6.2f} s, {(sum(os.times()[2:4]) - before) / TRIES:.2f} s of CPU time  ql sql '{sql}'")

    print(f"{nights * (size + 1):,} result rows of {seen * len(INSTRUCTIONS):,} distinct edits. Before compaction:")
    time_query(QUERIES[0])
    print(f"Compaction takes {best_of(partial(compact, store), 1):.1f} s. After it:")
    for sql in QUERIES:
        time_query(sql)
    print(f"{best_of(partial(ql, folder, 'status')):6.2f} s  ql status")
    print(f"{best_of(partial(plan, store, night_rows)):6.2f} s  planning's lookups")


if __name__ == "__main__":
    typer.run(main)
