"""A store that the first release wrote stays readable, and can be added to."""

import os
import shutil
from pathlib import Path

import pyarrow as pa
import pytest

from ql_edit.export.folder import export
from ql_edit.report.page import write_report
from qlcore.adapter.baked import BakedAdapter
from qlcore.images import decode
from storage import reviews
from storage.compaction import compact
from storage.errors import Damaged
from storage.prune import prune
from storage.schemas import ADAPTERS, EDITS, LAYOUTS, TABLES
from storage.store import Store
from storage.verify import verify
from tests.support.history import FORMAT_1, ask, outcome, record_run


@pytest.fixture
def old(tmp_path):
    return Store.open(shutil.copytree(FORMAT_1, tmp_path / "old"))


def keeps(now, then):
    """Only a struct may have grown."""
    if pa.types.is_list(now) and pa.types.is_struct(now.value_type):
        return list(now.value_type)[: then.value_type.num_fields] == list(then.value_type)
    return now == then


def test_every_stored_column_still_has_its_name_and_type(old):
    for table in TABLES:
        for file in old.commits(table).items():
            stored = old.read(*file).schema
            for field in stored:
                assert keeps(table.schema.field(field.name).type, field.type), field


def test_every_row_and_file_opens(old):
    counts = {table.name: len(old.rows(table)) for table in TABLES if old.commits(table)}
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
    assert export(old, tmp_path / "export", "coco").edits.total() == 4


def test_new_rows_merge_with_the_old(old, no_settling):
    before = ask(old, "FROM results ORDER BY run_id, row_id")
    record_run(Store.open(old.url, create=True), "new", [outcome()])
    compact(old)
    assert ask(old, "FROM results ORDER BY run_id, row_id")[:-1] == before


def test_old_and_new_layouts_read_and_merge_together(old, no_settling):
    old.commit(LAYOUTS, [{"layout_key": "new", "objects": [{"label": "dog", "annotation": 3}]}])
    for _ in range(2):
        assert [row["objects"][0]["annotation"] for row in old.rows(LAYOUTS)] == [None, None, 3]
        assert ask(old, "SELECT objects[1].annotation AS n FROM layouts ORDER BY written_at")[1:] == [
            {"n": None},
            {"n": 3},
        ]
        compact(old)


def test_it_takes_reviews_and_loses_nothing_current_to_pruning(old):
    assert prune(old) == []
    edit = old.rows(EDITS)[0]
    reviews.record(old, [edit["edit_key"]], "rejected")
    assert ask(old, "SELECT DISTINCT output FROM current_results WHERE review = 'rejected'") == [
        {"output": edit["output"]}
    ]
    assert [file.path for file in prune(old)] == [edit["output"]]


def test_it_is_checked_as_far_as_it_can_be_and_given_checksums(old):
    found = verify(old, repair=True)
    assert (found.problems, found.without_checksum) == ([], found.files)
    adapter = Path(old.root, old.rows(ADAPTERS)[0]["path"])
    adapter.write_bytes(adapter.read_bytes()[:-1] + b"x")
    table = Path(old.root, min(old.commits(EDITS)))
    table.write_bytes(table.read_bytes()[:4] + bytes(200) + table.read_bytes()[204:])
    with pytest.raises(Damaged):
        old.rows(EDITS, whole=True)
    assert {Path(old.root, problem.path) for problem in verify(old).problems} == {adapter, table}


def test_a_picture_that_was_cut_short_is_lacking_without_a_checksum(old):
    paths = [edit["output"] for edit in old.rows(EDITS)]
    os.truncate(Path(old.root, paths[0]), 500)
    assert old.lacking(paths) == {paths[0]: "damaged"}
