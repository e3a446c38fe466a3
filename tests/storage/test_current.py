"""Which results are current, and what reviews say of them."""

import uuid

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from storage import reviews
from storage.compaction import compact
from storage.leaderboard import leaderboard
from storage.schemas import OUTCOMES
from storage.sql import chosen, connect
from storage.store import Store
from tests.support.history import ask, failure, outcome, record_run

UNREAD = {"edit_key": None, "image_key": None}


def made(image="a.png", instruction="add two", inputs="first", **columns):
    """An edit of the picture while its pixels, labels and caption were `inputs`."""
    keys = {"location": f"/photos/{image}", "input_key": inputs, "edit_key": f"{inputs} {instruction}"}
    return outcome(image, instruction, **keys | columns)


def current(store, columns="edit_key"):
    rows = ask(store, f"SELECT {columns} FROM current_results ORDER BY ALL")
    return [tuple(row.values()) if len(row) > 1 else next(iter(row.values())) for row in rows]


def test_corrected_inputs_withdraw_even_the_edits_that_are_not_asked_for_again(store):
    record_run(store, "1", [made(), made(instruction="remove one"), made("b.png", inputs="other")])
    record_run(store, "2", [made(inputs="corrected", good=False, variant="v2")])
    assert current(store) == ["corrected add two", "other add two"]
    assert [(row["variant"], row["n"]) for row in leaderboard(store)] == [("v1", 1), ("v2", 1)]
    assert [row["n"] for row in leaderboard(store, history=True)] == [3, 1]
    assert ask(store, "SELECT sum(n)::INT AS n FROM by_count") == [{"n": 2}]
    assert len(ask(store, chosen("run_id = '1'", history=True) + "FROM chosen")) == 3
    record_run(store, "3", [made(reused=True)])
    assert current(store) == ["first add two", "first remove one", "other add two"]


def test_a_slow_run_on_the_old_labels_does_not_displace_the_run_that_started_after_it(store):
    record_run(store, "slow", [], planned=1, end=False)
    record_run(store, "quick", [made(inputs="corrected")])
    store.commit(OUTCOMES, [made(run_id="slow", row_id=0)])
    assert current(store) == ["corrected add two"]


def test_a_picture_is_known_by_where_it_is(store):
    record_run(store, "mon", [failure("IMG_1.png", location="/mon/IMG_1.png", **UNREAD)])
    record_run(store, "tue", [made("IMG_1.png", location="/tue/IMG_1.png"), made("copy.png", image_key="IMG_1.png")])
    assert current(store, "location, status") == [
        ("/mon/IMG_1.png", "failed"),
        ("/photos/copy.png", "ok"),
        ("/tue/IMG_1.png", "ok"),
    ]
    assert ask(store, "SELECT n, images, failed FROM leaderboard") == [{"n": 2, "images": 2, "failed": 1}]


def test_urls_that_differ_only_in_their_query_stay_apart(store):
    urls = [f"https://127.0.0.1/get.png?~{number:08x}" for number in range(4)]
    record_run(store, "1", [failure(url, location=url, error=f"{url}: 404.", **UNREAD) for url in urls])
    assert current(store, "image, error") == [(url, f"{url}: 404.") for url in urls]
    assert ask(store, "SELECT n, failed FROM leaderboard") == [{"n": 4, "failed": 4}]


@pytest.mark.parametrize("manifest", ["/photos", "/photos/list.csv"])
def test_rows_without_a_location_are_placed_by_their_manifest(store, manifest):
    old = [outcome(name, layout_key="old") for name in ("a.png", "b.png", "c.png")]
    record_run(store, "1", old, manifest=manifest)
    record_run(store, "2", [outcome("a.png", layout_key="old")], manifest="/elsewhere")
    record_run(store, "3", [made("a.png", layout_key="old"), made("b.png", layout_key="relabelled")])
    assert current(store, "location, run_id") == [
        ("/elsewhere/a.png", "2"),
        ("/photos/a.png", "1"),
        ("/photos/a.png", "3"),
        ("/photos/b.png", "3"),
        ("/photos/c.png", "1"),
    ]


REQUESTS = st.sets(st.tuples(st.sampled_from("xy"), st.integers(0, 1)), min_size=1)
VISIT = st.tuples(st.sampled_from(["p", "q", None]), REQUESTS, st.integers(0, 1), st.booleans())


@settings(derandomize=True, max_examples=10, deadline=None)
@given(st.lists(st.dictionaries(st.sampled_from("abc"), VISIT, min_size=1), min_size=2, max_size=5))
def test_the_views_agree_with_replaying_the_runs_in_python(runs):
    store = Store.open(f"memory://{uuid.uuid4().hex}", create=True)
    answers, last_read, ever_good = {}, {}, set()
    for number, visits in enumerate(runs):
        rows = []
        for place, (inputs, requests, draw, good) in visits.items():
            last_read[place] = inputs or last_read.get(place)
            for instruction, seed in requests:
                edit = inputs and f"{inputs}{instruction}{seed}{draw}"
                status = "ok" if inputs and good else "failed"
                keys = {"image_key": inputs, "edit_key": edit, "seed": seed, "status": status}
                rows.append(made(place, instruction, inputs, **keys))
                answers[place, instruction, seed] = inputs, edit
                ever_good |= {(place, edit)} if status == "ok" else set()
        record_run(store, str(number), rows)
    # As during a compaction, when rows are in two files.
    store.append(OUTCOMES, store.read(*max(store.commits(OUTCOMES).items())))
    expected = [
        (*request, edit, (request[0], edit) in ever_good)
        for request, (inputs, edit) in sorted(answers.items())
        if inputs in (None, last_read[request[0]])
    ]
    assert current(store, "image, instruction, seed, edit_key, status = 'ok'") == expected
    edits = {row[3] or row[:3] for row in expected}
    good = {row[3] for row in expected if row[4]}
    assert ask(store, "SELECT n, failed FROM leaderboard") == [{"n": len(edits), "failed": len(edits - good)}]


def test_the_leaderboard_says_what_was_not_judged_or_judged_by_the_guide(store):
    rows = [outcome(name, judged=judged, self_judged=True) for name, judged in (("a", True), ("b", False), ("c", None))]
    record_run(store, "1", rows)
    assert ask(store, "SELECT n, unjudged, self_judged FROM leaderboard") == [
        {"n": 3, "unjudged": 1, "self_judged": True}
    ]


def test_a_run_that_failed_before_it_had_a_plan_leaves_latest_alone(store):
    record_run(store, "1", [made()])
    record_run(store, "2", [], planned=None)
    assert ask(store, "SELECT run_id FROM latest") == [{"run_id": "1"}]


def test_reviews_are_taken_back_one_decision_at_a_time(store, no_settling):
    record_run(store, "1", [outcome(name, edit_key=name) for name in "ab"])
    connection = connect(store)

    def check(**expected):
        assert reviews.stored(store) == expected
        for view in ("results", "current_results"):
            sql = f"SELECT edit_key, review FROM {view} WHERE review IS NOT NULL"
            assert dict(connection.sql(sql).fetchall()) == expected

    first = reviews.record(store, ["a", "b"], "approved")
    reviews.record(store, ["a"], "rejected")
    reviews.record(store, ["b"], None)
    compact(store)
    check(a="rejected")
    assert reviews.undo(store) == ["b"]
    check(a="rejected", b="approved")
    assert sorted(reviews.undo(store, first)) == ["a", "b"]
    compact(store)
    check(a="rejected")
    assert (reviews.undo(store), reviews.undo(store)) == (["a"], [])
    check()


def test_reviews_are_compared_with_the_judge_even_after_a_rejected_edit_is_made_again(store):
    verdicts = {"a": True, "b": True, "c": True, "d": False, "e": False, "unreviewed": True}
    record_run(store, "1", [outcome(name, edit_key=name, good=good) for name, good in verdicts.items()])
    reviews.record(store, ["a", "b", "d"], "approved")
    reviews.record(store, ["c", "e"], "rejected")
    record_run(store, "2", [outcome("a", edit_key="a"), outcome("c", edit_key="c again")])
    (row,) = ask(store, "SELECT * EXCLUDE (pack, method, kind) FROM review_agreement")
    counts = {"approved_successes": 2, "rejected_successes": 1, "approved_misses": 1, "rejected_misses": 1}
    assert row == {"reviewed": 5, "agreement": 60} | counts
