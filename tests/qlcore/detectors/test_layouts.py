import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import ExifTags, Image

from qlcore.boxes import grow
from qlcore.datasets.scenes import draw_scene
from qlcore.detectors import Subject, find_layouts
from qlcore.detectors.layouts import choose_layout
from qlcore.errors import ItemError
from qlcore.images import decode
from qlcore.language.captions import parse_caption
from qlcore.language.instructions import parse_instruction
from qlcore.layout import Instance, cover
from qlcore.metrics.accuracy import object_accuracy
from qlcore.planner import plan_target

BLANK = Image.new("RGB", (128, 128), (90, 140, 70))


def at(label, slot, score=1.0, width=0.1):
    return Instance(label, (slot / 10, 0.4, slot / 10 + width, 0.6), score)


def choose(caption, found, guessed=False, given=None):
    subject = Subject(BLANK, caption and parse_caption(caption), guessed, given)
    return choose_layout(subject, sorted(found, key=lambda one: -one.score), 0.5)


DOGS = [at("dog", 0, 0.95), at("dog", 2, 0.9), at("dog", 4, 0.6)]
CAT = at("cat", 8, 0.99)


@pytest.mark.parametrize("caption", ["three dogs", "dogs", None])
def test_the_caption_or_else_the_commonest_class_is_counted(caption):
    layout = choose(caption, [*DOGS, CAT, at("dog", 6, 0.3)])
    assert (layout.caption, layout.objects, layout.others) == ("three dogs", tuple(DOGS), (CAT,))
    assert layout.disagreement is None


def test_a_caption_of_two_classes_counts_both():
    assert choose("three dogs and a cat", [*DOGS, CAT]).objects == (*DOGS, CAT)


def test_surplus_detections_become_bystanders_and_are_recorded():
    layout = choose("two dogs", DOGS)
    assert (layout.objects, layout.others) == (tuple(DOGS[:2]), (DOGS[2],))
    assert "says two dogs, but the detector finds three dogs" in layout.disagreement


def test_a_surplus_box_across_two_neighbours_is_no_bystander_but_another_class_there_is():
    pair, ball = [at("dog", 0), at("dog", 1.2)], at("ball", 0.6, 0.7)
    assert choose("two dogs", [*pair, at("dog", 0.6, 0.6), ball]).others == (ball,)


def test_a_shortfall_is_made_up_by_doubtful_objects_but_not_by_parts_or_groups():
    part, group, own = at("dog", 0, 0.45, width=0.04), at("dog", 0, 0.4, width=0.5), at("dog", 6, 0.2)
    assert choose("four dogs", [*DOGS, part, group, own]).objects == (*DOGS, own)
    layout = choose("six dogs", [*DOGS, part, group, own])
    assert layout.caption == "four dogs"
    assert "The layout has four dogs" in layout.disagreement


def test_a_captioned_class_that_is_not_there_fails_with_what_is():
    with pytest.raises(ItemError, match="says two cows, but the detector finds three dogs"):
        choose("two cows", DOGS)


def test_a_file_name_gives_way_to_the_picture():
    assert choose("two cows", DOGS, guessed=True).objects == tuple(DOGS)
    assert choose("one dog", DOGS, guessed=True).objects == tuple(DOGS[:2])


def test_given_boxes_overrule_the_detector_and_the_count():
    given = (at("dog", 0.3), at("dog", 6), at("ball", 7))
    layout = choose("one dog", [*DOGS[:2], CAT], given=given)
    assert (layout.objects, layout.others) == (given[:2], (given[2], CAT, DOGS[1]))
    assert "the given boxes show two dogs" in layout.disagreement
    assert choose(None, [], given=given).objects == given


def test_each_picture_of_a_batch_gets_its_own_answer(models, settings):
    scene = draw_scene(2, count=6, label="dog")
    subjects = [
        Subject(scene.picture, parse_caption("six dogs")),
        Subject(scene.picture, parse_caption("six lions")),
        Subject(scene.picture, parse_caption("six lions"), caption_guessed=True),
        Subject(BLANK),
        Subject(BLANK, parse_caption("a lion"), given=(at("lion", 1),)),
    ]
    captioned, unknown, guessed, empty, given = find_layouts(models, settings, subjects)
    assert object_accuracy(captioned.objects, scene.objects)
    assert "'lion'" in str(unknown)
    assert guessed.caption == "six dogs"
    with pytest.raises(ItemError, match="finds no object"):
        plan_target(empty, parse_instruction("add one"), 0)
    assert plan_target(empty, parse_instruction("add a cat"), 0, None, BLANK).target_class == "cat"
    assert given.objects == (at("lion", 1),)


def test_loose_given_boxes_get_masks_that_lie_on_their_objects(models, settings):
    scene = draw_scene(3, count=2, label="apple")
    given = tuple(replace(one, label="fruit", box=grow(one.box, 0.06), mask=None) for one in scene.objects)
    [layout] = find_layouts(models, settings, [Subject(scene.picture, given=given)])
    assert (layout.objects, layout.others) == (given, ())
    ours, truth = cover(layout.objects, (128, 128)), cover(scene.objects, (128, 128))
    assert (ours & truth).sum() / (ours | truth).sum() > 0.88


def test_a_picture_stored_on_its_side_has_the_same_layout(models, settings):
    picture = draw_scene(4, count=5).picture.resize((160, 128))
    exif, stored = Image.Exif(), io.BytesIO()
    exif[ExifTags.Base.Orientation] = 6
    picture.transpose(Image.Transpose.ROTATE_90).save(stored, "PNG", exif=exif)
    upright, turned = find_layouts(models, settings, [Subject(picture), Subject(decode(stored.getvalue(), "a.png"))])
    assert len(upright.objects) == 5
    np.testing.assert_allclose([one.box for one in turned.objects], [one.box for one in upright.objects], atol=1e-5)


def test_a_half_hidden_object_beats_a_second_box_on_its_neighbour():
    again, hidden = at("dog", 0, 0.85, width=0.15), at("dog", 1, 0.6)
    assert choose("two dogs", [DOGS[0], again, hidden]).objects == (DOGS[0], hidden)
