"""Edits that need no inpainter, on real photographs."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

import ql_edit
from ql_edit.demo.photographs import street
from qlcore.bank import Donor
from qlcore.boxes import ious, to_pixels
from qlcore.colours import colour_share
from qlcore.erasers.patch_match import erase
from qlcore.errors import ItemError, Refused
from qlcore.language.instructions import parse_instruction
from qlcore.layout import Instance, cover, cover_boxes
from qlcore.planner import plan_target
from qlcore.result_labels import result_objects
from tests.support.photographs import drive, labelled, pavement, table, with_ball


class Bank:
    def __init__(self, *pairs):
        self._donors = [Donor(f"key{n}", one, p.size, lambda p=p: p) for n, (p, one) in enumerate(pairs)]

    def donors(self, label):
        return [donor for donor in self._donors if donor.instance.label == label]


def edit(picture, layout, words, drawn=None, **options):
    target = plan_target(layout, parse_instruction(words), 0, None, picture)
    target = replace(target, drawn=drawn) if drawn else target
    return drive(picture, target, eraser=erase, **options)


def blue_box(picture):
    pixels = np.asarray(picture.convert("RGB"), int)
    pixels[:60] = 0  # the bus
    x, y, width, height = cv2.boundingRect(np.uint8(pixels[..., 2] > pixels[..., 0] + 70))
    return x / picture.width, y / picture.height, (x + width) / picture.width, (y + height) / picture.height


def test_labels_are_tight_around_what_was_pasted_and_not_the_planned_box():
    picture, old = with_ball(pavement(), (200, 100, 330, 190), "tyre", (30, 30, 30))
    result = edit(picture, labelled(old), "turn it into a ball", bank=Bank(with_ball(table(), (30, 200, 130, 300))))
    [new] = result.objects
    assert (new.label, new.annotation, result.donors) == ("ball", None, ("key0",))
    assert ious([new.box], [blue_box(result.picture)])[0, 0] > 0.93 > ious([new.box], [old.box])[0, 0]
    assert colour_share(result.picture, new, "blue") > 0.9


def test_a_new_object_goes_behind_the_nearer_and_trims_or_drops_the_farther():
    picture, far = with_ball(pavement(), (150, 60, 230, 140), "tyre", (30, 30, 30), False, 0)
    picture, lost = with_ball(picture, (240, 120, 260, 140), "tyre", (30, 30, 30), False, 1)
    picture, near = with_ball(picture, (270, 140, 350, 230), "tyre", (200, 30, 30), False, 2)
    planned = Instance("ball", tuple(np.divide((195, 80, 305, 190), picture.size * 2)))
    bank = Bank(with_ball(table(), (30, 200, 140, 310)))
    result = edit(picture, labelled(far, lost, near), "add a ball", (planned,), bank=bank)
    labels = {one.annotation: one for one in result.objects}
    assert labels.keys() == {0, 2, None}
    assert labels[2] is near and labels[0].changed
    masks = [cover([one], picture.size) for one in labels.values()]
    assert np.sum(masks, 0).max() == 1 or (np.sum(masks, 0) > 1).sum() < 30
    assert colour_share(result.picture, near, "red") > 0.95 and colour_share(result.picture, labels[0], "black") > 0.9


def test_repair_tries_another_donor_and_a_class_without_one_is_refused():
    picture, old = with_ball(pavement(), (200, 100, 300, 200), "tyre", (30, 30, 30))
    grey, blue = with_ball(pavement(), (20, 20, 130, 130), colour=(90, 90, 90)), with_ball(table(), (30, 200, 130, 300))

    def detector(seen):
        if seen is grey[0] or seen is blue[0]:
            return [grey[1], blue[1]]
        return [replace(old, label="ball", score=0.9)] if colour_share(seen, old, "blue") > 0.5 else []

    result = edit(picture, labelled(old), "turn it into a ball", bank=Bank(grey, blue), detector=detector)
    assert (result.attempts, result.check_passed, result.donors) == (2, True, ("key1",))
    with pytest.raises(ItemError, match=r"no whole kite.*--objects"):
        edit(picture, labelled(old), "turn it into a kite", bank=Bank(grey))
    with pytest.raises(ItemError, match=r"no inpainter.*--models sdxl"):
        edit(picture, labelled(old), "put it on a beach")


def test_a_moved_object_keeps_its_pixels_and_takes_its_contents_along():
    picture, ball = with_ball(pavement(), (60, 100, 160, 200))
    picture, spot = with_ball(picture, (95, 135, 125, 165), "apple", (220, 30, 30), False, 1)
    result = edit(picture, labelled(ball, others=[spot]), "move the ball to the right")
    labels = {one.annotation: one for one in result.objects}
    assert labels[0].box[0] > ball.box[0] + 0.1 and labels[0].changed and labels[1].changed
    assert colour_share(result.picture, labels[1], "red") > 0.8
    assert ious([labels[0].box], [blue_box(result.picture)])[0, 0] > 0.93
    for layout in (labelled(ball, others=[spot]), labelled(ball, spot)):
        assert edit(picture, layout, "remove the ball").objects == ()
    # A box says nothing of what it holds, so the apple stays, label and pixels.
    boxed = edit(picture, labelled(replace(ball, mask=None), spot), "remove the ball")
    assert boxed.objects == (spot,) and colour_share(boxed.picture, spot, "red") > 0.9


def test_backgrounds_keep_the_objects_pixels_and_nothing_of_the_old_ground():
    picture, ball = with_ball(pavement(), (200, 100, 300, 200))
    _, rider = with_ball(picture, (230, 70, 270, 110), "cat", annotation=1)
    layout = labelled(ball, others=[rider, Instance("bird", (0.9, 0.1, 0.95, 0.2), mask=rider.mask, annotation=2)])
    inside, outside = np.s_[130:170, 230:270], ~cover_boxes([ball, rider], picture.size, 0.1)
    white, clear = (edit(picture, layout, words) for words in ("white background", "remove the background"))
    for result in (white, clear):
        assert result.objects == (ball, rider)
        assert (np.asarray(result.picture)[inside][..., :3] == np.asarray(picture)[inside]).all()
    assert (np.asarray(white.picture)[outside] == 255).all()
    assert (np.asarray(clear.picture)[outside] == (255, 255, 255, 0)).all()


def test_steps_are_made_in_order_and_labelled_at_the_end():
    picture, ball = with_ball(pavement(), (200, 100, 300, 200))
    result = edit(picture, labelled(ball), "remove the background, add one ball and make the balls red")
    assert result.picture.mode == "RGBA" and len(result.objects) == 2
    assert all(colour_share(result.picture, one, "red") > 0.8 for one in result.objects)
    assert (cover(result.objects, picture.size) != (np.asarray(result.picture)[..., 3] > 127)).mean() < 0.01


def test_what_only_the_detector_saw_is_no_label_of_a_labelled_picture():
    picture, ball = with_ball(pavement(), (200, 100, 300, 200))
    layout = labelled(ball, others=[Instance("dog", (0.8, 0.1, 0.9, 0.3), 0.9)])
    target = plan_target(layout, parse_instruction("add one"), 0, None, picture)
    labels = result_objects(layout, target, picture, drive(picture, target, eraser=erase))
    assert [(one.label, one.annotation) for one in labels] == [("ball", 0), ("ball", None)]


def test_twelve_megapixels_come_back_untouched_elsewhere_with_a_copy_as_sharp_as_its_donor():
    picture, ball = with_ball(pavement().resize((4000, 3000)), (600, 1500, 1500, 2400))
    planned = Instance("ball", (0.6, 0.5, 0.825, 0.8))
    result = edit(picture, labelled(ball), "add one", (planned,))
    outside = ~cover_boxes([planned], picture.size, 0.2)
    assert result.picture.size == (4000, 3000)
    assert (np.asarray(result.picture) == np.asarray(picture)).all(-1)[outside].all()

    def steepest(one):
        middle = np.asarray(result.picture.crop(to_pixels(one.box, picture.size)).convert("L"), int)[300:600, 300:600]
        return np.abs(np.diff(middle)).max()

    assert steepest(result.objects[-1]) >= 0.9 * steepest(ball)


def test_the_photo_pack_edits_an_unlabelled_photograph_with_real_weights():
    try:
        editor = ql_edit.Editor("photo")
    except Refused as refusal:
        pytest.skip(str(refusal))
    removed, added = editor.edit(street().path, ["remove the second person from the left", "add one person"])
    assert (removed.success, added.success) == (True, True)
    assert added.labels.count("person") == removed.labels.count("person") + 2
    assert isinstance(added.image, Image.Image) and added.masks[-1].any()


@pytest.mark.parametrize(("label", "mirrored"), [("dog", True), ("bottle", False), ("cereal box", False)])
def test_a_copy_is_not_mirrored_where_that_could_reverse_writing(label, mirrored):
    picture, one = with_ball(pavement(), (60, 100, 160, 200), label)
    picture.paste((220, 30, 30), (75, 135, 100, 165))
    planned = Instance(label, tuple(np.divide((300, 100, 400, 200), picture.size * 2)))
    red, _, blue = edit(picture, labelled(one), "add one", (planned,)).picture.getpixel((372 if mirrored else 328, 150))
    assert red > blue
