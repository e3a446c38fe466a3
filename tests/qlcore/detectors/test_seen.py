import pytest

from qlcore.datasets.scenes import draw_scene
from qlcore.detectors import detect, loaders, seen
from qlcore.errors import ItemError
from qlcore.pack import BUILT_IN
from tests.support.packs import on_cpu, write_pack

PICTURES = [draw_scene(seed).picture for seed in range(3)]
DETECTOR = {"kind": "yolo", "folder": str(BUILT_IN / "mini"), "path": "layout.pt", "image_size": 128}


def found_in(models, role, pictures, confidence=0.5):
    return detect(models, role, pictures, [()] * len(pictures), confidence)


def watch(models, role):
    """A list that gains an entry for each picture that goes through the role's network."""
    rows = []
    models.get(loaders(role)[0]).network.register_forward_pre_hook(lambda _, inputs: rows.extend(inputs[0]))
    return rows


@pytest.mark.parametrize("threshold", [0.5, 0.9])
def test_a_judge_that_is_the_detector_answers_from_memory_as_it_would_have_alone(tmp_path, threshold):
    judge = DETECTOR | {"threshold": threshold}
    both = on_cpu(write_pack(tmp_path, detector=DETECTOR, judge=judge))
    assert both.get(loaders("judge")[0]) is both.get(loaders("detector")[0])
    rows = watch(both, "detector")
    found_in(both, "detector", PICTURES, 0.75)
    remembered = found_in(both, "judge", [picture.copy() for picture in PICTURES], 0.05)
    assert len(rows) == len(PICTURES)
    alone = on_cpu(write_pack(tmp_path, detector=DETECTOR | {"path": "judge.pt"}, judge=judge))
    assert remembered == found_in(alone, "judge", PICTURES, 0.05)
    assert all(remembered)


def test_a_changed_pixel_a_lower_confidence_or_another_model_is_a_new_question(mini):
    models, picture = on_cpu(mini), PICTURES[0].copy()
    rows, judged = watch(models, "detector"), watch(models, "judge")
    found_in(models, "detector", [picture, picture.copy()])[0].clear()
    assert found_in(models, "detector", [picture], 0.6)[0]
    assert len(rows) == 1
    found_in(models, "detector", [picture], 0.1)
    picture.putpixel((0, 0), (1, 2, 3))
    found_in(models, "detector", [picture])
    found_in(models, "judge", [picture])
    assert (len(rows), len(judged)) == (3, 1)


def test_the_memory_is_bounded(mini, monkeypatch):
    monkeypatch.setattr(seen, "MOST_BYTES", 1)
    models = on_cpu(mini)
    rows = watch(models, "judge")
    assert found_in(models, "judge", PICTURES) == found_in(models, "judge", PICTURES)
    assert len(rows) == 2 * len(PICTURES)


def test_a_stand_in_that_cannot_be_loaded_fails_only_the_pictures_that_need_it(tmp_path):
    models = on_cpu(write_pack(tmp_path, open_judge={"kind": "owlv2", "folder": "gone"}))
    fine, failed = detect(models, "judge", PICTURES[:2], [{"dog"}, {"lion"}], 0.5)
    assert fine
    assert isinstance(failed, ItemError)
    assert "gone" in str(failed)
