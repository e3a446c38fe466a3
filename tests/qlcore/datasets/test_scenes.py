import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from qlcore.datasets.scenes import CLASSES, PLACES, draw_scene
from qlcore.detectors import detect
from qlcore.language.captions import parse_caption
from qlcore.layout import cover
from qlcore.metrics.accuracy import object_accuracy


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(0, 2**40), st.integers(1, 10), st.sampled_from(CLASSES), st.sampled_from(PLACES))
def test_a_scene_is_what_was_asked_for(seed, count, label, place):
    scene = draw_scene(seed, count=count, label=label, place=place)
    assert (parse_caption(scene.caption).groups, scene.place) == (((label, count),), place)
    assert all(0 < x0 < x1 < 1 and 0 < y0 < y1 < 1 for x0, y0, x1, y1 in (item.box for item in scene.objects))
    assert scene.picture == draw_scene(seed, count=count, label=label, place=place).picture


def test_masks_cover_the_sprites():
    scene = draw_scene(3, count=4, label="sheep", place="at night")
    bright_HW = np.asarray(scene.picture.convert("L")) > 120
    bright_HW[:24] = False  # The moon.
    covered_HW = cover(scene.objects, scene.picture.size)
    assert covered_HW[bright_HW].mean() > 0.98
    assert bright_HW[covered_HW].mean() > 0.7


def test_the_packs_judge_recognises_the_scenes(models):
    """The weights were trained on this distribution, so a change to it must show here."""
    scenes = [draw_scene(seed, mixed=seed % 3 == 0) for seed in range(40)]
    found = detect(models, "judge", [scene.picture for scene in scenes], [()] * len(scenes), 0.5)
    assert sum(object_accuracy(seen, scene.objects) for seen, scene in zip(found, scenes, strict=True)) >= 39
