import numpy as np
import onnx
import pytest

from benchmarks.lama_stand_in import write_stand_in
from qlcore.erasers import lama
from qlcore.errors import Refused

GROUND, OBJECT, NEIGHBOUR = (40, 120, 200), (255, 0, 0), (0, 255, 0)


def scene(height, width, seed=0):
    top, left = np.random.default_rng(seed).integers((height // 2 + 1, width // 2 + 1))
    hole = np.zeros((height, width), bool)
    hole[top : top + height // 3 + 1, left : left + width // 3 + 1] = True
    return np.where(hole[..., None], OBJECT, GROUND).astype(np.uint8), hole


@pytest.mark.parametrize(("side", "scale"), [(96, 255), (64, 1)])
@pytest.mark.parametrize("shape", [(64, 64), (37, 90), (150, 333), (2, 900), (275, 75)])
def test_no_trace_of_the_object_reaches_the_fill_at_any_size_or_output_range(tmp_path, side, scale, shape):
    erase = lama.load(write_stand_in(tmp_path / "lama.onnx", side, scale), "cpu")
    picture, hole = scene(*shape, seed=shape[0])
    filled = erase(picture, hole, np.zeros_like(hole))
    assert filled.dtype == np.uint8
    assert np.abs(filled - np.array(GROUND)).max() <= 1


def test_what_lies_outside_the_hole_is_kept_to_the_bit_and_what_lay_in_it_has_no_effect(tmp_path):
    erase = lama.load(write_stand_in(tmp_path / "lama.onnx", 128), "cpu")
    picture, (_, hole) = np.random.default_rng(0).integers(256, size=(200, 300, 3), dtype=np.uint8), scene(200, 300)
    filled = erase(picture, hole, np.roll(hole, 50))
    assert (filled[~hole] == picture[~hole]).all()
    assert (erase(picture * ~hole[..., None], hole, np.roll(hole, 50)) == filled).all()
    assert (erase(picture, np.zeros_like(hole), hole) == picture).all()


def test_a_neighbour_is_not_carried_into_the_hole_unless_little_else_is_in_view(tmp_path):
    erase = lama.load(write_stand_in(tmp_path / "lama.onnx", "any"), "cpu")
    picture, hole = scene(200, 200)
    neighbour = np.zeros_like(hole)
    neighbour[:, -30:] = True
    picture[neighbour] = NEIGHBOUR
    assert np.abs(erase(picture, hole, neighbour)[hole] - np.array(GROUND)).max() <= 1
    assert (erase(picture, hole, ~hole) == erase(picture, hole, np.zeros_like(hole))).all()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"whole": "Add(known, fill)"}, "outside its mask"),
        ({"scale": 2}, "outside its mask"),
        ({"whole": "Identity(shown)"}, "leaves the hole"),
    ],
)
def test_a_network_that_fails_the_known_picture_is_refused(tmp_path, changes, message):
    with pytest.raises(Refused, match=message):
        lama.load(write_stand_in(tmp_path / "other.onnx", **changes), "cpu")


def test_a_network_of_another_signature_is_refused(tmp_path):
    graph = '<ir_version: 9, opset_import: ["" : 17]> g (float[1,4,8,8] x) => (float[1,4,8,8] y) {y = Identity(x)}'
    onnx.save(onnx.parser.parse_model(graph), tmp_path / "other.onnx")
    with pytest.raises(Refused, match=r"takes x \[1, 4, 8, 8\]"):
        lama.load(tmp_path / "other.onnx", "cpu")
