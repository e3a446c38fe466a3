"""What counts as a success where the judge is imperfect, as it is on photographs."""

from dataclasses import replace

import pytest
from PIL import Image, ImageEnhance

from qlcore.edits import Edit, Target
from qlcore.faults import describe_faults, find_faults
from qlcore.layout import Instance, cover
from qlcore.metrics import ScoreRequest, score_edits
from qlcore.metrics.scoring import _scores
from qlcore.planner import plan_target
from tests.support.photographs import labelled, pavement, with_ball

REMOVE, ADD = (Edit(kind="count", operation=operation, number=1) for operation in ("remove", "add"))
LEFT, RIGHT = (60, 100, 150, 190), (300, 100, 390, 190)
ONE, A = with_ball(pavement(), LEFT)
TWO, B = with_ball(ONE, RIGHT, annotation=1)
GHOST = Instance("ball", (0.8, 0.1, 0.9, 0.3), 0.9)


def score(source, result, edit, before, after, known=("ball",), **groups):
    fields = {"kept": (), "drawn": (), "erased": (), "bystanders": ()} | groups
    target = Target(edit=edit, target_class="ball", prompt="", source_prompt="", **fields)
    return _scores(ScoreRequest(source, result, target), frozenset(known), before, after, 0.5, [], {})


def test_errors_that_the_judge_also_makes_on_the_source_cost_oa_but_not_success():
    scores = score(ONE, TWO, ADD, [GHOST], [GHOST, B], kept=(A,), drawn=(B,))
    assert (scores.success, scores.oa, scores.faults, scores.judged) == (True, 0, [], True)


@pytest.mark.parametrize(("after", "fault"), [([A], "missing"), ([B], "missing"), ([A, B, GHOST], "extra")])
def test_a_new_error_is_a_miss_and_is_named(after, fault):
    scores = score(ONE, TWO, ADD, [A], after, kept=(A,), drawn=(B,))
    assert (scores.success, [one.fault for one in scores.faults]) == (False, [fault])


def test_a_bad_box_on_the_object_to_remove_does_not_excuse_its_remains():
    part = replace(B, box=(*B.box[:2], B.box[0] + 0.05, B.box[3]))
    assert not score(TWO, ONE, REMOVE, [A, part], [A, part], kept=(A,), erased=(B,)).success


def test_a_removal_that_the_judge_never_saw_needs_the_pixels_to_show_it():
    def removal(result):
        return score(TWO, result, REMOVE, [A], [A], kept=(A,), erased=(B,))

    assert (removal(ONE).success, removal(ONE).judged) == (True, False)
    scribbled, _ = with_ball(TWO, (450, 20, 520, 90))
    darker = TWO.copy()
    darker.paste(ImageEnhance.Brightness(TWO.crop(RIGHT)).enhance(0.6), RIGHT)
    assert [removal(result).success for result in (TWO, scribbled, darker)] == [False] * 3
    assert not removal(ONE.rotate(180)).success


def test_a_class_that_the_judge_lacks_is_checked_by_its_pixels_and_has_no_oa():
    done, copy = (score(ONE, result, ADD, [], [], known=(), kept=(A,), drawn=(B,)) for result in (TWO, ONE))
    assert (done.success, done.judged, done.oa, done.found_count, copy.success) == (True, False, None, None, False)


def test_a_move_and_a_colour_have_happened_only_if_they_are_the_ones_asked_for():
    moved, _ = with_ball(pavement(), RIGHT)
    move = {"edit": Edit(kind="layout", operation="move"), "erased": (A,), "drawn": (replace(A, box=B.box),)}
    assert score(ONE, moved, before=[A], after=[B], **move).success
    assert score(ONE, moved, before=[], after=[], **move).success
    assert not score(ONE, TWO, before=[A], after=[A, B], **move).success
    assert not score(ONE, TWO, before=[], after=[], **move).success
    assert not score(ONE, pavement(), before=[], after=[], **move).success
    red, _ = with_ball(pavement(), LEFT, colour=(220, 30, 30))
    for colour, success in (("red", True), ("green", False)):
        edit = Edit(kind="attribute", colour=colour)
        assert score(ONE, red, edit, [A], [A], erased=(A,), drawn=(A,)).success == success


def test_faults_are_told_in_a_sentence():
    cat = Instance("cat", (0, 0, 0.1, 0.1))
    faults = find_faults([replace(A, box=(0.18, *A.box[1:2], 0.34, A.box[3])), GHOST], [A, cat])
    assert describe_faults(faults) == "The judge finds one ball out of place, one cat missing and one ball too many."


def test_a_white_ground_is_not_a_transparent_one(models, settings):
    white, ball = with_ball(Image.new("RGB", (560, 300), "white"), LEFT, shadow=False)
    clear = white.convert("RGBA")
    clear.putalpha(Image.fromarray(cover([ball], white.size)))

    def request(source, result, background):
        return ScoreRequest(source, result, plan_target(labelled(ball), Edit(kind="scene", background=background), 0))

    requests = [
        request(white, clear, "transparent"),
        request(ONE, white, "transparent"),
        request(ONE, white, "#ffffff"),
        request(ONE, white, "#000000"),
    ]
    assert [one.success for one in score_edits(models, settings, requests)] == [True, False, True, False]
