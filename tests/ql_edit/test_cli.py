"""`ql` as a user calls it."""

import re
import signal
import socket

import psutil
import pytest
from PIL import Image

from ql_edit.cli.options import chosen_settings
from qlcore.errors import Refused
from tests.support.batches import ask, call_ql, leftovers, set_options, start_ql, wait_for, work_done, write_scenes

IMPORTS = ("-X", "importtime")
RUN = ("run", "in", "--models", "mini", "--methods", "paper", "--store", "store")


def imported(done):
    return set(re.findall(r"\| +(\w+)$", done.stderr, re.MULTILINE))


def test_help_lists_every_command_and_imports_nothing_heavy(tmp_path):
    done = call_ql(tmp_path, "--help", python=IMPORTS)
    listed = re.findall(r"^  ([a-z]+) ", done.stdout, re.MULTILINE)
    assert " ".join(listed[:9]) == "augment bench compact curve dataset demo doctor export fetch"
    assert " ".join(listed[9:]) == "prune report review run score sql status up verify"
    assert "typer" in imported(done)
    assert not imported(done) & {"torch", "prefect", "duckdb", "pyarrow", "numpy", "pydantic"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--set", "edit.step=2"), "Did you mean 'edit.steps'?"),
        (("--store", "in"), "is not a store"),
    ],
)
def test_a_refusal_is_one_message_before_anything_starts(tmp_path, options, message):
    write_scenes(tmp_path / "in", [0])
    done = call_ql(tmp_path, *RUN, *options, python=IMPORTS)
    [line] = [line for line in done.stderr.splitlines() if not line.startswith("import time")]
    assert (done.returncode, done.stdout) == (2, "")
    assert line.startswith("ql: ") and message in line
    assert not imported(done) & {"torch", "prefect"}
    assert not (tmp_path / "store").exists()


def test_set_wins_over_the_config_file_however_that_is_written(tmp_path):
    config = tmp_path / "settings.yaml"
    config.write_text("\ufefffinetune: {steps: 5, seed: 1}\r\nedit.steps: 6", "utf-8")
    assert chosen_settings(config, ["finetune.steps=7"]) == {"finetune.steps": "7", "finetune.seed": 1, "edit.steps": 6}
    for text, message in (("- a", "must map"), ("a: [", "not valid YAML")):
        config.write_text(text)
        with pytest.raises(Refused, match=message):
            chosen_settings(config, [])
    with pytest.raises(Refused, match="Cannot read the config file"):
        chosen_settings(tmp_path / "gone.yaml", [])


def test_a_killed_run_leaves_no_process_and_two_overlapping_runs_finish_its_work_once(tmp_path):
    write_scenes(tmp_path / "in", [0])
    (tmp_path / "in/[red]bad.png").touch()
    store, steps = tmp_path / "store", 30
    run = (*RUN, *set_options({"finetune.steps": steps}))
    dry = call_ql(tmp_path, *run, "--dry-run")
    assert "2 results of 2 pictures: 1 to do, 0 reused, 1 unreadable" in dry.stdout
    assert re.search(r"fine-tune +1 +\?", dry.stdout)
    assert not store.exists()

    with start_ql(tmp_path, *run, "--set", "runtime.checkpoint_seconds=0.01") as killed:
        wait_for(lambda: list(store.glob("checkpoints/*.safetensors")) or killed.poll() is not None)
        children = psutil.Process(killed.pid).children()
        killed.kill()
    assert children
    wait_for(lambda: all(not child.is_running() or child.status() == psutil.STATUS_ZOMBIE for child in children))

    pair = [start_ql(tmp_path, *run) for _ in range(2)]
    outputs = [process.communicate() for process in pair]
    assert [process.returncode for process in pair] == [1, 1]
    assert work_done(store) == {"layouts": 1, "adapters": 1, "edits": 1, "scores": 1}
    assert sorted(row["reused"] for row in ask(store, "FROM results WHERE status = 'ok'")) == [False, True]
    assert ask(store, "SELECT len(losses) AS n FROM adapters") == [{"n": steps}]
    assert 0 < ask(store, "SELECT units FROM timings WHERE stage = 'finetune'")[0]["units"] < steps
    for out, err in outputs:
        assert "[red]bad.png is an empty file" in out
        assert all(line.startswith(("Using the mini pack", "Waiting for run")) for line in err.splitlines())
    [killed_spec] = leftovers(store)
    assert killed_spec.startswith("shards/")

    dry = call_ql(tmp_path, *run, "--dry-run", "--seeds", "0,1", python=IMPORTS)
    assert re.search(r"edit with paper +1 +\d+ s\n.*\n\nAbout \d+ s", dry.stdout)
    assert "fine-tune" not in dry.stdout
    assert not imported(dry) & {"torch", "prefect"}

    (tmp_path / "in/[red]bad.png").unlink()
    again = call_ql(tmp_path, *run, python=IMPORTS)
    assert again.returncode == 0
    assert "0 new, 1 reused, 0 failed" in again.stdout
    assert not imported(again) & {"torch", "prefect"}
    assert ask(store, "SELECT state FROM runs LIMIT 1") == [{"state": "completed"}]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_run_says_so_and_lets_go_of_its_pictures(tmp_path, number):
    write_scenes(tmp_path / "in", [0])
    store = tmp_path / "store"
    # A test run that was started in the background would hand down an ignored SIGINT.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = start_ql(tmp_path, *RUN, "--set", "runtime.checkpoint_seconds=0.5")
    signal.signal(signal.SIGINT, before)
    wait_for(lambda: list(store.glob("checkpoints/*.safetensors")) or process.poll() is not None)
    process.send_signal(number)
    _, err = process.communicate()
    assert process.returncode == 128 + number
    assert "Traceback" not in err
    assert ask(store, "SELECT state FROM runs") == [{"state": "cancelled"}]
    assert {path.split("/")[0] for path in leftovers(store)} == {"checkpoints"}


def test_the_demo_leaves_a_sheet_and_a_store_and_its_query_works(tmp_path, monkeypatch):
    with socket.socket() as dead:
        # A proxy that refuses everything: the demo needs no network, and must reach its own server directly.
        dead.bind(("127.0.0.1", 0))
        for name in ("http_proxy", "https_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{dead.getsockname()[1]}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "no-weights"))
        done = call_ql(tmp_path, "demo", *set_options())
    assert done.returncode == 0, done.stderr
    assert "photographs are left" in done.stderr
    with Image.open(tmp_path / "ql-demo/sheet.png") as sheet:
        assert sheet.width > sheet.height > 256
    sql, store = re.search(r'ql sql "(.*)" --store (\S+)', done.stdout).groups()
    assert len(ask(tmp_path / store, sql)) == 6
    [first, *_] = ask(tmp_path / store, "SELECT caption, target_class, target_count FROM latest")
    assert first["caption"].startswith("six dogs") and (first["target_class"], first["target_count"]) == ("cat", 6)
