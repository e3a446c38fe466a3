import numpy as np
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

from qlcore.boxes import area, intersections
from qlcore.datasets.scenes import draw_scene
from qlcore.errors import ItemError
from qlcore.language.instructions import parse_instruction
from qlcore.layout import Instance, Layout
from qlcore.planner import plan_target

DOGS = tuple(Instance("dog", (x, 0.5, x + 0.15, 0.65)) for x in (0.1, 0.4, 0.7))
COW = Instance("cow", (0.1, 0.8, 0.3, 0.95))


def plan(words, objects=DOGS, others=(), seed=0, place=None):
    return plan_target(Layout(caption="", objects=objects, others=others), parse_instruction(words), seed, place)


@pytest.mark.parametrize(
    ("words", "objects", "prompt", "changes"),
    [
        ("turn them into cats", DOGS, "three cats", (3, 3)),
        ("turn two of them into cats", DOGS, "one dog and two cats", (2, 2)),
        ("turn the cow into a cat", (*DOGS, COW), "three dogs and one cat", (1, 1)),
        ("turn them into cows", (*DOGS, COW), "four cows", (3, 3)),
        ("put them on a beach", DOGS, "three dogs on a beach", (0, 0)),
        ("in the style of a watercolour", DOGS, "three dogs in the style of a watercolour", (0, 0)),
        ("add two", DOGS, "five dogs", (0, 2)),
        ("add two cats", DOGS, "three dogs and two cats", (0, 2)),
        ("remove one dog", (*DOGS, COW), "two dogs and one cow", (1, 0)),
        ("remove three", DOGS, "nothing", (3, 0)),
        ("make it seven", DOGS, "seven dogs", (0, 4)),
        ("make it one", DOGS, "one dog", (2, 0)),
    ],
)
def test_targets(words, objects, prompt, changes):
    target = plan(words, objects)
    assert sorted(target.prompt.split(" and ")) == sorted(prompt.split(" and "))
    assert (len(target.erased), len(target.drawn)) == changes
    if target.edit.kind == "class":
        assert [one.box for one in target.drawn] == [one.box for one in target.erased]


def test_the_captions_place_stays_unless_the_scene_changes():
    assert plan("turn them into cats", place="in the snow").prompt == "three cats in the snow"
    assert plan("put them on a beach", place="in the snow").prompt == "three dogs on a beach"


def test_a_named_class_is_counted_even_outside_the_caption():
    assert len(plan("turn them into cows", others=(COW,)).objects) == 4
    assert plan("remove the cow", others=(COW,)).erased == (COW,)
    assert plan("add one", others=(COW,)).bystanders == (COW,)


@pytest.mark.parametrize(
    ("words", "objects", "reason"),
    [
        ("remove five", DOGS, "Cannot remove 5: the picture has only three dogs"),
        ("turn four of them into cats", DOGS, "Cannot change 4"),
        ("turn the horses into cats", DOGS, "has no horses"),
        ("turn them into dogs", DOGS, "already shows three dogs"),
        ("make it three", DOGS, "already shows three dogs"),
        ("add two", (*DOGS, COW), "Name the class"),
        ("add two", (Instance("bear", (0, 0.1, 1, 1)),), "No room to add two bears"),
        ("add 99", DOGS, "the limit is 100"),
    ],
)
def test_what_cannot_be_met_fails_with_the_reason(words, objects, reason):
    with pytest.raises(ItemError, match=reason):
        plan(words, objects)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.integers(0, 10**6), st.integers(4, 10), st.integers(1, 2))
def test_new_boxes_overlap_nothing_and_are_sized_like_their_neighbours(seed, count, more):
    objects = draw_scene(seed, count=count).objects
    try:
        target = plan(f"add {more}", objects, seed=seed)
    except ItemError:
        reject()
    new = [one.box for one in target.drawn]
    assert target == plan(f"add {more}", objects, seed=seed)
    assert ((intersections(new, [one.box for one in target.objects]) > 0).sum(1) == 1).all()
    assert 0 < np.min(new) < np.max(new) < 1
    areas = [area(one.box) for one in objects]
    assert all(0.25 * min(areas) < area(box) < 1.1 * max(areas) for box in new)


def test_new_objects_stand_on_their_neighbours_ground_and_table_but_not_in_other_things():
    table, vase = Instance("table", (0, 0.3, 1, 1)), Instance("vase", (0.52, 0.2, 1, 0.9))
    for seed in range(5):
        [new] = plan("add one", DOGS[:1], (table, vase), seed).drawn
        assert new.box[3] == pytest.approx(0.65, abs=0.04)
        assert new.box[2] < 0.52


def test_a_far_neighbour_gives_a_small_box_and_a_near_one_a_large():
    far, near = Instance("cow", (0.1, 0.3, 0.15, 0.35)), Instance("cow", (0.1, 0.7, 0.3, 0.9))
    for seed in range(10):
        [new] = plan("add one", (far, near), seed=seed).drawn
        assert (new.box[2] - new.box[0] > 0.1) == (new.box[3] > 0.625)


def test_the_least_entangled_object_is_removed():
    twin = Instance("dog", (0.15, 0.5, 0.3, 0.65))
    assert all(plan("remove one", (*DOGS[:2], twin), seed=seed).erased == (DOGS[1],) for seed in range(5))
