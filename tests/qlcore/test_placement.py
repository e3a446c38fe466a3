import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from qlcore.boxes import ious
from qlcore.language.nouns import class_name
from qlcore.layout import Instance
from qlcore.object_sizes import USUAL
from qlcore.placement import MOST_IOU, place_objects
from tests.support.geometry import boxes


def meadow():
    """Sky over grass, with a pond on the right."""
    picture = Image.new("RGB", (600, 400), (120, 170, 235))
    picture.paste((70, 140, 60), (0, 160, 600, 400))
    picture.paste((40, 70, 120), (380, 160, 600, 400))
    return picture


def place(label, count, present, seed=0, **options):
    return np.array(place_objects(meadow(), label, count, present, np.random.default_rng(seed), **options))


SHEEP = Instance("sheep", (0.28, 0.55, 0.4, 0.7))


@pytest.mark.parametrize("seed", range(5))
def test_new_objects_stand_on_the_neighbours_surface_and_not_in_the_sky_or_the_pond(seed):
    placed = place("sheep", 3, [SHEEP], seed)
    assert len(placed) == 3
    assert (placed[:, 3] > 0.42).all() and (placed[:, [0, 2]].mean(1) < 0.63).all()


def test_an_object_is_larger_the_nearer_it_stands():
    [far], [near] = (place("sheep", 1, [SHEEP], region=region) for region in [(0, 0.45, 0.6, 0.5), (0, 0.82, 0.6, 0.9)])
    assert far[3] - far[1] < 0.15 < near[3] - near[1]


def test_a_class_that_the_picture_lacks_is_sized_by_those_it_has():
    [dog], [cow] = (place(label, 1, [SHEEP]) for label in ("dog", "cow"))
    assert dog[3] - dog[1] < 0.15 < cow[3] - cow[1]


def test_an_empty_picture_has_room_on_its_ground_and_in_its_sky():
    [sheep], [kite] = place("sheep", 1, []), place("kite", 1, [])
    assert sheep[3] > 0.6 and kite[3] < 0.45


def test_a_cup_goes_on_the_table():
    table = Instance("dining table", (0.1, 0.6, 0.5, 0.9))
    [cup] = place("cup", 1, [table])
    assert 0.1 < cup[[0, 2]].mean() < 0.5 and 0.6 < cup[3] < 0.9


def test_a_full_row_makes_room_in_depth():
    row = [Instance("sheep", (left, 0.45, left + 0.32, 0.85)) for left in (0.01, 0.34, 0.67)]
    assert len(place("sheep", 1, row)) == 1


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(boxes, max_size=5), st.integers(1, 4), st.sampled_from(["sheep", "kite", "widget"]))
def test_boxes_lie_in_the_frame_and_can_be_told_from_their_class(present, count, label):
    placed = place(label, count, [Instance(label, box) for box in present]).reshape(-1, 4)
    assert ((placed >= 0) & (placed <= 1)).all() and (placed[:, 2:] > placed[:, :2]).all()
    overlap = ious(placed.tolist(), [*placed.tolist(), *present])
    assert (overlap - np.eye(*overlap.shape) <= MOST_IOU + 1e-9).all()


def test_the_table_of_sizes_spells_classes_as_detectors_and_labels_do():
    assert [label for label in USUAL if class_name(label) != label] == []
