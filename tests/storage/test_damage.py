"""Damage is never read as data, and `ql verify` finds and repairs it."""

import random
from pathlib import Path

import pytest
from typer.testing import CliRunner

from ql_edit.cli.app import app
from storage import files, reviews, table_files
from storage.compaction import compact
from storage.errors import Damaged
from storage.files import Files
from storage.leases import hold
from storage.schemas import EDITS, OUTCOMES, REVIEWS
from storage.store import Store
from storage.verify import glance, verify
from tests.storage.results import files_of, key, png, run
from tests.support.history import ask


def flipped(data, bit):
    return data[: bit // 8] + bytes([data[bit // 8] ^ 1 << bit % 8]) + data[bit // 8 + 1 :]


def spoil(store, path, change):
    """Behind the store's back."""
    Files.put(store, path, change(store.read_range(path)))
    return Store.open(store.url)


def problems(store, **options):
    return sorted(problem.path for problem in verify(Store.open(store.url), **options).problems)


def test_no_flipped_bit_or_cut_of_a_table_file_is_read(store):
    store.commit(EDITS, [{"edit_key": key(str(n)), "seed": n} for n in range(100)])
    ((path, size),) = store.commits(EDITS).items()
    file, rng = Path(store.root, path), random.Random(0)
    whole = file.read_bytes()
    versions = [flipped(whole, bit) for bit in rng.sample(range(8 * size), 200)]
    for data in [*versions, whole[:0], whole[: size // 2], whole[:-1], whole + b"PAR1"]:
        file.write_bytes(data)
        with pytest.raises(Damaged):
            store.read(path, len(data))


def test_no_flipped_bit_or_cut_of_a_picture_or_adapter_is_read(store):
    run(store, "1", a="a")
    rng = random.Random(0)
    for path in files_of("a")[1:]:
        whole, reader = store.get(path), Store.open(store.url)
        for data in [b"", whole[:-1], *(flipped(whole, bit) for bit in rng.sample(range(8 * len(whole)), 20))]:
            Path(store.root, path).write_bytes(data)
            with pytest.raises(Damaged):
                reader.get(path)


@pytest.mark.parametrize("large", [False, True])
def test_a_damaged_table_file_is_left_out_aloud(any_store, monkeypatch, caplog, no_settling, large):
    for module in (files, table_files) if large else ():
        monkeypatch.setattr(module, "ONE_REQUEST", 0)
    for name in "abc":
        any_store.commit(EDITS, [{"edit_key": name}])
    path = min(any_store.commits(EDITS))
    store = spoil(any_store, path, lambda data: flipped(data, 200))
    assert ask(store, "SELECT list(edit_key ORDER BY edit_key) AS keys FROM edits") == [{"keys": ["b", "c"]}]
    assert sorted(Store.open(store.url).lookup(EDITS, "abc")) == ["b", "c"]
    assert [path in record.message for record in caplog.records if record.name == "storage.files"] == [True, True]
    with pytest.raises(Damaged):
        store.require_whole()
    compact(store)
    assert path in store.commits(EDITS)
    assert len(store.commits(EDITS)) == 2


def test_a_rejection_is_never_overlooked_because_its_file_is_damaged(store):
    reviews.record(store, ["a"], "rejected")
    with pytest.raises(Damaged):
        reviews.stored(spoil(store, min(store.commits(REVIEWS)), lambda data: data[:-9]))


def test_what_is_lacking_is_known_without_reading_it(any_store, monkeypatch):
    paths = [f"sources/{key(str(n))}.png" for n in range(10)]
    for path in paths:
        any_store.put(path, png(path))
    any_store.commit(EDITS, [])
    any_store.delete(paths[0])
    store = spoil(any_store, paths[1], lambda data: data[:-20])
    read = store.read_range
    monkeypatch.setattr(
        store, "read_range", lambda path: read(path) if path.startswith("tables/") else pytest.fail(path)
    )
    for asked in (paths, paths[:3]):
        assert store.lacking(asked) == {paths[0]: "missing", paths[1]: "damaged"}


def test_verify_finds_each_kind_of_damage_and_repair_keeps_all_that_is_whole(any_store):
    store = any_store
    run(store, "1", a="a", b="b", c="c", d="d")
    run(store, "2", e="e")
    assert problems(store) == []
    swapped, cut, adapter, gone = files_of("a")[0], files_of("b")[1], files_of("c")[2], files_of("d")[0]
    table = max(store.commits(OUTCOMES))
    spoil(store, swapped, lambda _: png("another"))
    spoil(store, cut, lambda data: data[:40])
    spoil(store, adapter, lambda data: flipped(data, 8 * len(data) - 1))
    spoil(store, table, lambda data: flipped(data, 999))
    store.delete(gone)
    before = store.named_files()
    assert {cut, gone, table} <= {problem.path for problem in glance(Store.open(store.url))}
    assert problems(store) == problems(store, repair=True) == sorted([swapped, cut, adapter, gone, table])
    assert before.keys() - store.named_files().keys() == {swapped, cut, adapter}
    assert len(store.sizes("damaged", recursive=True)) == 4
    mended = Store.open(store.url)
    assert (verify(mended).problems, verify(mended).known_lost) == ([], 4)
    assert glance(mended) == []
    assert mended.lacking([swapped, gone]) == {swapped: "missing", gone: "missing"}
    run(mended, "3", a="a", b="b", c="c", d="d")
    assert (verify(mended).problems, verify(mended).known_lost) == ([], 0)


def test_a_deleted_table_file_shows_in_the_other_tables(store):
    run(store, "1", a="a")
    run(store, "2", b="b")
    store.delete(min(store.commits(EDITS)))
    store.delete(max(store.commits(OUTCOMES)))
    assert problems(store) == ["tables/edits/1", "tables/outcomes/2"]


def test_repair_keeps_the_whole_row_groups_of_a_large_file(store):
    store.commit(EDITS, ({"edit_key": key(str(n))} for n in range(40_000)))
    spoil(store, path := min(store.commits(EDITS)), lambda data: flipped(data, 999))
    assert problems(store, repair=True) == [path]
    assert ask(store, "SELECT count(*) AS n FROM edits") == [{"n": 40_000 - 32_768}]


def test_the_commands_exit_with_1_on_damage(store):
    def ql(*arguments):
        return CliRunner().invoke(app, [*arguments, "--store", store.url])

    run(store, "1", a="a")
    assert ql("verify").exit_code == 0
    spoil(store, min(store.commits(OUTCOMES)), lambda data: data[:100])
    spoil(store, files_of("a")[0], lambda data: data[:40])
    assert ql("sql", "FROM latest").exit_code == 1
    repaired = ql("verify", "--repair")
    assert repaired.exit_code == 1
    assert f"{files_of('a')[0]}: it is not a whole PNG file; the next run that asks for it makes it" in repaired.stdout
    assert ql("verify").exit_code == ql("sql", "FROM latest").exit_code == 0


def test_stray_files_change_nothing(any_store, caplog, no_settling):
    store = any_store
    run(store, "1", a="a")
    strays = ["leases/.DS_Store", "leases/notes.txt", "tables/outcomes/._x.parquet", "edits/ab/._y.png", "Thumbs.db"]
    for path in strays:
        Files.put(store, path, b"\0\5\26\7 Mac OS X")
    if not store.is_local:
        for folder in ("leases", "tables/outcomes", "edits"):
            empty_folder(store.fs, f"{store.root}/{folder}")
    with hold(store, ["a"], "mine"):
        compact(store)
    assert len(ask(store, "FROM latest")) == 1
    assert problems(store, repair=True) == []
    assert all(map(store.exists, strays))
    assert not [record for record in caplog.records if record.name.startswith("storage")]


def empty_folder(fs, path):
    bucket, _, prefix = path.partition("/")
    fs.call_s3("put_object", Bucket=bucket, Key=f"{prefix}/", Body=b"")


def test_a_folder_made_in_an_s3_console_becomes_a_store(s3):
    files = Files(url := s3.new_url(), patience=0)
    empty_folder(files.fs, files.root)
    assert ask(Store.open(url, create=True), "FROM results") == []
