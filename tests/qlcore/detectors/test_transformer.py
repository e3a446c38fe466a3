import json

import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from safetensors.torch import load_file, save_file

from qlcore.datasets.scenes import draw_scene
from qlcore.detectors import Subject, detect, find_layouts, loaders
from qlcore.errors import Refused
from qlcore.language.captions import parse_caption
from qlcore.layout import Instance
from qlcore.metrics.accuracy import object_accuracy
from tests.support.packs import on_cpu, published, write_pack
from tests.support.tiny_detectors import FAMILIES, save_detector

PICTURES = [draw_scene(seed).picture.resize(size) for seed, size in enumerate([(640, 480), (200, 400), (640, 480)])]
ASKED = ["lion", "teddy bear"]


def tiny(family, tmp_path):
    folder = tmp_path / "model"
    return on_cpu(write_pack(tmp_path, judge=save_detector(family, folder))).get(loaders("judge")[0]), folder


@pytest.mark.parametrize("family", FAMILIES)
def test_a_pictures_objects_do_not_depend_on_its_batch_mates(family, tmp_path):
    detector, _ = tiny(family, tmp_path)
    for picture, together in zip(PICTURES, detector(PICTURES, ASKED, 1e-6), strict=True):
        [alone] = detector([picture], ASKED, 1e-6)
        assert alone
        assert {one.label for one in alone} <= (detector.classes or set(ASKED))
        rows = [sorted((one.score, *one.box) for one in found) for found in (alone, together)]
        np.testing.assert_allclose(*np.sort(rows, axis=1), atol=1e-3)
    assert detector.classes in (None, {"dog", "teddy bear"})


@pytest.mark.parametrize("family", ["owlv2", "grounding-dino"])
def test_open_vocabulary_boxes_are_among_those_of_the_librarys_own_processor(family, tmp_path):
    detector, folder = tiny(family, tmp_path)
    picture, model = PICTURES[0], detector.network.model
    processor = transformers.AutoProcessor.from_pretrained(folder)
    texts = [f"a photo of a {label}" for label in ASKED] if family == "owlv2" else ASKED
    inputs = processor(images=picture, text=[texts], padding=True, return_tensors="pt")
    with torch.no_grad():
        output = model(**inputs)
    [theirs] = processor.post_process_grounded_object_detection(output, threshold=0, target_sizes=[picture.size[::-1]])
    boxes = (theirs["boxes"].numpy() / np.tile(picture.size, 2)).clip(0, 1)
    [ours] = detector([picture], ASKED, 1e-6)
    assert len(ours) > 3
    for one in ours:
        match = np.abs(boxes - one.box).max(1).argmin()
        np.testing.assert_allclose(one.box, boxes[match], atol=1e-4)
        # After [CLS], Grounding DINO's tokens are: lion . teddy bear .
        columns = {"lion": [0], "teddy bear": [1]} if family == "owlv2" else {"lion": [1], "teddy bear": [3, 4]}
        scores = {label: float(output.logits[0, match, at].max().sigmoid()) for label, at in columns.items()}
        assert one.score == pytest.approx(scores[one.label], abs=1e-4) == pytest.approx(max(scores.values()), abs=1e-4)


def test_only_pictures_with_an_unknown_class_go_to_the_open_vocabulary_detector(tmp_path, models):
    stand_in = save_detector("owlv2", tmp_path / "owl") | {"threshold": 0.01}
    scene = draw_scene(1, count=3, label="cat")
    both = on_cpu(write_pack(tmp_path, open_detector=stand_in))
    plain, routed = detect(both, "detector", [scene.picture] * 2, [{"cat"}, {"cat", "lion"}], 0.5)
    assert object_accuracy(plain, scene.objects)
    [answer] = both.get(loaders("detector")[1])([scene.picture], ["cat", "lion"], 0.01)
    assert answer
    assert {(one.label, one.box) for one in routed} == {(one.label, one.box) for one in answer}
    assert min(one.score for one in routed) >= 0.5 > min(one.score for one in answer)


def test_folded_norms_give_the_librarys_own_boxes_and_scores(tmp_path):
    entry = save_detector("detr", tmp_path / "model")
    tensors, noise = load_file(path := tmp_path / "model/model.safetensors"), torch.Generator().manual_seed(0)
    norms = [name for name in tensors if "normalization" in name and tensors[name].is_floating_point()]
    save_file(tensors | {name: torch.rand(tensors[name].shape, generator=noise) + 0.5 for name in norms}, path)
    ours = on_cpu(write_pack(tmp_path, judge=entry)).get(loaders("judge")[0]).network.model
    theirs = transformers.DetrForObjectDetection.from_pretrained(path.parent)
    assert norms
    assert not any("BatchNorm" in type(module).__name__ for module in ours.modules())
    pixels = torch.randn(1, 3, 96, 128, generator=noise)
    with torch.no_grad():
        for name in ("encoder_last_hidden_state", "logits", "pred_boxes"):
            torch.testing.assert_close(ours(pixels)[name], theirs(pixels)[name], atol=1e-4, rtol=1e-4)


def test_a_missing_tensor_is_refused(tmp_path):
    entry = save_detector("detr", tmp_path / "model")
    tensors = load_file(path := tmp_path / "model/model.safetensors")
    del tensors["class_labels_classifier.weight"]
    save_file(tensors, path, {"format": "pt"})
    with pytest.raises(Refused, match="class_labels_classifier"):
        detect(on_cpu(write_pack(tmp_path, judge=entry)), "judge", PICTURES[:1], [()], 0.5)


def test_a_model_of_another_kind_is_refused(tmp_path):
    entry = save_detector("owlv2", tmp_path / "model") | {"kind": "transformers"}
    with pytest.raises(Refused, match="owlv2"):
        detect(on_cpu(write_pack(tmp_path, judge=entry)), "judge", PICTURES[:1], [()], 0.5)


def test_detr_gives_cocos_layout_on_real_photographs(shared, tmp_path, settings):
    coco = json.loads((shared / "photos/annotations.json").read_bytes())
    models = on_cpu(write_pack(tmp_path, detector=published("judge")))
    subjects = [
        Subject(Image.open(shared / "photos" / image["file_name"]).convert("RGB"), parse_caption(image["caption"]))
        for image in coco["images"]
    ]
    right = 0
    for image, subject, layout in zip(coco["images"], subjects, find_layouts(models, settings, subjects), strict=True):
        counted = (image["id"], image["target_category_id"])
        boxes = [note["bbox"] for note in coco["annotations"] if (note["image_id"], note["category_id"]) == counted]
        corners = [np.divide((x, y, x + w, y + h), subject.picture.size * 2) for x, y, w, h in boxes]
        [(label, _)] = subject.caption.groups
        right += object_accuracy(layout.objects, [Instance(label, tuple(box)) for box in corners])
    print(f"{right} of {len(subjects)} layouts are COCO's")
    assert len(subjects) == 19
    assert right >= 16
