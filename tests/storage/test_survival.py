"""Kills, full disks, outages and compactions leave every query working and right."""

import errno
import itertools
import os
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pytest

from storage import compaction, table_files
from storage.compaction import compact, sweep
from storage.errors import StoreError
from storage.rows import to_arrow
from storage.schemas import EDITS, OUTCOMES
from storage.store import Store
from tests.support.history import ROOT, ask, outcome, record_run

# Forks a worker for each line of input, which is killed before its Nth call that touches a file.
KILLER = """
import os, signal, sys, threading
from storage import compaction
from storage.schemas import OUTCOMES
from storage.store import Store

compaction.SETTLE_SECONDS = 0
for line in sys.stdin:
    action, left, url = line.split()
    if not (child := os.fork()):
        store, left = Store.open(url), int(left)

        def count(frame, event, function):
            global left
            if event == "c_call" and function.__name__ in ("mkdir", "open", "write", "flush", "fsync", "replace",
                                                           "unlink", "remove"):
                if frame.f_code.co_filename.endswith(("files.py", "pathlib.py", "local.py")):
                    if not (left := left - 1):
                        os.kill(os.getpid(), signal.SIGKILL)

        threading.setprofile(count)
        sys.setprofile(count)
        if action == "commit":
            store.commit(OUTCOMES, [{"run_id": "new", "row_id": row} for row in range(5)])
        else:
            compaction.compact(store)
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


def fill(store, commits):
    for number in range(commits):
        store.commit(OUTCOMES, [outcome(f"{number}.png", run_id="r", row_id=number)])


def count(store):
    (row,) = ask(store, "SELECT count(*) AS n FROM results")
    assert len(store.rows(OUTCOMES, columns=["status"])) == row["n"]
    return row["n"]


def killed_at_each_step(action, store):
    """Copies of the store, in which the action was killed one step later each time."""
    command = [sys.executable, "-W", "ignore", "-c", KILLER]
    with subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as killer:
        for step in itertools.count(1):
            copy = shutil.copytree(store.root, f"{store.root}-{step}")
            print(action, step, copy, file=killer.stdin, flush=True)
            if not (code := int(killer.stdout.readline())):
                return
            assert code == -signal.SIGKILL
            yield Store.open(copy)


def test_a_commit_killed_at_each_step_is_all_or_nothing(store):
    fill(store, 1)
    seen = []
    for copy in killed_at_each_step("commit", store):
        seen.append(count(copy))
        copy.commit(OUTCOMES, [{"run_id": "new", "row_id": row} for row in range(5)])
        assert count(copy) == 6
    assert set(seen) == {1, 6}
    assert len(seen) >= 6


def test_a_compaction_killed_at_each_step_loses_and_doubles_nothing(store, no_settling):
    fill(store, 3)
    files = set()
    for copy in killed_at_each_step("compact", store):
        files.add(len(copy.commits(OUTCOMES)))
        assert count(copy) == 3
        compact(copy)
        (merged,) = copy.commits(OUTCOMES).items()
        assert len(copy.read(*merged)) == 3
    assert {3, 4} <= files


def test_only_long_abandoned_files_are_swept(store):
    old, live = (Path(store.root, "tables/edits", name) for name in ("old.partial", "live.partial"))
    old.touch(), live.touch()
    os.utime(old, (0, 0))
    assert (sweep(store), old.exists(), live.exists()) == (1, False, True)


def test_a_full_disk_fails_at_once_and_leaves_no_trace(store, monkeypatch, no_settling):
    fill(store, 2)
    before = set(Path(store.root).rglob("*"))

    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        for write in (lambda: fill(store, 3), lambda: compact(store)):
            with pytest.raises(StoreError, match=r"No space left.*free space"):
                write()
    assert set(Path(store.root).rglob("*")) == before
    assert count(store) == 2
    fill(store, 3)
    assert count(store) == 3


def when_logged(caplog, futures):
    """Wait until each of the futures' threads has said that it is trying again."""
    while len({record.thread for record in caplog.records if "Trying again" in record.message}) < len(futures):
        assert not any(future.done() for future in futures)
        threading.Event().wait(0.02)


def test_a_folder_that_goes_away_is_waited_for_and_not_remade(store, caplog):
    store.commit(EDITS, [{"edit_key": "a"}])
    away = Path(store.root).rename(f"{store.root}-away")
    with ThreadPoolExecutor() as pool:
        write, read = pool.submit(fill, store, 1), pool.submit(store.lookup, EDITS, ["a"])
        answer = pool.submit(ask, store, "SELECT edit_key FROM edits")
        when_logged(caplog, [write, read, answer])
        assert not Path(store.root).exists()
        away.rename(store.root)
        assert list(read.result()) == ["a"]
        assert answer.result() == [{"edit_key": "a"}]
    assert count(store) == 1


def test_patience_ends(store):
    store.patience = 0.2
    shutil.rmtree(store.root)
    with pytest.raises(StoreError, match="is not there"):
        store.lookup(EDITS, ["a"])


def test_a_bucket_that_goes_away_is_waited_for(s3, caplog):
    store = Store.open(s3.new_url(), create=True)
    fill(store, 1)
    s3.stop()
    with ThreadPoolExecutor() as pool:
        write = pool.submit(fill, store, 2)
        try:
            when_logged(caplog, [write])
        finally:
            s3.start()
        write.result()
    assert count(store) == 2


def test_queries_are_right_while_others_commit_and_compact(any_store):
    """Every run repeats the same edits, so the leaderboard must never move."""
    rows = [outcome(f"{number}.png") for number in range(4)]
    record_run(any_store, "first", rows)

    def churn(name):
        for number in range(2):
            record_run(any_store, f"{name}{number}", rows)
            compact(any_store)

    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(churn, name) for name in "ab"]
        while not all(writer.done() for writer in writers):
            assert ask(any_store, "SELECT n FROM leaderboard") == [{"n": 4}]
            assert len(any_store.rows(OUTCOMES, where=("run_id", ["first"]))) == 4
        for writer in writers:
            writer.result()
    assert count(any_store) == 20


def test_a_query_whose_files_are_compacted_away_runs_again(any_store, monkeypatch, no_settling):
    fill(any_store, 3)
    monkeypatch.setattr(table_files, "ONE_REQUEST", 0)  # as for large files, which are not held in memory
    commits, listings = table_files.TableFiles._commits, []

    def list_before_a_compaction(self, folder):
        listings.append(commits(self, folder))
        compact(any_store)
        return listings[-1]

    monkeypatch.setattr(table_files.TableFiles, "_commits", list_before_a_compaction)
    assert len(ask(any_store, "FROM ql_files('outcomes')")) == 3
    assert list(map(len, listings)) == [3, 1]


def test_ctrl_c_while_a_query_lists_its_files_is_no_error_of_the_query(store, monkeypatch):
    monkeypatch.setattr(store, "sizes", lambda folder: signal.default_int_handler(signal.SIGINT, None))
    with pytest.raises(KeyboardInterrupt):
        ask(store, "FROM results")


def test_a_query_for_a_file_that_never_was_fails(store):
    with pytest.raises(StoreError, match="nothing"):
        ask(store, "FROM 'tables/edits/nothing.parquet'")


def test_compaction_leaves_full_files_alone_and_keeps_unknown_columns(store, monkeypatch, no_settling):
    store.append(EDITS, to_arrow(EDITS, [{"edit_key": "new"}]).append_column("later", pa.array([7])))
    for number in range(6):
        store.commit(EDITS, [{"edit_key": str(number)}])
    assert compact(store, min_files=8)[3].files_after == 7
    monkeypatch.setattr(compaction, "FULL_BYTES", 2.5 * store.read(*min(store.commits(EDITS).items())).nbytes)
    compact(store)
    files = store.commits(EDITS)
    compact(store)
    assert len(files) == 3
    assert store.commits(EDITS) == files
    assert ask(store, "SELECT count(*) AS n, sum(later)::INT AS later FROM edits") == [{"n": 7, "later": 7}]
