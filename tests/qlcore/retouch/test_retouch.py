from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qlcore.datasets.scenes import draw_scene
from qlcore.layout import Instance, cover
from qlcore.retouch.cutouts import Cutout
from qlcore.retouch.footprints import footprint
from qlcore.retouch.healing import heal, match_colours
from qlcore.retouch.matting import matte, outlines
from qlcore.retouch.pixels import dilate, mix, to_array
from tests.support.geometry import boxes

Y, X = np.indices((128, 128))
RADIUS = np.hypot(Y - 64, X - 64)
DISC = RADIUS < 20
NOWHERE = np.zeros((128, 128), bool)
RED, BLUE, GREEN = np.float32([220, 30, 30]), np.float32([40, 90, 230]), np.float32([30, 160, 60])


def flat(colour):
    return np.tile(colour, (128, 128, 1))


@pytest.mark.parametrize("slope", [0, 0.4, -1])
def test_a_line_behind_the_hole_goes_on(slope):
    truth = mix(flat(BLUE), flat(GREEN), slope * (X - 64) < Y - 60)
    healed = heal(mix(truth, flat(RED), DISC), DISC, DISC)
    assert (np.abs(healed - truth).max(-1) > 30)[DISC].mean() < 0.08
    assert (healed == truth)[~DISC].all()


def test_rough_ground_is_filled_with_like_texture():
    truth = flat(GREEN) + 12 * np.random.default_rng(0).standard_normal((128, 128, 1), np.float32)
    assert heal(mix(truth, flat(RED), DISC), DISC, DISC)[DISC, 1].std() == pytest.approx(12, rel=0.3)


def test_a_hole_that_is_the_whole_picture_is_filled():
    assert np.isfinite(heal(flat(RED), ~NOWHERE, ~NOWHERE)).all()


def test_a_soft_edge_carries_no_halo_to_a_new_ground():
    alpha = np.clip((21 - RADIUS) / 2, 0, 1).astype(np.float32)
    colour, found = matte(mix(flat(BLUE), flat(RED), alpha), DISC)
    moved = mix(flat(GREEN), colour, found)
    assert moved[..., 2].max() < GREEN[2] + 12
    assert np.abs(found - alpha).mean() < 0.005


def test_colour_drift_is_taken_out():
    drifted = mix(flat(GREEN), flat(RED), DISC) + 15
    np.testing.assert_allclose(match_colours(drifted, flat(GREEN), ~DISC, 2), drifted - 15, atol=0.1)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("masked", "least"), [(True, 0.8), (False, 0.7)])
def test_outlines_recover_objects_from_bloated_masks_or_bare_boxes(seed, masked, least):
    scene = draw_scene(seed, count=3, label="cat", place="in a meadow")
    rough = [replace(one, mask=dilate(one.mask, len(one.mask) / 12) if masked else None) for one in scene.objects]
    found, truth = np.any(outlines(to_array(scene.picture), rough, rough), 0), cover(scene.objects, (128, 128))
    assert (found & truth).sum() / (found | truth).sum() > least


def test_a_part_that_the_mask_misses_is_erased_too():
    tail = (abs(Y - 64) < 2) & (X > 64) & (X < 104)
    instance = Instance("cat", (44 / 128, 44 / 128, 104 / 128, 84 / 128), mask=DISC[44:84, 44:104])
    assert footprint(mix(flat(GREEN), flat(RED), DISC | tail), [instance], [DISC], NOWHERE)[tail].all()


@settings(derandomize=True, max_examples=60, deadline=None)
@given(boxes.filter(lambda box: min(box[2] - box[0], box[3] - box[1]) > 0.05), st.booleans())
def test_a_cutout_fits_any_box_inside_the_frame(box, mirror):
    cutout = Cutout.lift(mix(flat(BLUE), flat(RED), DISC), DISC)
    canvas = flat(GREEN)
    (cutout.mirrored() if mirror else cutout).fitted(box, (128, 128)).paste(canvas)
    changed = np.argwhere((canvas != GREEN).any(-1))
    assert changed.mean(0)[1] / 128 == pytest.approx((box[0] + box[2]) / 2, abs=0.05)
    assert changed[:, 0].max() / 128 == pytest.approx(box[3], abs=0.08)
