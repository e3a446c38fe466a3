import json
import shutil
import subprocess

import duckdb
import numpy as np
import pytest
from scipy import stats

from storage.compaction import compact
from storage.leaderboard import leaderboard
from storage.schemas import OUTCOMES, TABLES
from storage.sql import connect
from storage.store import Store
from tests.support.history import ask, failure, outcome, record_run
from tests.support.s3 import find_tool

CONTRACT = """run_id image caption instruction kind method seed status error reused edit_key adapter_key output
source_count target_class target_count target_boxes found_count oa ap edit_happened success clip_score image_reward
kept_psnr attempts seconds"""
VIEWS = ["results", "latest", "leaderboard", "by_count", "trend", "failures", "distinct_results"]
VIEWS += ["current_results", "review_agreement"]
VIEWS += [table.name for table in TABLES if table is not OUTCOMES]


def values(store, sql):
    return [tuple(row.values()) for row in ask(store, sql)]


def test_every_view_of_a_new_store_is_empty(store):
    connection = connect(store.url)
    assert [connection.sql(f"FROM {view}").fetchall() for view in VIEWS] == [[]] * len(VIEWS)


def test_results_start_with_the_promised_columns(store):
    record_run(store, "r", [outcome()])
    for view in ("results", "latest"):
        assert list(ask(store, f"FROM {view}")[0])[:27] == CONTRACT.split()
    assert values(store, "SELECT avg(success), avg(oa) FROM results WHERE success AND NOT reused") == [(1, 1)]


def test_an_open_connection_sees_new_commits(any_store):
    connection = connect(any_store)
    for run in ("night-2", "night-10"):
        record_run(any_store, run, [outcome()])
        assert connection.sql("SELECT run_id FROM latest").fetchall() == [(run,)]


def test_leaderboard_counts_each_edit_once_and_failures_against_success(store):
    rows = [outcome("a"), outcome("b", good=False), failure("c"), failure("d", edit_key=None, image_key=None)]
    record_run(store, "1", rows)
    record_run(store, "2", [*rows, *[outcome("a", reused=True)] * 5])
    summary = "SELECT n, images, failed, success, oa FROM leaderboard"
    assert values(store, summary) == [(4, 4, 2, 25, 50)]
    # The failures are mended, and a lost shard does not undo a good edit.
    record_run(store, "3", [failure("a"), outcome("c"), outcome("d")])
    assert values(store, summary) == [(4, 4, 0, 75, 75)]
    assert values(store, "SELECT count(*) FROM failures") == [(5,)]


def test_variants_methods_and_kinds_are_never_averaged_together(store):
    record_run(store, "1", [outcome(), outcome(method="copy", good=False), outcome("a.png", "add two", kind="count")])
    record_run(store, "2", [outcome(variant="v2", label="no ILFM", good=False)])
    assert values(store, "SELECT kind, method, label, n, success FROM leaderboard") == [
        ("class", "anchored", "default", 1, 100),
        ("class", "anchored", "no ILFM", 1, 0),
        ("class", "copy", "default", 1, 0),
        ("count", "anchored", "default", 1, 100),
    ]
    assert [row["label"] for row in leaderboard(store, ["2"])] == ["no ILFM"]


def test_by_count(store):
    record_run(store, "1", [outcome("a", source_count=10, good=False), outcome("b", source_count=2), outcome("c")])
    assert values(store, "SELECT source_count, n, oa FROM by_count") == [(2, 1, 100), (3, 1, 100), (10, 1, 0)]


def test_trend_compares_whole_runs_of_one_manifest(store):
    record_run(store, "1", [outcome("a"), outcome("b")])
    record_run(store, "killed", [outcome("a", good=False)], planned=2, end=False)
    record_run(store, "other", [outcome("z", good=False)], manifest="elsewhere")
    record_run(store, "2", [outcome("a", reused=True), failure("b")])
    assert values(store, "SELECT run_id, reused, success, success_change FROM trend") == [
        ("1", 0, 100, None),
        ("killed", 0, 0, -100),
        ("other", 0, 0, None),
        ("2", 1, 50, -50),
    ]


def test_at_100_percent_the_interval_is_wilsons_for_the_number_of_pictures(store):
    record_run(store, "1", [outcome(str(image), seed=seed) for image in range(20) for seed in range(5)])
    expected = stats.binomtest(20, 20).proportion_ci(method="wilson")
    for (row,) in (ask(store, "FROM leaderboard"), leaderboard(store)):
        assert (row["n"], row["success_high"]) == (100, 100)
        assert row["success_low"] == pytest.approx(100 * expected.low, abs=0.01)
        assert row["image_reward"] is row["image_reward_low"] is None


def test_one_miss_gets_no_narrower_an_interval_than_independent_trials_would(store):
    record_run(store, "1", [outcome(str(n // 3), seed=n, good=n > 0) for n in range(30)])
    (row,) = leaderboard(store)
    assert row["success_low"] <= 100 * stats.binomtest(29, 30).proportion_ci(method="wilson").low


def test_intervals_agree_with_scipy_on_pictures_not_edits(store):
    rng = np.random.default_rng(1)
    good = rng.random((200, 5)) < rng.beta(0.7, 0.3, (200, 1))
    reward = rng.normal(size=(200, 1)) + rng.normal(size=(200, 5))
    rows = [
        outcome(str(image), seed=seed, good=bool(good[image, seed]), image_reward=reward[image, seed])
        for image, seed in np.ndindex(200, 5)
    ]
    record_run(store, "1", rows)
    (view,), (resampled,) = ask(store, "FROM leaderboard"), leaderboard(store)
    assert leaderboard(store) == [pytest.approx(resampled)]
    assert resampled["oa_low"] != view["oa_low"]
    oracle = stats.bootstrap([100 * good.mean(1)], np.mean, method="percentile", rng=0).confidence_interval
    naive = stats.binomtest(int(good.sum()), 1000).proportion_ci()
    assert oracle.high - oracle.low > 150 * (naive.high - naive.low)
    for row in (view, resampled):
        assert (row["oa_low"], row["oa_high"]) == pytest.approx(oracle, abs=0.6)
    student = stats.ttest_1samp(reward.mean(1), 0).confidence_interval()
    assert (view["image_reward_low"], view["image_reward_high"]) == pytest.approx(student, abs=1e-4)


def stock_python(folder, variable, sql):
    with duckdb.connect() as connection:
        connection.execute(variable + (folder / "views.sql").read_text())
        return [len(connection.sql(each).fetchall()) for each in sql]


def stock_shell(folder, variable, sql):
    script = f"{variable}\n.read '{folder / 'views.sql'}'\n" + "".join(f"{each};\n.print ---\n" for each in sql)
    done = subprocess.run([find_tool("duckdb"), "-bail", "-json"], input=script, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[:500]
    return [len(json.loads(part)) if "run_id" in part or "method" in part else 0 for part in done.stdout.split("---")][
        :-1
    ]


@pytest.mark.parametrize("client", [stock_python, stock_shell])
def test_a_stock_client_reads_a_store_during_a_run_and_after_a_move(store, tmp_path, monkeypatch, client, no_settling):
    record_run(store, "1", [outcome("a"), failure("b", edit_key=None)])
    compact(store)
    record_run(store, "2", [outcome("a", reused=True)], planned=2, end=False)
    store.put("tables/outcomes/._x.parquet", b"Mac OS X")
    moved = tmp_path / "moved [old] run=1"
    shutil.move(store.root, moved)
    sql, expected = [f"FROM {view}" for view in VIEWS], [3, 1, 1, 2, 2, 1, 2, 2, 0, 2, 0, 0, 0, 0, 0, 0, 0]
    assert client(moved, f"SET VARIABLE ql_store = '{moved}';", sql) == expected
    assert len(ask(Store.open(moved), "FROM results")) == 3
    monkeypatch.chdir(moved)
    assert client(moved, "", sql) == expected
