import numpy as np
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st
from PIL import Image

from qlcore.layout import Instance, cover
from qlcore.methods.anchored.views import WHOLE, View, windows
from qlcore.retouch.pixels import dilate, mix, to_picture
from qlcore.settings.editing import CanvasSettings
from tests.support.geometry import boxes, sizes


@examples(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(boxes.map(lambda box: (box[0], box[1], box[0] + (box[2] - box[0]) / 5, box[3])), max_size=8), sizes)
def test_every_box_lies_in_exactly_one_window(wanted, size):
    found = windows(wanted, size, 0.12)
    assert sorted(index for _, group in found for index in group) == list(range(len(wanted)))
    for window, group in found:
        assert -1e-9 <= min(window) < max(window) <= 1 + 1e-9
        assert all((np.subtract(wanted[index], window) * (1, 1, -1, -1) >= -1e-9).all() for index in group)


@examples(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(boxes, max_size=2), st.tuples(st.integers(1, 400), st.integers(1, 400)))
def test_merging_a_change_equals_resizing_the_whole_view(changes, size):
    # Middle tones, since overshoot is clipped between two passes whose order Pillow chooses.
    source = Image.fromarray(np.random.default_rng(0).integers(60, 100, size=(*size[::-1], 3), dtype=np.uint8))
    view = View(source, WHOLE, CanvasSettings(size=96))
    changed = cover([Instance("dog", box) for box in changes], view.size)
    edited = mix(view.pixels_HWC, view.pixels_HWC + 90, changed)
    reach = Image.fromarray(dilate(changed, size != view.size)).convert("L").resize(size, Image.Resampling.BILINEAR)
    expected = Image.composite(to_picture(edited).resize(size, Image.Resampling.LANCZOS), source, reach)
    # Each pass rounds.
    assert np.abs(np.asarray(view.merged(edited), int) - expected).max() <= 2


@examples(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(st.floats(0, 0.99), st.floats(0, 0.99)), max_size=4), st.tuples(*[st.integers(1, 200)] * 2))
def test_an_object_smaller_than_a_pixel_shows_in_its_view(corners, size):
    specks = [Instance("dog", (x, y, x + 0.001, y + 0.001)) for x, y in corners]
    for window, group in windows([one.box for one in specks], size, 0.12):
        view = View(Image.new("RGB", size), window, CanvasSettings(size=64))
        assert len(view.inward(specks[index] for index in group)) == len(group)
