"""ql sql, ql status and ql compact."""

import csv
import io
import json
import re

from typer.testing import CliRunner

from ql_edit.cli.app import app
from storage.printing import as_csv, as_json, as_table
from storage.schemas import RUNS
from storage.sql import Answer, stream
from tests.support.history import failure, outcome, ql, record_run

AWKWARD = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", " =1", "\t=1", 'a "b", c\nd', "<b>[red]犬[/red]</b>", "\x1b[2J", "a\rb"]


def test_sql_prints_one_json_array_without_heavy_imports(any_store):
    record_run(any_store, "r", [outcome(name, target_boxes=[[0, 0, 0.5, 1]]) for name in AWKWARD])
    done = ql("sql", "FROM latest", "--store", any_store.url, "--format", "json", python=["-X", "importtime"])
    rows = json.loads(done.stdout)
    assert [row["image"] for row in rows] == AWKWARD
    assert (rows[0]["target_boxes"], rows[0]["reused"], rows[0]["error"]) == ([[0, 0, 0.5, 1]], False, None)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "duckdb" in imported
    assert not imported & {"torch", "prefect", "pyarrow"}


def test_json_is_strict_and_loses_no_column(store):
    answer = stream(store, "SELECT 1 AS a, 2.5 AS a, 'inf'::DOUBLE AS b, sum(3) AS c, DATE '2027-01-02' AS d")
    assert json.loads("".join(as_json(answer))) == [{"a": 1, "a_1": 2.5, "b": None, "c": 3, "d": "2027-01-02"}]
    assert json.loads("".join(as_json(stream(store, "FROM results")))) == []


def test_csv_keeps_text_from_running_and_numbers_as_numbers():
    printed = "".join(as_csv(Answer(["=name", "score"], [(name, -0.5) for name in AWKWARD])))
    header, *rows = csv.reader(io.StringIO(printed, newline=""))
    assert header == ["'=name", "score"]
    assert rows == [["'" + name, "-0.5"] for name in AWKWARD[:6]] + [[name, "-0.5"] for name in AWKWARD[6:]]


def test_a_table_shows_markup_and_control_characters_as_text():
    printed = "".join(as_table(Answer(["name"], [(name,) for name in AWKWARD])))
    assert "<b>[red]犬[/red]</b>" in printed
    assert "\x1b" not in printed
    assert len(printed.splitlines()) == len(AWKWARD) + 2


def test_a_wrong_query_or_store_exits_2_with_the_cause(store, tmp_path):
    for sql, url, cause in (("FROM leaderbord", store.url, "leaderboard"), ("SELECT 1", tmp_path / "no", "no store")):
        done = ql("sql", sql, "--store", url)
        assert (done.returncode, done.stdout) == (2, "")
        assert cause in done.stderr
        assert "Traceback" not in done.stderr
    assert not (tmp_path / "no").exists()


def test_status_shows_progress_and_failures_by_cause(store):
    record_run(store, "old", [outcome()])
    crowded = [failure(f"{n}.png", error=f"{n}.png has no room for {n} more 'dogs'.") for n in range(3)]
    record_run(store, "new", [outcome(), *crowded, failure(error="It is empty.")], planned=9, end=False)
    lines = [" ".join(line.split()) for line in ql("status", "--store", store.url).stdout.splitlines()]
    assert lines[2].startswith("new")
    assert "unfinished mini 5/9 1 0 4 20.0" in lines[2]
    assert "completed mini 1/1" in lines[3]
    assert lines[-2:] == ["3 3 edit 0.png 0.png has no room for 0 more 'dogs'.", "1 1 edit a.png It is empty."]
    assert "Did you mean 'old'" in ql("status", "--store", store.url, "--run", "olt").stderr


def test_status_shows_a_night_that_failed_before_it_had_a_plan(store):
    record_run(store, "good", [outcome()])
    store.commit(RUNS, [{"run_id": "bad", "event": "start"}])
    store.commit(RUNS, [{"run_id": "bad", "event": "end", "state": "failed", "error": "There is no photos."}])
    newest = CliRunner().invoke(app, ["status", "--store", store.url]).stdout.splitlines()[2]
    assert re.fullmatch(r"bad .* failed +not planned .* There is no photos\.", newest)


def test_compact(store):
    record_run(store, "r", [outcome()])
    assert ql("compact", "--store", store.url).stdout == "runs: 2 files merged into 1\n"
