"""A store that the first release wrote stays readable, and can be added to."""

import shutil

import pytest

from ql_edit.export.folder import export
from ql_edit.report.page import write_report
from qlcore.adapter.baked import BakedAdapter
from qlcore.images import decode
from storage.compaction import compact
from storage.schemas import ADAPTERS, EDITS, TABLES
from storage.store import Store
from tests.support.history import FORMAT_1, ask, outcome, record_run


@pytest.fixture
def old(tmp_path):
    return Store.open(shutil.copytree(FORMAT_1, tmp_path / "old"))


def test_every_stored_column_still_has_its_name_and_type(old):
    for table in TABLES:
        for file in old.commits(table).items():
            stored = old.read(*file).schema
            assert stored.types == [table.schema.field(name).type for name in stored.names]


def test_every_row_and_file_opens(old):
    counts = {table.name: len(old.rows(table)) for table in TABLES}
    assert counts == {"runs": 4, "layouts": 2, "adapters": 2, "edits": 10, "scores": 10, "timings": 8, "outcomes": 30}
    for edit in old.rows(EDITS):
        for path in (edit["source"], edit["output"]):
            assert decode(old.get(path), path).size == (edit["width"], edit["height"])
    for adapter in old.rows(ADAPTERS):
        BakedAdapter.from_bytes(old.get(adapter["path"]))
        assert len(adapter["losses"]) == 10


def test_views_report_and_export(old, tmp_path):
    totals = "SELECT count(*) AS n, count(error) AS failed, count(*) FILTER (reused) AS reused FROM latest"
    assert ask(old, totals) == [{"n": 18, "failed": 8, "reused": 6}]
    board = ask(old, "FROM leaderboard WHERE method = 'anchored'")
    assert [(row["kind"], row["n"], round(row["success"])) for row in board] == [
        ("class", 3, 33),
        ("count", 3, 33),
        ("scene", 3, 67),
    ]
    assert write_report(old, tmp_path / "report.html") == (18, 18)
    assert len(export(old, tmp_path / "export", "coco")) == 4


def test_new_rows_merge_with_the_old(old, no_settling):
    before = ask(old, "FROM results ORDER BY run_id, row_id")
    record_run(Store.open(old.url, create=True), "new", [outcome()])
    compact(old)
    assert ask(old, "FROM results ORDER BY run_id, row_id")[:-1] == before
