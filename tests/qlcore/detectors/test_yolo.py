import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps

from qlcore.datasets.scenes import draw_scene
from qlcore.detectors import detect, detection
from qlcore.errors import ItemError, Refused
from qlcore.layout import cover
from qlcore.metrics.accuracy import object_accuracy
from qlcore.weights import locate
from tests.support.packs import on_cpu, write_pack

SCENES = [draw_scene(seed) for seed in range(4)]
SHAPES = [
    ImageOps.pad(scene.picture, size, color=(90, 140, 70))
    for scene, size in zip(SCENES, [(128, 128), (640, 480), (203, 301), (190, 128)], strict=True)
]


def found_in(models, pictures, role="detector"):
    return detect(models, role, pictures, [()] * len(pictures), 0.5)


@pytest.mark.parametrize("role", ["detector", "judge"])
def test_it_finds_the_scenes_objects_best_first(models, role):
    for scene, found in zip(SCENES, found_in(models, [scene.picture for scene in SCENES], role), strict=True):
        assert object_accuracy(found, scene.objects)
        assert [one.score for one in found] == sorted((one.score for one in found), reverse=True)
        assert all((one.mask is not None) == (role == "detector") for one in found)


def test_boxes_and_masks_equal_those_of_ultralytics_own_predictor(models, mini):
    ours = found_in(models, SHAPES)
    from ultralytics import YOLO

    threads = torch.get_num_threads()
    theirs = YOLO(locate(mini, "detector")).predict(
        SHAPES, imgsz=128, conf=0.5, rect=False, retina_masks=True, device="cpu"
    )
    torch.set_num_threads(threads)
    for picture, found, result in zip(SHAPES, ours, theirs, strict=True):
        np.testing.assert_allclose([one.box for one in found], result.boxes.xyxyn, atol=0.004)
        np.testing.assert_allclose([one.score for one in found], result.boxes.conf, atol=1e-4)
        mine, reference = cover(found, picture.size), result.masks.data.numpy().any(0)
        assert (mine & reference).sum() / (mine | reference).sum() > 0.95


def test_a_pictures_boxes_do_not_depend_on_its_batch_mates(models):
    for picture, together in zip(SHAPES, found_in(models, SHAPES), strict=True):
        [alone] = found_in(models, [picture])
        np.testing.assert_allclose([one.box for one in alone], [one.box for one in together], atol=1e-5)


def test_a_long_list_goes_through_the_network_in_chunks(mini, monkeypatch):
    models, scenes = on_cpu(mini), [draw_scene(seed) for seed in range(8)]
    monkeypatch.setattr(detection, "CHUNK", 3)
    sizes = []
    network = models.get(detection.loaders("judge")[0]).network
    with network.register_forward_pre_hook(lambda _, inputs: sizes.append(len(inputs[0]))):
        found = found_in(models, [scene.picture for scene in scenes], "judge")
    assert sizes == [3, 3, 2]
    assert [len(row) for row in found] == [len(scene.objects) for scene in scenes]


@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (2, 3000)])
def test_a_blank_sliver_has_no_objects(models, size):
    assert found_in(models, [Image.new("RGB", size, (90, 140, 70))]) == [[]]


def test_an_unknown_class_fails_its_own_picture_by_name(models):
    pictures = [SCENES[0].picture] * 2
    failed, fine = detect(models, "judge", pictures, [{"dog", "lion"}, {"dog"}], 0.5)
    assert isinstance(failed, ItemError)
    assert "'lion'" in str(failed)
    assert "open_judge" in str(failed)
    assert len(fine) == len(SCENES[0].objects)


def test_weights_load_from_a_folder_with_an_apostrophe(tmp_path, mini):
    (tmp_path / "o'brien").mkdir()
    shutil.copy(locate(mini, "judge"), tmp_path / "o'brien/yolov5n.pt")
    pack = write_pack(tmp_path, judge={"kind": "yolo", "folder": "o'brien", "path": "yolov5n.pt", "image_size": 128})
    assert object_accuracy(found_in(on_cpu(pack), [SCENES[0].picture], "judge")[0], SCENES[0].objects)


class MakesFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.makedirs, (self.path,)


def test_pickled_code_in_a_checkpoint_is_refused_and_not_run(tmp_path):
    torch.save({"model": MakesFolder(tmp_path / "ran")}, tmp_path / "odd.pt")
    pack = write_pack(tmp_path, judge={"kind": "yolo", "folder": ".", "path": "odd.pt"})
    with pytest.raises(Refused, match=r"odd\.pt"):
        found_in(on_cpu(pack), [SCENES[0].picture], "judge")
    assert not (tmp_path / "ran").exists()


PROBE = """
import json, os, sys
import cv2, numpy, torch
from PIL import Image
from qlcore.detectors import detect
from qlcore.models import Models
from qlcore.pack import load_pack
from qlcore.settings.runtime import RuntimeSettings

def stop_network(event, _):
    if event in ("socket.connect", "socket.getaddrinfo"):
        calls.append(event)
        raise OSError("no network in this test")

def state():
    return [id(Image.open), id(torch.save), torch.get_num_threads(), cv2.getNumThreads(), str(numpy.ones(1) / 3),
            torch.get_rng_state().tolist(), os.getenv("OMP_NUM_THREADS"), os.getenv("CUBLAS_WORKSPACE_CONFIG")]

calls = []
sys.addaudithook(stop_network)
torch.set_num_threads(3)
before = state()
detect(Models(load_pack("mini"), RuntimeSettings(device="cpu")), "detector", [Image.new("RGB", (64, 64))], [()], 0.5)
from ultralytics import utils
print(json.dumps([[a == b for a, b in zip(before, state())], calls, utils.ONLINE, utils.AUTOINSTALL]))
"""


def test_detecting_leaves_the_process_as_it_was_and_stays_offline(tmp_path, pytestconfig):
    environment = {"HOME": str(tmp_path), "PYTHONPATH": str(pytestconfig.rootpath)}
    run = subprocess.run([sys.executable, "-c", PROBE], env=environment, cwd=tmp_path, capture_output=True, check=True)
    assert json.loads(run.stdout) == [[True] * 8, [], False, False]
    assert not (tmp_path / ".config/Ultralytics").exists()
