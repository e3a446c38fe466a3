from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw

from qlcore.adapter.maps import attention_maps
from qlcore.datasets.scenes import draw_scene
from qlcore.detectors import detect
from qlcore.errors import ItemError
from qlcore.language.instructions import parse_instruction
from qlcore.layout import Instance, Layout, cover, cover_boxes
from qlcore.methods import METHODS
from qlcore.methods.anchored import scheduling
from qlcore.methods.request import EditRequest
from qlcore.metrics import ScoreRequest, score_edits
from qlcore.planner import plan_target
from qlcore.retouch.pixels import erode
from tests.support.adapters import changed, difference, in_order, train, training_sample

SCENE = {"seed": 5, "count": 4, "label": "dog", "place": "in a meadow"}


@pytest.fixture(scope="module")
def source(models):
    picture = draw_scene(**SCENE).picture
    [found] = detect(models, "detector", [picture], [()], 0.5)
    return picture, tuple(found)


@pytest.fixture(scope="module")
def untuned(models, settings):
    return train(models, settings, [training_sample(**SCENE)], steps=0)[0].adapter


def request(picture, objects, words, adapter=None):
    target = plan_target(Layout(caption="", objects=tuple(objects)), parse_instruction(words), 0)
    return EditRequest(picture=picture, target=target, seed=0, adapter=adapter)


def edit(models, settings, requests, **anchored):
    return in_order(METHODS["anchored"].edit(models, changed(settings, {"anchored": anchored}), requests))


def judged(models, settings, requests, results):
    pairs = zip(requests, results, strict=True)
    return score_edits(
        models, settings, [ScoreRequest(one.picture, result.picture, one.target) for one, result in pairs]
    )


def assert_untouched_outside(one, result):
    # Room for a shadow, and the rim over which a drawing fades.
    outside = ~cover_boxes(one.target.drawn + one.target.erased, one.picture.size, 0.2 + 0.15)
    assert result.picture.size == one.picture.size
    assert (np.asarray(result.picture) == np.asarray(one.picture))[outside].all()


def test_every_kind_succeeds_in_one_batch_and_holds_what_must_stay(models, settings, source, untuned):
    words = ["turn them into apples", "turn two of them into birds", "add two", "remove one", "add one apple"]
    requests = [request(*source, one, untuned if "turn" in one else None) for one in words]
    requests.append(request(*source, "put them on a beach", untuned))
    results = edit(models, settings, requests)
    assert [scores.success for scores in judged(models, settings, requests, results)] == [True] * len(requests)
    assert all(result.check_passed for result in results)
    for one, result in zip(requests[:-1], results, strict=False):
        assert_untouched_outside(one, result)
    inside = erode(cover(draw_scene(**SCENE).objects, (128, 128)), 3)
    assert (np.asarray(results[-1].picture) == np.asarray(source[0]))[inside].mean() > 0.99
    [alone] = edit(models, settings, requests[2:3])
    assert difference(alone.picture, results[2].picture) <= 8


def test_small_objects_in_a_large_wide_picture_are_edited_in_crops_beside_fine_print(models, settings, source):
    picture, objects = source
    wide = Image.new("RGB", (1100, 500), picture.getpixel((64, 120)))
    wide.paste(picture, (900, 300))
    ImageDraw.Draw(wide).text((905, 440), "fine print, to be kept", "black")
    moved = [replace(one, box=tuple((np.multiply(one.box, 128) + (900, 300) * 2) / (wide.size * 2))) for one in objects]
    requests = [request(wide, moved, "remove one"), request(wide, moved, "turn one of them into an apple")]
    results = edit(models, settings, requests)
    for one, result, expected in zip(requests, results, (["dog"] * 3, ["apple"] + ["dog"] * 3), strict=True):
        assert_untouched_outside(one, result)
        [found] = detect(models, "detector", [result.picture.crop((900, 300, 1028, 428))], [()], 0.5)
        assert sorted(instance.label for instance in found) == expected


def test_objects_without_masks_and_cut_by_the_frame(models, settings, untuned):
    picture = draw_scene(**SCENE).picture.resize((150, 97))
    objects = [
        Instance("dog", (0, 0.5, 0.3, 1)),
        Instance("dog", (0.2, 0.4, 0.5, 0.9)),
        Instance("dog", (0.999, 0, 1, 0.01)),
    ]
    words = ["remove three", "turn them into cats", "put them at night", "in the style of a mosaic"]
    requests = [request(picture, objects, one, untuned) for one in words]
    # The mini pack has no word for a style, and spelt out it is too long.
    requests[3] = replace(requests[3], target=replace(requests[3].target, prompt="three dogs at night"))
    results = edit(models, settings, requests, steps=2, rounds=1)
    assert [result.picture.size for result in results] == [(150, 97)] * 4
    assert all(difference(result.picture, picture) > 20 for result in results)


def test_a_false_alarm_cannot_make_a_result_worse_and_the_judge_is_never_asked(models, settings, source, monkeypatch):
    asked = request(*source, "add one")
    [first] = edit(models, settings, [asked], steps=6, rounds=0)
    roles = []

    def ever_less_sure(models, role, pictures, labels, confidence):
        roles.append(role)
        found = detect(models, role, pictures, labels, confidence)
        return [[replace(one, score=0.7 - 0.05 * len(roles)) for one in each] for each in found]

    monkeypatch.setattr(scheduling, "detect", ever_less_sure)
    [repaired] = edit(models, settings, [asked], steps=6, rounds=2)
    assert (repaired.attempts, repaired.check_passed, set(roles)) == (3, False, {"detector"})
    assert repaired.unet_passes == first.unet_passes + repaired.repair_passes > first.unet_passes
    assert difference(repaired.picture, first.picture) == 0


def test_repair_mends_what_the_first_attempt_gets_wrong(models, settings, source, untuned):
    requests = [request(*source, "turn them into cats", untuned)]
    # So short a first drawing leaves the boxes empty.
    first, repaired = (edit(models, settings, requests, class_strength=0.1, rounds=rounds) for rounds in (0, 3))
    assert [judged(models, settings, requests, result)[0].success for result in (first, repaired)] == [False, True]
    assert (first[0].check_passed, repaired[0].check_passed) == (False, True)


def test_a_class_that_the_detector_lacks_fails_alone(models, settings, source):
    lion, fine = edit(models, settings, [request(*source, "add one lion"), request(*source, "remove one")], steps=2)
    assert isinstance(lion, ItemError)
    assert "lion" in str(lion)
    assert fine.check_passed


def test_attention_maps_cover_the_picture(models, settings, source, untuned):
    maps = attention_maps(models, settings, source[0].resize((300, 200)), untuned)
    assert {name: heat.size for name, heat in maps.items()} == {"site": (160, 112), "mid": (160, 112)}
    assert difference(maps["site"], maps["mid"]) > 50
