"""A data set in, the same data set out. The edits are made up, so that their labels are known."""

import csv
import hashlib
import json
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

from ql_edit.export import shapes
from ql_edit.export.folder import export
from qlcore.errors import Refused
from qlcore.images import encode_png
from qlcore.inputs import read_manifest
from qlcore.layout import Instance, cover, encode_mask
from storage.schemas import EDITS
from storage.store import Store
from tasks.common.keys import content_key
from tests.support import label_sets
from tests.support.history import ROOT, outcome, record_run
from tests.support.label_sets import NAMES, SAVED, SIZE, seen, truth

CASES = ROOT / "tests/qlcore/inputs/cases"
NEW_BOX = (64, 16, 88, 48)
NEW = Instance("sheep", (64 / 96, 16 / 64, 88 / 96, 48 / 64), mask=np.tri(32, 24, dtype=bool))


@pytest.fixture
def store(tmp_path):
    return Store.open(tmp_path / "store", create=True)


def edit_all(store, source, change=lambda objects: [*objects, NEW], run_id="1", size=SIZE, **columns):
    entries = read_manifest(str(source))
    rows, edits = [], []
    for entry in entries:
        objects = change(list(entry.boxes.instances(size)))
        key = hashlib.sha256(f"{entry.location} {run_id}".encode()).hexdigest()[:32]
        store.put(f"edits/{key}.png", encode_png(Image.new("RGB", size)))
        result = {
            "result_boxes": [one.box for one in objects],
            "result_labels": [one.label for one in objects],
            "result_annotations": [one.annotation for one in objects],
            "result_changed": [one.changed for one in objects],
            "target_labels": [one.label for one in objects],
        }
        known = {name: getattr(entry, name) for name in ("location", "split", "annotations")}
        keys = {"image_key": content_key(Path(entry.url).read_bytes()), "edit_key": key, "output": f"edits/{key}.png"}
        rows.append(outcome(entry.image, f"edit {run_id}", **result | known | keys | columns))
        edits.append(
            {"edit_key": key, "result_masks": [None if one.mask is None else encode_mask(one.mask) for one in objects]}
        )
    store.commit(EDITS, edits)
    record_run(store, run_id, rows, dataset=entries[0].dataset.model_dump_json())
    return entries


def sources_of(out):
    with (out / "edits.csv").open(newline="", encoding="utf-8") as file:
        return {Path(row["file"]).stem: Path(row["image"]).stem for row in csv.DictReader(file)}


def expected(out):
    """The originals, and each with one more sheep."""
    by_name = {name: (split, objects) for (split, name), objects in truth().items()}
    edits = {
        (by_name[name][0], file): [*by_name[name][1], ("sheep", NEW_BOX)] for file, name in sources_of(out).items()
    }
    assert len(edits) == len(truth())
    return truth() | edits


def iou(one, other):
    return (one & other).sum() / (one | other).sum()


@pytest.mark.parametrize("tool", SAVED)
def test_a_data_set_comes_back_as_it_was_with_the_edits(store, tmp_path, tool):
    form, shape, save = SAVED[tool]
    source, out = tmp_path / "farm", tmp_path / "out"
    save(source)
    before = edit_all(store, source)
    summary = export(store, out, form, with_originals=True)
    after = read_manifest(str(out))
    assert (summary.edits, summary.originals, summary.left_out) == ({"train": 3, "val": 1},) * 2 + ({},)
    assert (after[0].dataset.classes, after[0].dataset.shape) == (before[0].dataset.classes, shape)
    assert after[0].dataset.notice is None
    if shape != "oriented box":  # The corners of a turned box stick out past its object.
        assert seen(after) == expected(out)

    records = {Path(entry.url).stem: json.loads(entry.annotations) for entry in after}
    for entry in before:
        old = json.loads(entry.annotations)
        for path in [old["path"], old["file"]] if form in ("yolo", "voc") else [old["path"]]:
            assert (out / path).read_bytes() == (source / path).read_bytes()
        assert records[Path(entry.url).stem]["objects"] == old["objects"]
    for file, name in sources_of(out).items():
        assert Path(records[file]["path"]).parent == Path(records[name]["path"]).parent
        untouched = [[plain(record) for record in records[key]["objects"]] for key in (file, name)]
        assert untouched[0][:-1] == untouched[1]
    if shape in ("polygon", "mask"):
        new = next(entry for entry in after if Path(entry.url).stem in sources_of(out)).boxes.instances(SIZE)[-1]
        assert iou(cover([new], SIZE), cover([NEW], SIZE)) > 0.95
    if form == "yolo":
        names, found = label_sets.as_ultralytics_reads(out / "data.yaml")
        assert list(names.values()) == NAMES
        assert {key: (len(rows), complaint) for key, (rows, _, complaint) in found.items()} == {
            key: (len(objects), "") for key, objects in expected(out).items()
        }


def plain(record):
    """Without what differs between two pictures: COCO's ids, and the indentation of XML."""
    if isinstance(record, dict):
        return {key: value for key, value in record.items() if key not in ("id", "image_id")}
    return "".join(record.split()) if record.startswith("<") else record


@pytest.mark.parametrize(
    ("tool", "form"),
    [("COCO", "yolo"), ("CVAT COCO", "yolo"), ("Roboflow YOLO", "coco"), ("VOC", "metadata"), ("metadata.csv", "voc")],
)
def test_another_format_keeps_names_splits_and_outlines(store, tmp_path, tool, form):
    SAVED[tool][2](tmp_path / "farm")
    before = {Path(entry.url).stem: entry for entry in edit_all(store, tmp_path / "farm")}
    export(store, tmp_path / "out", form, with_originals=True)
    after = read_manifest(str(tmp_path / "out"))
    assert {one.name for one in after[0].dataset.classes} == set(NAMES)
    found, wanted = seen(after), expected(tmp_path / "out")
    assert found.keys() == wanted.keys()
    for key, objects in wanted.items():
        assert [label for label, _ in found[key]] == [label for label, _ in objects]
        assert np.allclose([box for _, box in found[key]], [box for _, box in objects], atol=1 if "CVAT" in tool else 0)
    old, new = (
        one.boxes.instances(SIZE)[0] for one in (before["a"], next(e for e in after if Path(e.url).stem == "a"))
    )
    assert iou(cover([old], SIZE), cover([new], SIZE)) > 0.9


def test_coco_ids_are_new_and_pycocotools_reads_the_shapes(store, tmp_path):
    label_sets.coco(tmp_path / "farm")

    def change(objects):
        halved = [replace(one, mask=np.ones((4, 4), bool), changed=True) for one in objects[:1]]
        return [*halved, replace(NEW, label="wolf")]

    edit_all(store, tmp_path / "farm", change)
    summary = export(store, tmp_path / "out", "coco", "split = 'train'", with_originals=True)
    assert summary.notes == ["New classes: 91 wolf."]
    train, val = (COCO(tmp_path / f"out/annotations/instances_{split}2017.json") for split in ("train", "val"))
    assert (len(train.imgs), len(train.anns), len(val.imgs)) == (6, 5 + 5, 1)
    assert train.imgs.keys().isdisjoint(val.imgs)
    assert train.anns.keys().isdisjoint(val.anns)
    assert train.cats == val.cats
    changed, wolf = train.imgToAnns[max(train.imgs) - 2]
    assert (changed["worker"], changed["category_id"], wolf["category_id"]) == ("ann", 3, 91)
    with warnings.catch_warnings(action="ignore"):
        assert (
            train.annToMask(changed).sum() == pytest.approx(changed["area"], rel=0.1) == pytest.approx(24 * 32, rel=0.1)
        )
        assert iou(train.annToMask(wolf) > 0, cover([NEW], SIZE)) > 0.95


def test_class_numbers_and_names_are_the_sources(store, tmp_path):
    edit_all(store, CASES / "class-names-on-export/manifest.csv", lambda objects: objects[1:], size=(128, 128))
    export(store, tmp_path / "out", "yolo")
    names = yaml.safe_load((tmp_path / "out/data.yaml").read_text("utf-8"))["names"]
    assert names == dict(enumerate(["sheep", "Dairy_Cow", "motorbike", "glass", "glasses", "Kürbis"]))
    lines = (CASES / "class-names-on-export/labels/train/p1.txt").read_text().splitlines()
    assert next((tmp_path / "out").glob("labels/train/*")).read_text().splitlines() == lines[1:]


def test_keypoints_are_kept_or_refused_by_name(store, tmp_path):
    source = CASES / "yolo-pose-rows"
    changes = {
        "removed": lambda objects: objects[1:],
        "added": lambda objects: [*objects, replace(NEW, label="apple")],
        "covered": lambda objects: [replace(objects[0], changed=True)],
    }
    for name, change in changes.items():
        edit_all(store, source, change, name, (128, 128))
    summary = export(store, tmp_path / "out", "yolo")
    assert [(count, "keypoints" in reason) for reason, count in summary.left_out.items()] == [(2, True)]
    lines = (source / "labels/train/p1.txt").read_text().splitlines()
    assert next((tmp_path / "out").glob("labels/train/*")).read_text().splitlines() == lines[1:]
    assert yaml.safe_load((tmp_path / "out/data.yaml").read_text())["kpt_shape"] == [2, 2]
    with pytest.raises(Refused, match="keypoints"):
        export(store, tmp_path / "other", "coco")


def test_no_pixel_of_a_validation_picture_reaches_training(store, tmp_path):
    label_sets.bare_yolo(tmp_path / "farm")
    held_out = (tmp_path / "farm/images/val/c.jpg").read_bytes()
    (tmp_path / "farm/images/train/empty.jpg").write_bytes(held_out)
    edit_all(store, tmp_path / "farm", run_id="own")
    edit_all(store, tmp_path / "farm", run_id="copied", donors=[f"{content_key(held_out)}:1"])
    for name, where in (("all", None), ("train", "split = 'train'")):
        summary = export(store, tmp_path / name, "yolo", where, with_originals=True)
        assert [(row["image"], row["instruction"]) for row in summary.rows if row["split"] == "train"] == [
            ("images/train/a.jpg", "edit own"),
            ("images/train/b.1.jpg", "edit own"),
        ]
        assert summary.left_out.total() == 4


def test_edits_of_a_source_that_was_relabelled_stay_out_of_a_whole_data_set(store, tmp_path):
    label_sets.bare_yolo(tmp_path / "farm")
    edit_all(store, tmp_path / "farm")
    (tmp_path / "farm/labels/train/a.txt").write_text("")
    export(store, tmp_path / "out", "yolo", with_originals=True)
    assert sorted(sources_of(tmp_path / "out").values()) == ["b.1", "c", "empty"]


def test_data_sets_that_number_their_classes_differently_are_not_mixed(store, tmp_path):
    for name, save in (("north", label_sets.bare_yolo), ("south", label_sets.coco)):
        save(tmp_path / name)
        edit_all(store, tmp_path / name, run_id=name)
    with pytest.raises(Refused, match="number their classes differently"):
        export(store, tmp_path / "out", "yolo")
    assert export(store, tmp_path / "out", "yolo", f"starts_with(location, '{tmp_path}/north/')").edits.total() == 4


def test_a_caption_is_made_true_of_the_edit(store, tmp_path):
    label_sets.paint(tmp_path / "set/train/a.png", [])
    row = {"file_name": "a.png", "text": "no sheep here", "objects": []}
    label_sets.put(tmp_path / "set/train/metadata.jsonl", json.dumps(row))
    edit_all(store, tmp_path / "set")
    export(store, tmp_path / "out", "metadata")
    written = json.loads((tmp_path / "out/train/metadata.jsonl").read_text())
    assert (written["text"], written["objects"]) == ("one sheep", [{"bbox": [64, 16, 24, 32], "category": "sheep"}])


blobs = st.lists(
    st.tuples(st.integers(0, 40), st.integers(0, 40), st.integers(8, 23), st.booleans()), min_size=1, max_size=4
)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(blobs)
def test_one_polygon_covers_a_mask_with_parts_and_holes(circles):
    picture = Image.new("1", (64, 64))
    for index, (x, y, side, filled) in enumerate(circles):
        ImageDraw.Draw(picture).ellipse((x, y, x + side, y + side), filled or not index)
    if (mask_HW := np.array(picture)).sum() >= 50:
        points = shapes.joined(shapes.traced(mask_HW, (0, 0, 1, 1))) * 64
        with warnings.catch_warnings(action="ignore"):
            drawn_HW = coco_mask.decode(coco_mask.frPyObjects([points.ravel().tolist()], 64, 64))[..., 0] > 0
        assert iou(drawn_HW, mask_HW) > 0.85


def test_a_source_without_splits_is_split_unless_it_is_written_whole(store, tmp_path):
    label_sets.yolo_lists(tmp_path / "farm")
    (tmp_path / "farm/farm.yaml").unlink()
    label_sets.put(tmp_path / "farm/classes.txt", "\n".join(NAMES))
    edit_all(store, tmp_path / "farm")
    assert export(store, tmp_path / "whole", "yolo", with_originals=True).edits == {None: 4}
    assert {path.name for path in (tmp_path / "whole").iterdir()} == {"images", "labels", "classes.txt", "edits.csv"}
    export(store, tmp_path / "halves", "yolo", with_originals=True, val_share=0.5)
    sides = {name: split for split, name in seen(read_manifest(str(tmp_path / "halves")))}
    assert sorted(sides.values()) == ["train"] * 4 + ["val"] * 4
    assert all(sides[file] == sides[name] for file, name in sources_of(tmp_path / "halves").items())
