import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from typer.testing import CliRunner

from ql_edit.cli.app import app
from qlcore.errors import Refused
from storage import leases, reviews
from storage.errors import Damaged
from storage.files import Files
from storage.prune import prune
from storage.schemas import REVIEWS
from storage.store import Store
from storage.verify import verify
from tests.storage.results import files_of, key, make, png, run
from tests.support.history import ask, failure, record_run

AT_ONCE = timedelta(0)


def freed(store, *age):
    return {file.path: file.reason for file in prune(store, *age)}


def test_superseded_and_rejected_results_go_and_approved_ones_stay(any_store):
    store = any_store
    first = run(store, "1", a="old a", b="old b", c="c", d="d")
    run(store, "2", a="new a", b="new b")
    reviews.record(store, [first[1]["edit_key"]], "approved")
    reviews.record(store, [first[2]["edit_key"]], "rejected")
    before, rows = store.named_files(), ask(store, "FROM results ORDER BY run_id, row_id")
    listed = prune(store, dry_run=True)
    assert store.named_files() == before

    expected = dict(zip(files_of("old a"), ("superseded", "unused", "unused"), strict=True))
    # The rejected edit is made again from its source and adapter.
    expected |= {files_of("old b")[2]: "unused", files_of("c")[0]: "rejected"}
    assert freed(store) == {file.path: file.reason for file in listed} == expected
    assert before.keys() - store.named_files().keys() == expected.keys()
    assert Store.open(store.url).lacking(before) == dict.fromkeys(expected, "pruned")
    assert ask(store, "FROM results ORDER BY run_id, row_id") == rows
    assert verify(store).problems == []
    freed(store, AT_ONCE)
    assert store.named_files().keys() == set(files_of("old b")[:2])


def test_age_counts_from_the_last_run_that_asked(store):
    kept, _ = run(store, "1", a="a", b="b")
    between = datetime.now(UTC)
    threading.Event().wait(0.3)
    record_run(store, "2", [kept | {"reused": True}])
    assert freed(store, datetime.now(UTC) - between).keys() == set(files_of("b"))


def test_a_night_on_which_a_picture_cannot_be_read_costs_nothing(store):
    run(store, "1", a="a")
    record_run(store, "2", [failure("a", edit_key=None, image_key=None)])
    assert freed(store) == {}


def test_the_work_of_a_killed_run_stays_until_it_is_old_and_other_peoples_files_for_good(store):
    make(store, "a")
    store.put(checkpoint := "checkpoints/b.safetensors", b"state")
    store.put(donor := f"sources/{key('donor')}.png", png("donor"))
    store.put(shard := "shards/1.json", f'{{"image_key": "{key("donor")}"}}'.encode())
    store.put(orphan := files_of("orphan")[0], png("orphan"))
    store.put("edits/mine.png", png("mine"))
    assert freed(store) == {orphan: "unused"}
    assert freed(store, AT_ONCE).keys() == {*files_of("a"), checkpoint, donor, shard}


def test_it_waits_for_a_run_to_plan_and_spares_what_that_uses(store, caplog):
    run(store, "1", a="a", b="b")
    caplog.set_level("INFO", "storage.leases")
    with ThreadPoolExecutor() as pool, leases.in_use(store, "2") as keep:
        pruned = pool.submit(freed, store, AT_ONCE)
        while "to say which files it needs" not in caplog.text:
            assert not pruned.done()
            threading.Event().wait(0.01)
        make(store, "new")
        store.put(f"sources/{key('donor')}.png", png("donor"))
        keep(files_of("a"))
        assert pruned.result().keys() == set(files_of("b"))


def test_a_run_does_not_plan_while_files_are_being_deleted(store):
    def start():
        with leases.in_use(store, "2"):
            return store.sizes("leases/pruning")

    with ThreadPoolExecutor() as pool:
        with leases.pruning(store):
            started = pool.submit(start)
            while not store.sizes("leases/in-use") and not started.done():
                threading.Event().wait(0.01)
        assert started.result() == {}


def test_stopped_half_way_it_leaves_a_whole_store_and_finishes_next_time(store, monkeypatch):
    run(store, "1", a="a")
    output, *others = files_of("a")

    def delete(path):
        if path in others:
            raise KeyboardInterrupt
        Files.delete(store, path)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(store, "delete", delete)
        prune(store, AT_ONCE)
    store = Store.open(store.url)
    assert (verify(store).problems, store.lacking(files_of("a"))) == ([], {output: "pruned"})
    assert freed(store, AT_ONCE).keys() == set(others)


def test_nothing_goes_while_an_approval_may_be_unreadable(store):
    (row,) = run(store, "1", a="a")
    reviews.record(store, [row["edit_key"]], "approved")
    store.put(min(store.commits(REVIEWS)), b"")
    with pytest.raises(Damaged):
        prune(store, AT_ONCE)
    assert store.named_files().keys() == set(files_of("a"))


def test_the_command_lists_what_it_would_free_and_reads_ages(store):
    def ql(*arguments):
        return CliRunner().invoke(app, ["prune", *arguments, "--store", store.url], catch_exceptions=False).stdout

    run(store, "1", a="a")
    assert ql("--older-than", "30d") == "Nothing to free.\n"
    lines = ql("--older-than", "0d", "--dry-run").splitlines()
    assert f"{files_of('a')[0]}  old" in lines
    assert lines[-1] == f"Would free {sum(store.named_files().values())} bytes."
    for age in ("30", "1m", "-1d", ""):
        with pytest.raises(Refused, match="as in 30d"):
            ql("--older-than", age)
