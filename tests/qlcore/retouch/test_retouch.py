import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from qlcore.boxes import ious
from qlcore.colours import colour_share
from qlcore.erasers import patch_match
from qlcore.layout import Instance, cover
from qlcore.retouch.crops import Crop
from qlcore.retouch.cutouts import STRETCH, Cutout, fitted_size
from qlcore.retouch.erasing import erase
from qlcore.retouch.harmony import Light, relit
from qlcore.retouch.layers import Layer, compose
from qlcore.retouch.matting import matte
from qlcore.retouch.pixels import blur, mix, to_array, to_bytes, to_picture
from qlcore.retouch.recolouring import recoloured
from tests.support.geometry import boxes
from tests.support.photographs import pavement, table, with_ball

Y, X = np.indices((128, 128))
RADIUS = np.hypot(Y - 64, X - 64)
DISC = RADIUS < 20
NOWHERE = np.zeros((128, 128), bool)
RED, BLUE, GREEN = np.float32([220, 30, 30]), np.float32([40, 90, 230]), np.float32([30, 160, 60])


def flat(colour):
    return np.tile(colour, (128, 128, 1))


def filled(pixels, hole, avoid=NOWHERE):
    return patch_match.erase(to_bytes(pixels), hole, avoid).astype(np.float32)


@pytest.mark.parametrize("slope", [0, 0.4, -1])
def test_a_line_behind_the_hole_goes_on(slope):
    truth = mix(flat(BLUE), flat(GREEN), slope * (X - 64) < Y - 60)
    result = filled(mix(truth, flat(RED), DISC), DISC)
    assert (np.abs(result - truth).max(-1) > 30)[DISC].mean() < 0.08
    assert (result == truth)[~DISC].all()


@pytest.mark.parametrize("side", [128, 1280])
def test_rough_ground_is_filled_with_like_texture_at_any_size(side):
    noise = np.random.default_rng(0).standard_normal((side, side, 1), np.float32)
    hole = np.kron(DISC, np.ones((side // 128,) * 2)) > 0
    truth = GREEN + 12 * noise
    result = filled(np.where(hole[..., None], RED, truth), hole, np.zeros_like(hole))
    assert result[hole, 1].std() == pytest.approx(12, rel=0.3)


def test_a_hole_that_is_the_whole_picture_is_filled_and_a_neighbour_is_not_copied():
    assert filled(flat(RED), ~NOWHERE).shape == (128, 128, 3)
    neighbour = (np.hypot(Y - 64, X - 100) < 18) & ~DISC
    result = filled(mix(flat(GREEN), flat(RED), DISC | neighbour), DISC, neighbour)
    assert np.abs(result - GREEN)[DISC].max() < 10


def test_erasing_leaves_a_touching_neighbour_and_all_far_pixels_as_they_are():
    picture, gone = with_ball(pavement(), (200, 100, 290, 190))
    picture, stays = with_ball(picture, (280, 110, 370, 200), colour=(200, 40, 40), shadow=False, annotation=1)
    result = np.asarray(erase(patch_match.erase, picture, [gone], [stays]).picture)
    same = (result == np.asarray(picture)).all(-1)
    assert same[cover([stays], picture.size) & ~cover([gone], picture.size)].all()
    assert same[:, :150].all() and same[:70].all()
    assert colour_share(Image.fromarray(result), gone, "blue") < 0.03


def test_a_soft_edge_carries_no_halo_to_a_new_ground():
    alpha = np.clip((21 - RADIUS) / 2, 0, 1).astype(np.float32)
    colour, found = matte(mix(flat(BLUE), flat(RED), alpha), DISC)
    moved = mix(flat(GREEN), colour, found)
    assert moved[..., 2].max() < GREEN[2] + 12
    assert np.abs(found - alpha).mean() < 0.005


@settings(derandomize=True, max_examples=60, deadline=None)
@given(boxes, st.tuples(st.integers(1, 300), st.integers(1, 300)))
def test_a_cutout_fits_any_box_of_any_frame_and_stays_inside(box, frame):
    cutout = Cutout(Image.new("RGBA", (30, 20), "red"), (0, 0)).fitted(box, frame)
    left, top, right, bottom = cutout.crop(frame).box_px
    assert 0 <= left < right <= frame[0] and 0 <= top < bottom <= frame[1]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.floats(0.5, 2), st.floats(0.3, 3))
def test_fitting_hardly_stretches_and_fills_a_box_of_a_like_shape(unlike, aspect):
    box = (300 * aspect * unlike, 300)
    width, height = fitted_size((100 * aspect, 100), box)
    assert 1 / STRETCH - 0.02 < width / height / aspect < STRETCH + 0.02
    assert ious([(0, 0, width, height)], [(0, 0, *box)])[0, 0] > 0.57


@settings(derandomize=True, max_examples=60, deadline=None)
@given(boxes, boxes)
def test_a_crop_shows_the_same_mask_as_the_whole_frame(window, box):
    frame, one = (97, 61), Instance("", box, mask=np.tri(9, dtype=bool))
    crop = Crop.around([window], frame)
    left, top, right, bottom = crop.box_px
    assert (crop.mask([one]) != cover([one], frame)[top:bottom, left:right]).sum() <= 2 * max(frame)


def test_a_copy_takes_on_a_dark_or_a_grey_scene():
    picture, ball = with_ball(table(), (30, 250, 100, 320))
    cutout, own = Cutout.lift(picture, [ball]), Light.at(picture, ball.box)

    def mean_in(scene):
        return to_array(relit(cutout, own, Light.at(scene, ball.box), 1, np.random.default_rng(0)).image)[
            20:50, 20:50, :3
        ].mean((0, 1))

    same = mean_in(picture)
    np.testing.assert_allclose(same, to_array(cutout.image)[20:50, 20:50, :3].mean((0, 1)), atol=1)
    assert mean_in(to_picture(0.3 * to_array(picture))).sum() < 0.65 * same.sum()
    assert np.ptp(mean_in(picture.convert("L").convert("RGB"))) < 2


@pytest.mark.parametrize("colour", ["red", "green", "yellow", "white", "black", "brown", "pink", "orange", "purple"])
def test_a_recoloured_object_has_the_colour_and_keeps_its_shading(colour):
    picture, ball = with_ball(pavement(), (200, 100, 300, 200))
    result = compose(picture, [Layer((recoloured(picture, ball, colour, 0.72),), ball, 0)])
    assert colour_share(result, ball, colour) > 0.8
    before, after = (blur(to_array(one.convert("L")), 0.5)[130:170, 220:280].ravel() for one in (picture, result))
    assert np.corrcoef(before, after)[0, 1] > 0.9
