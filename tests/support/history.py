"""Made-up runs for tests of queries, reports and exports."""

import subprocess
import sys
from pathlib import Path

from storage.schemas import OUTCOMES, RUNS
from storage.sql import query

ROOT = Path(__file__).parents[2]
FORMAT_1 = ROOT / "tests/storage/format-1/store"


def outcome(image="a.png", instruction="turn them into cats", *, good=True, **columns):
    asked = {"image": image, "instruction": instruction, "kind": "class", "method": "anchored", "seed": 0}
    asked |= {"pack": "mini", "variant": "v1", "label": "default", "status": "ok", "reused": False} | columns
    keys = {"image_key": image, "edit_key": f"{image}|{instruction}|{asked['method']}|{asked['seed']}"}
    scores = {"oa": good, "ap": float(good), "edit_happened": True, "success": good, "source_count": 3}
    return keys | (scores if asked["status"] == "ok" else {}) | asked


def failure(image="a.png", instruction="turn them into cats", error="No room.", **columns):
    return outcome(image, instruction, **{"status": "failed", "error": error, "failed_stage": "edit"} | columns)


def record_run(store, run_id, rows, *, end=True, **start):
    start = {"manifest": "photos", "pack": "mini", "planned": len(rows)} | start
    store.commit(RUNS, [{"run_id": run_id, "event": "start"} | start])
    store.commit(OUTCOMES, [{"run_id": run_id, "row_id": index} | row for index, row in enumerate(rows)])
    if end:
        store.commit(RUNS, [{"run_id": run_id, "event": "end", "state": "completed"}])


def ask(store, sql):
    return query(store, sql).to_pylist()


def ql(*arguments, python=()):
    command = [sys.executable, *python, "-m", "ql_edit", *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
