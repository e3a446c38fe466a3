import math
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from storage.errors import StoreError, StoreMissing, redact
from storage.schemas import EDITS, LAYOUTS, OUTCOMES, SCORES
from storage.store import Store
from tests.storage.results import png
from tests.support.history import ask, failure, outcome, record_run


def test_rows_and_files_come_back(any_store):
    dog = {
        "label": "dog",
        "box": [0.1, 0.2, 0.3, 0.4],
        "score": 0.9,
        "mask": b"\x89PNG",
        "annotation": 2,
        "crowd": False,
    }
    any_store.put("sources/a.png", png("a"))
    any_store.commit(LAYOUTS, [{"layout_key": "a", "objects": [dog]}, {"layout_key": "b"}])
    other = Store.open(any_store.url)
    assert {key: row["objects"] for key, row in other.lookup(LAYOUTS, ["a", "z"]).items()} == {"a": [dog]}
    assert other.get("sources/a.png") == png("a")
    assert other.sizes("sources") == {"sources/a.png": len(png("a"))}
    other.delete("sources/a.png")
    other.delete("sources/a.png")
    assert not any_store.exists("sources/a.png")
    assert any_store.sizes("sources") == {}
    with pytest.raises(FileNotFoundError):
        any_store.get("sources/a.png")


def test_lookup_finds_rows_in_every_row_group(store):
    store.commit(EDITS, ({"edit_key": str(n), "seed": n} for n in range(70_000)))
    found = store.lookup(EDITS, ["0", "69999", "none"], ["seed"])
    assert {key: row["seed"] for key, row in found.items()} == {"0": 0, "69999": 69_999}


def test_many_writers_can_create_one_store_at_once(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        stores = list(pool.map(lambda _: Store.open(tmp_path / "new", create=True), range(8)))
    assert ask(stores[0], "FROM results") == []


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.lists(st.dictionaries(st.integers(0, 4), st.sampled_from(["ok", "failed"])), max_size=5))
def test_python_and_sql_keep_the_newest_good_row_of_a_key(commits):
    store, expected = Store.open(f"memory://{uuid.uuid4().hex}", create=True), {}
    for number, rows in enumerate(commits):
        store.commit(OUTCOMES, [{"run_id": "r", "row_id": row, "status": rows[row], "seed": number} for row in rows])
        for row, status in rows.items():
            if status == "ok" or expected.get(row, ("failed",))[0] == "failed":
                expected[row] = status, number
    for rows in (store.rows(OUTCOMES), ask(store, "FROM results")):
        assert sorted((row["row_id"], (row["status"], row["seed"])) for row in rows) == sorted(expected.items())


def test_a_bad_row_commits_nothing(store):
    with pytest.raises(ValueError, match="no column sucess"):
        store.commit(SCORES, [{"score_key": "a"}, {"score_key": "b", "sucess": True}])
    with pytest.raises(ValueError, match="needs score_key"):
        store.commit(SCORES, [{"score_key": "a"}, {"oa": 1}])
    assert store.rows(SCORES) == []


def test_nan_is_null_and_a_name_that_is_not_utf8_is_kept(store):
    record_run(store, "r", [outcome("caf\udce9.png", clip_score=math.nan)])
    assert ask(store, "SELECT image, clip_score FROM results") == [{"image": "caf\\udce9.png", "clip_score": None}]


@pytest.mark.parametrize("path", ["../x", "/x", "a/../../x", "a\\..\\..\\x", "C:x", "a//b", "", "file:///x"])
def test_no_path_leaves_the_store(store, path):
    for use in (store.get, store.delete, lambda path: store.put(path, b"")):
        with pytest.raises(StoreError, match="not a path inside the store"):
            use(path)


def test_what_is_not_a_store_of_this_format_is_refused_and_left_alone(tmp_path):
    with pytest.raises(StoreMissing):
        Store.open(tmp_path / "typo")
    (tmp_path / "holiday.jpg").touch()
    for folder in (tmp_path, tmp_path / "holiday.jpg"):
        with pytest.raises(StoreError, match=r"not a store.*holiday"):
            Store.open(folder, create=True)
    for marker, message in (('{"format": 2}', "format 2.*Upgrade"), ("", "damaged")):
        (tmp_path / "ql-store.json").write_text(marker)
        with pytest.raises(StoreError, match=message):
            Store.open(tmp_path, create=True)
    assert {path.name for path in tmp_path.iterdir()} == {"holiday.jpg", "ql-store.json"}


def test_a_misspelt_bucket_is_refused_at_once(s3):
    with pytest.raises(StoreError, match=r"no store at s3://tetss/store"):
        Store.open("s3://tetss/store")


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("ftp://me:hunter2@host/a.png", "ftp://host/a.png"),
        ("s3://KEY:hun/ter2@bucket/a.png", "s3://bucket/a.png"),
        ("https://me:hun@ter2@host/a.png", "https://host/a.png"),
        ("https://hunter2@host/a.png", "https://host/a.png"),
        ("Cannot read 'https://host/a.png?Signature=hunter2' now", "Cannot read 'https://host/a.png?...' now"),
        ('{"url": "https://host/a?sig=hunter2", "n": 1}', '{"url": "https://host/a?...", "n": 1}'),
        ("https://host:8080/a@2x.png", "https://host:8080/a@2x.png"),
        ("file:///photos/a@2x.png", "file:///photos/a@2x.png"),
        ("https://host/a.png#access_token=hunter2", "https://host/a.png"),
        ("https://host/get.png?~0123abcd: 404", "https://host/get.png?~0123abcd: 404"),
        ("https://host/get.png?~0123abcd&sig=hunter2", "https://host/get.png?..."),
        ("s3://bucket/shot#2.png", "s3://bucket/shot#2.png"),
        ("six dogs? me@home", "six dogs? me@home"),
    ],
)
def test_redaction(text, shown):
    assert redact(text) == shown


def test_credentials_reach_neither_tables_nor_messages(store):
    url = "https://me:hunter2@127.0.0.1/a.png?token=hunter2"
    record_run(store, "r", [failure(url, error=f"Cannot read {url}.", meta={"page": url})], manifest=url)
    assert "hunter2" not in str(ask(store, "FROM results JOIN runs USING (run_id)"))
    for bad in ("memory://me:hunter2@bucket/store", "nosuch://me:hunter2@bucket/store"):
        with pytest.raises(StoreError) as refusal:
            Store.open(bad, create=True)
        assert "hunter2" not in str(refusal.value)


def test_a_relative_store_has_a_url_that_works_elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert Path(Store.open("./here", create=True).url) == tmp_path / "here"
