"""The quick forms of the pixel operations against plain numpy and scipy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from qlcore.layout import Instance, cover
from qlcore.retouch.pixels import blur, dilate, distance_to, magnitude, mix, spread, to_picture
from tests.support.geometry import boxes

sizes = st.tuples(st.integers(1, 70), st.integers(1, 70))
quick = settings(derandomize=True, max_examples=60, deadline=None)


def noise(size, seed=0):
    return 300 * np.random.default_rng(seed).random((*size[::-1], 3), np.float32) - 20


def mask_of(some, size):
    return cover([Instance("dog", box) for box in some], size)


@quick
@given(st.lists(boxes, max_size=3), sizes, st.floats(0, 20))
def test_dilating_near_the_mask_equals_dilating_the_frame(some, size, radius):
    mask = mask_of(some, size)
    assert (dilate(mask, radius) == (distance_to(mask) <= radius)).all()


@quick
@given(st.lists(boxes, max_size=3), sizes)
def test_arithmetic_across_channels(some, size):
    under, over, mask = noise(size), noise(size, 1), mask_of(some, size)
    for alpha in (mask, mask[:, ::-1], mask * np.float32(0.3)):
        np.testing.assert_allclose(mix(under, over, alpha), under + (over - under) * alpha[..., None], atol=1e-3)
    np.testing.assert_allclose(magnitude(under), np.linalg.norm(under, axis=-1), atol=1e-3, strict=True)
    assert (np.asarray(to_picture(under)) == under.clip(0, 255).round()).all()


@quick
@given(st.lists(boxes, min_size=1, max_size=3), sizes)
def test_spreading_one_colour_gives_that_colour(some, size):
    known, colour = mask_of(some, size), np.float32([200, 90, 10])
    assert np.abs(spread(np.where(known[..., None], colour, noise(size)), known) - colour).max() < 0.01


@pytest.mark.parametrize("size", [(160, 112), (33, 47)])
@pytest.mark.parametrize("sigma", [1.5, 6, 9.5])
def test_a_blur_is_gaussian_up_to_the_frame(size, sigma):
    pixels = noise(size)
    assert np.abs(blur(pixels, sigma) - ndimage.gaussian_filter(pixels, (sigma, sigma, 0), mode="mirror")).max() < 0.25
