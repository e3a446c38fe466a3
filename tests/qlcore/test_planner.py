from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from PIL import Image

from qlcore.boxes import to_pixels
from qlcore.datasets.scenes import draw_scene
from qlcore.edits import Edit, Where
from qlcore.errors import ItemError
from qlcore.language.instructions import parse_instruction
from qlcore.layout import Instance, Layout, cover
from qlcore.planner import plan_target
from qlcore.planning.relations import centre, extent

DOGS = tuple(Instance("dog", (x, 0.5, x + 0.15, 0.65)) for x in (0.1, 0.4, 0.7))
COW = Instance("cow", (0.1, 0.8, 0.3, 0.95))


def plan(words, objects=DOGS, others=(), seed=0, place=None, picture=None, labelled=False):
    edit = parse_instruction(words) if isinstance(words, str) else words
    return plan_target(
        Layout(caption="", objects=objects, others=others, labelled=labelled), edit, seed, place, picture
    )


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
        ("replace the left dog with a small grey cat", DOGS, "two dogs and one small grey cat", (1, 1)),
        ("make two red", DOGS, "one dog and two red dogs", (2, 2)),
        ("make them wooden", DOGS, "three dogs made of wood", (3, 3)),
        ("white background", DOGS, "three dogs on a white background", (0, 0)),
        ("add two sheep", (), "two sheep", (0, 2)),
        ("add a cat on the grass", DOGS, "three dogs and one cat on the grass", (0, 1)),
        ("replace the dogs with a cat", DOGS, "one cat", (3, 1)),
        ("replace the cow with two cats", (COW,), "two cats", (1, 2)),
        ("keep only the cow", (*DOGS, COW), "one cow", (3, 0)),
    ],
)
def test_targets(words, objects, prompt, changes):
    target = plan(words, objects)
    assert sorted(target.prompt.split(" and ")) == sorted(prompt.split(" and "))
    assert (len(target.erased), len(target.drawn)) == changes
    if target.edit.kind == "class" and not target.edit.total:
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
        ("add twenty", (Instance("bear", (0, 0.1, 1, 1)),), "No room to add twenty bears"),
        ("remove the old dog", DOGS, "Cannot tell which is meant by 'the old dog': it fits three dogs"),
        ("remove the biggest", DOGS, "Cannot tell which"),
        ("remove the dog to the right of the cow", (*DOGS, COW), "it fits two dogs"),
        ("remove the fourth dog from the left", DOGS, "Nothing in the picture is the fourth dog"),
        ("remove the man", (Instance("person", DOGS[0].box), Instance("person", DOGS[1].box)), "it fits two people"),
        ("add a cat next to the dog", DOGS, "Cannot tell which"),
        ("add a cat on the table", DOGS, "no such thing was found"),
        ("move the dog up", DOGS, "Cannot tell which"),
        ("move it left", (Instance("dog", (0.01, 0.5, 0.2, 0.7)),), "would leave the frame"),
        ("move it right", (Instance("dog", (0, 0.5, 0.2, 0.7)),), "the cut edge would show"),
        ("put the left dog on a beach", DOGS, "around all objects"),
        ("put them on a beach, keeping the fence", DOGS, "Cannot keep the fences"),
        ("add 99", DOGS, "the limit is 100"),
    ],
)
def test_what_cannot_be_met_fails_with_the_reason(words, objects, reason):
    with pytest.raises(ItemError, match=reason):
        plan(words, objects)


def test_the_least_entangled_object_is_removed():
    twin = Instance("dog", (0.15, 0.5, 0.3, 0.65))
    assert all(plan("remove one", (*DOGS[:2], twin), seed=seed).erased == (DOGS[1],) for seed in range(5))


def test_a_much_smaller_object_is_removed_first():
    small = Instance("dog", (0.1, 0.1, 0.15, 0.15))
    assert all(plan("remove one", (*DOGS, small), seed=seed).erased == (small,) for seed in range(5))


def test_crowds_and_what_the_labels_leave_out_are_never_edited():
    labelled, crowd = replace(DOGS[0], annotation=0), replace(DOGS[1], annotation=1, crowd=True)
    target = plan("remove the dogs", (labelled,), (crowd, DOGS[2]), labelled=True)
    assert (target.erased, target.bystanders) == ((labelled,), (crowd, DOGS[2]))
    with pytest.raises(ItemError, match="no cows"):
        plan("remove the cow", (labelled,), (COW,), labelled=True)


SHEEP = tuple(
    Instance("sheep", box)
    for box in [
        (0.05, 0.3, 0.15, 0.4),
        (0.2, 0.55, 0.45, 0.9),
        (0.5, 0.45, 0.62, 0.6),
        (0.66, 0.1, 0.72, 0.16),
        (0.8, 0.5, 0.95, 0.7),
    ]
)
CHAIR = Instance("chair", (0.82, 0.72, 0.95, 0.9))


@pytest.mark.parametrize(
    ("words", "indices"),
    [
        ("the left sheep", [0]),
        ("the rightmost one", [4]),
        ("the second from the right", [3]),
        ("the third sheep", [2]),
        ("the one in the middle", [2]),
        ("the two on the left", [0, 1]),
        ("all the sheep on the right", [2, 3, 4]),
        ("the biggest", [1]),
        ("the second biggest", [4]),
        ("the two smallest sheep", [0, 3]),
        ("the sheep in the foreground", [1]),
        ("the sheep in the top right corner", [3]),
        ("the one next to the chair", [4]),
        ("the one above the chair", [4]),
        ("the black sheep", [2]),
        ("the white ones", [0, 1, 3, 4]),
        ("all of them except the biggest", [0, 2, 3, 4]),
    ],
)
def test_which_objects(words, indices):
    picture = Image.new("RGB", (200, 100), "green")
    for index, sheep in enumerate(SHEEP):
        picture.paste("#181818" if index == 2 else "#dddad0", to_pixels(sheep.box, picture.size))
    assert plan(f"remove {words}", SHEEP, (CHAIR,), picture=picture).erased == tuple(SHEEP[i] for i in indices)


def test_colour_is_judged_under_the_mask():
    picture = Image.new("RGB", (100, 100), "red")
    picture.paste("blue", (0, 0, 100, 20))
    mask = np.arange(10)[:, None].repeat(10, 1) < 2
    kites = Instance("kite", (0, 0, 0.5, 1), mask=mask), Instance("kite", (0.5, 0, 1, 1), mask=~mask)
    assert plan("remove the blue kite", kites, picture=picture).erased == kites[:1]
    assert plan("remove the red kite", kites, picture=picture).erased == kites[1:]


def test_everyday_names_find_the_detectors_classes():
    table, man = Instance("dining table", (0.1, 0.6, 0.9, 1)), Instance("person", (0.4, 0.1, 0.6, 0.6))
    assert plan("remove the man and the table", (man,), (table,)).erased == (man, table)
    with pytest.raises(ItemError, match="no dogs"):
        plan("remove the dog", (Instance("hot dog", COW.box),))


@pytest.mark.parametrize(
    ("words", "inside"),
    [
        ("to the left of the dog", (0, 0.4, 0.4, 0.8)),
        ("to the right of the dog", (0.55, 0.4, 1, 0.8)),
        ("above the dog", (0.4, 0, 0.55, 0.5)),
        ("in the bottom right corner", (0.66, 0.66, 1, 1)),
    ],
)
@pytest.mark.parametrize("verb", ["add a cow", "move the cow"])
def test_where(verb, words, inside):
    x, y = centre(plan(f"{verb} {words}", (DOGS[1], COW)).drawn[0].box)
    assert inside[0] <= x <= inside[2]
    assert inside[1] <= y <= inside[3]


def test_a_box_in_pixels_or_shares():
    picture = Image.new("RGB", (200, 100))
    addition = Edit(kind="count", operation="add", number=1, where=Where(box=(20, 10, 60, 30)))
    assert plan(addition, picture=picture).drawn[0].box == (0.1, 0.1, 0.3, 0.3)
    move = Edit(kind="layout", operation="move", where=Where(box=(0.5, 0, 0.9, 0.5)))
    assert plan(move, (COW,)).drawn[0].box == pytest.approx((0.5, 0.2, 0.9, 0.5))


def test_moves_go_as_far_as_there_is_room():
    assert plan("move the right dog up").drawn[0].box == pytest.approx((0.7, 0.35, 0.85, 0.5))
    assert plan("move the left dog left").drawn[0].box == pytest.approx((0, 0.5, 0.15, 0.65))


def test_an_open_choice_falls_on_a_whole_object():
    cut, behind = Instance("dog", (0.9, 0.2, 1, 0.35)), Instance("dog", (0.15, 0.7, 0.3, 0.85))
    assert all(plan("move one up", (cut, behind, DOGS[1]), (COW,), seed).erased == (DOGS[1],) for seed in range(5))


def test_resizing_swapping_and_lining_up():
    assert plan("make the cow half its size", (COW,)).drawn[0].box == pytest.approx((0.15, 0.875, 0.25, 0.95))
    dog, cow = plan("swap the right dog and the cow", DOGS, (COW,)).drawn
    assert (centre(dog.box)[0], dog.box[3], centre(cow.box)[0], cow.box[3]) == pytest.approx((0.2, 0.95, 0.775, 0.65))
    row = [one.box for one in plan("line them up", SHEEP).drawn]
    assert np.ptp([box[3] for box in row]) == 0
    assert all(left[2] < right[0] for left, right in pairwise(row))


LAYOUT_EDITS = [
    "move one left",
    "move one down",
    "move one to the middle",
    "make one bigger",
    "swap two",
    "line them up",
]


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(0, 10**6), st.sampled_from(LAYOUT_EDITS))
def test_layout_edits_keep_shapes_and_labels_in_the_frame_and_bury_nothing(seed, words):
    objects = tuple(replace(one, annotation=index) for index, one in enumerate(draw_scene(seed, count=4).objects))
    try:
        target = plan(words, objects, seed=seed)
    except ItemError:
        reject()
    assert target == plan(words, objects, seed=seed)
    for old, new in zip(target.erased, target.drawn, strict=True):
        assert (new.label, new.annotation, new.mask is old.mask) == (old.label, old.annotation, True)
        assert np.divide(*extent(new.box)) == pytest.approx(np.divide(*extent(old.box)))
        assert 0 <= min(new.box) < max(new.box) <= 1
    shapes = [cover([one], (256, 256)) for one in target.objects]
    assert all(
        (first & second).sum() < 0.4 * max(first.sum(), second.sum()) for first, second in combinations(shapes, 2)
    )


def test_steps_follow_each_other_and_the_target_is_their_net_effect():
    target = plan("turn the left dog into a cat, make it black, remove the right dog and put them on a beach")
    assert [step.edit.kind for step in target.steps] == ["class", "attribute", "count", "scene"]
    assert target.steps[1].erased[0] is target.steps[0].drawn[0]
    assert (target.kept, target.erased) == ((DOGS[1],), (DOGS[0], DOGS[2]))
    assert target.drawn == (Instance("cat", DOGS[0].box),)
    assert (target.source_prompt, target.prompt) == ("three dogs", "one dog and one black cat on a beach")


def test_on_a_plain_background_the_table_goes_and_other_things_stay():
    table = Instance("dining table", (0, 0.4, 1, 1))
    assert plan("white background", others=(table, COW)).bystanders == (COW,)
    assert table in plan("white background, keeping the table", others=(table, COW)).kept
