"""Small batches of the mini pack's scenes, and ways to run them and to look at what they left."""

import csv
import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from flows.server import prefect_server
from ql_edit.runner import run
from qlcore.datasets.scenes import draw_scene
from storage.sql import query
from storage.store import Store
from tasks.common.request import RunRequest
from tests.support.history import ROOT

TINY = {"finetune.steps": 2, "edit.steps": 2, "anchored.steps": 2, "anchored.rounds": 0, "runtime.device": "cpu"}
CATS, BEACH = "turn them into cats", "put them on a beach"


def write_scenes(folder, seeds, *instructions):
    """A picture of three dogs for each seed, named by it."""
    folder.mkdir(exist_ok=True)
    for seed in seeds:
        draw_scene(seed, count=3, label="dog", place="in a meadow").picture.save(folder / f"{seed}.png")
    (folder / "instructions.txt").write_text("\n".join(instructions or [CATS]))
    return folder


def write_labelled(folder, scenes):
    """A manifest with boxes. `scenes` gives each picture's path its seed and its class."""
    with (folder / "manifest.csv").open("w", newline="") as file:
        manifest = csv.writer(file)
        manifest.writerow(("image", "boxes"))
        for name, (seed, label) in scenes.items():
            scene = draw_scene(seed, count=2, label=label, place="in a meadow")
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            scene.picture.save(folder / name)
            manifest.writerow((name, json.dumps([{"label": one.label, "box": one.box} for one in scene.objects])))
    return folder


def undrawing_pack(folder):
    """The mini pack's detectors alone: like the `photo` pack, it can only erase and copy."""
    path = folder / "copying.yaml"
    path.write_text("base: mini\nbackbone: null\ninpainter: null\nip_adapter: null\nimage_encoder: null")
    return str(path)


def job(manifest, settings=None, **others):
    return RunRequest(
        **{"manifest": str(manifest), "models": "mini", "methods": "paper", "settings": TINY | (settings or {})}
        | others
    )


def run_job(store, manifest, settings=None, **others):
    return run(job(manifest, settings, **others), str(store), "run")


def ask(store, sql, *parameters):
    return query(Store.open(store), sql, parameters).to_pylist()


def written(store, table):
    """Rows in a table's files. The views would hide work that was done twice."""
    return ask(store, f"SELECT count(*) AS n FROM ql_files('{table}')")[0]["n"]


def work_done(store):
    return {table: written(store, table) for table in ("layouts", "adapters", "edits", "scores")}


def leftovers(store):
    return [path for folder in ("shards", "leases", "checkpoints") for path in Store.open(store).sizes(folder)]


def environment(home, **more):
    """Without the developer's own Prefect server and store."""
    clean = {name: value for name, value in os.environ.items() if not name.startswith(("PREFECT_", "QL_STORE"))}
    return {**clean, "PREFECT_HOME": str(home), "PYTHONPATH": str(ROOT), "DO_NOT_TRACK": "1", **more}


@contextmanager
def own_server():
    from prefect.settings import temporary_settings

    with pytest.MonkeyPatch.context() as patch, temporary_settings(restore_defaults={"api.url"}):
        patch.delenv("PREFECT_API_URL", raising=False)
        with prefect_server():
            yield


def set_options(settings=None):
    return [part for name, value in (TINY | (settings or {})).items() for part in ("--set", f"{name}={value}")]


def start_ql(folder, *arguments, python=()):
    command = [sys.executable, *python, "-m", "ql_edit", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, cwd=folder, env=environment(folder / "prefect"), text=True, **pipes)


def call_ql(folder, *arguments, python=()):
    process = start_ql(folder, *arguments, python=python)
    out, err = process.communicate()
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def wait_for(condition, pause=0.05, seconds=400):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)
    return found
