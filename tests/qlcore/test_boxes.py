import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocotools import mask

from qlcore.boxes import ious, to_pixels
from qlcore.canvas import canvas_size
from qlcore.settings.editing import CanvasSettings
from tests.support.geometry import boxes, sizes

seeded = settings(derandomize=True, max_examples=60, deadline=None)


@seeded
@given(st.lists(boxes, min_size=1, max_size=4), st.lists(boxes, min_size=1, max_size=4))
def test_iou_agrees_with_pycocotools(rows, columns):
    a, b = ([[x0, y0, x1 - x0, y1 - y0] for x0, y0, x1, y1 in side] for side in (rows, columns))
    np.testing.assert_allclose(ious(rows, columns), mask.iou(a, b, [0] * len(b)), atol=1e-9)


@seeded
@given(boxes, sizes)
def test_a_box_in_pixels_is_inside_the_frame_and_never_empty(box, size):
    x0, y0, x1, y1 = to_pixels(box, size)
    assert 0 <= x0 < x1 <= size[0]
    assert 0 <= y0 < y1 <= size[1]


@seeded
@given(sizes)
def test_a_canvas_keeps_the_area_and_the_orientation(size):
    width, height = canvas_size(size, CanvasSettings())
    assert width % 32 == height % 32 == 0
    assert 0.9 < width * height / 512**2 < 1.1
    assert (width - height) * (size[0] - size[1]) >= 0
