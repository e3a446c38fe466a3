import json
import shutil
import warnings
from pathlib import Path

import fsspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocotools.coco import COCO

from qlcore.errors import ItemError, Refused
from qlcore.inputs import read_manifest
from qlcore.inputs.dataset import labels_for
from qlcore.layout import cover
from tests.support import label_sets
from tests.support.label_sets import NAMES, SAVED, SIZE, seen, truth

CASES = Path(__file__).parent / "cases"
APPLES = [("apple", (54, 16, 92, 63)), ("apple", (15, 51, 52, 96)), ("apple", (66, 80, 108, 122))]
FIVE = ["sheep"] * 3 + ["cow"] * 2


def case(path):
    return read_manifest(str(CASES / path))


def pixels(entry, size=(128, 128)):
    return [(one.label, tuple(np.round(np.multiply(one.box, size * 2)))) for one in entry.boxes.instances(size)]


def coco_file(write, annotations, image=(), categories=({"id": 1, "name": "dog"},)):
    write("a.jpg")
    images = [{"id": 1, "file_name": "a.jpg", "width": 96, "height": 64} | dict(image)]
    records = [{"id": n, "image_id": 1, "category_id": 1} | one for n, one in enumerate(annotations)]
    return write("labels.json", json.dumps({"images": images, "annotations": records, "categories": categories}))


@pytest.mark.parametrize("tool", SAVED)
def test_every_tools_layout_gives_the_same_labels(tmp_path, tool):
    form, shape, save = SAVED[tool]
    save(tmp_path / "farm")
    entries = read_manifest(str(tmp_path / "farm"))
    dataset = entries[0].dataset
    assert seen(entries) == truth()
    assert (dataset.format, dataset.shape, dataset.splits) == (form, shape, ("train", "val"))
    assert {one.name for one in dataset.classes} == set(NAMES)
    assert dataset.notice is None or tool == "COCO"
    has_masks = {one.mask is not None for entry in entries for one in entry.boxes.instances(SIZE)}
    assert has_masks == {shape in ("polygon", "mask")}
    # As when a download is unpacked into a folder of its own.
    assert seen(read_manifest(str(tmp_path))) == truth()


@pytest.mark.parametrize(
    ("tool", "part"),
    [
        ("ultralytics", "images/val"),
        ("Roboflow YOLO", "valid"),
        ("CVAT YOLO", "obj_val_data"),
        ("COCO", "annotations/instances_val2017.json"),
        ("Roboflow COCO", "valid"),
        ("Roboflow VOC", "val"),
        ("metadata.csv", "val/metadata.csv"),
    ],
)
def test_one_split_named_alone_is_still_that_split(tmp_path, tool, part):
    SAVED[tool][2](tmp_path)
    assert seen(read_manifest(str(tmp_path / part))) == {("val", "c"): truth()["val", "c"]}


def test_a_data_set_in_a_bucket(tmp_path):
    label_sets.roboflow_yolo(tmp_path)
    fsspec.filesystem("memory").put(f"{tmp_path}/", f"/{tmp_path.name}", recursive=True)
    assert seen(read_manifest(f"memory://{tmp_path.name}")) == truth()


def test_labels_are_tidied_as_ultralytics_tidies_them(tmp_path):
    label_sets.yolo_lists(tmp_path)
    lines = ["\ufeff1.0\t0.5 0.5 0.25 0.25 ", "", "1 0.50 0.5 .25 2.5e-1", "0 0.95 0.1 0.5 0.4", "4 0.5 1.005 0.2 0.2"]
    (tmp_path / "labels/a.txt").write_bytes("\r\n".join(lines).encode())
    (tmp_path / "labels/c.txt").unlink()
    names, theirs = label_sets.as_ultralytics_reads(tmp_path / "farm.yaml")
    entries = read_manifest(str(tmp_path / "farm.yaml"))
    classes = entries[0].dataset.classes
    assert {one.id: one.name for one in classes} == names
    assert len(entries) == len(theirs)
    for entry in entries:
        rows, _, _ = theirs[entry.split, Path(entry.url).stem]
        corners = np.hstack([rows[:, 1:3] - rows[:, 3:] / 2, rows[:, 1:3] + rows[:, 3:] / 2]).clip(0, 1)
        ours = [[[c.label for c in classes].index(one.label), *one.box] for one in entry.boxes.instances(SIZE)]
        assert np.allclose(sorted(ours), sorted(np.hstack([rows[:, :1], corners]).tolist()), atol=1e-6)
    assert "repeated labels (1)" in entries[0].dataset.notice


@pytest.mark.parametrize("save", [label_sets.coco, label_sets.cvat_coco])
def test_masks_are_those_of_pycocotools(tmp_path, save):
    save(tmp_path)
    path = next(tmp_path.glob("annotations/instances_train*"))
    theirs = COCO(path)
    for entry, image in zip(read_manifest(str(path)), theirs.imgs, strict=True):
        for one, record in zip(entry.boxes.instances(SIZE), theirs.imgToAnns[image], strict=True):
            with warnings.catch_warnings(action="ignore"):
                assert (cover([one], SIZE) == theirs.annToMask(record)).all()


def test_pose_rows_are_boxes():
    [entry] = case("yolo-pose-rows/images/train")
    assert pixels(entry) == APPLES
    assert entry.dataset.classes[0].keypoints


@pytest.mark.parametrize(
    "path",
    [
        "cvat-yolo-labels-beside/obj_train_data",
        "cvat-yolo-labels-beside",
        "cvat-masks-iscrowd/annotations/instances_default.json",
    ],
)
def test_cvats_labels_are_found_and_are_no_crowds(path):
    [entry] = case(path)
    assert [one.label for one in entry.boxes.instances((128, 128)) if not one.crowd] == FIVE


def test_coco_boxes_in_fractions_are_refused():
    with pytest.raises(Refused, match="looks like fractions"):
        case("coco-fraction-boxes/labels.json")


def test_an_image_folders_caption_counts():
    [entry] = case("hf-imagefolder-metadata/train")
    assert (entry.caption.groups, entry.caption_guessed, entry.boxes) == ((("cow", 2),), False, None)


def test_an_empty_label_file_means_no_objects():
    assert [pixels(entry) for entry in case("background-pictures/images/train")] == [APPLES, [], []]


def test_classes_with_one_singular_stay_apart():
    [entry] = case("class-names-on-export/manifest.csv")
    assert [one.name for one in entry.dataset.classes] == [
        "sheep",
        "Dairy_Cow",
        "motorbike",
        "glass",
        "glasses",
        "Kürbis",
    ]
    assert len({one.label for one in entry.boxes.objects}) == 6


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.sets(st.sampled_from(["dog", "Dog", "dogs", "DOG ", "dog_2", "dog 2", "sofa", "couch", "_", "7"])))
def test_different_names_get_different_labels_in_any_order(names):
    labels = labels_for(sorted(names))
    assert len(set(labels.values())) == len(names)
    assert labels == labels_for(sorted(names, reverse=True))


def test_a_true_crowd_is_kept_as_one(write):
    crowd = {"bbox": [0, 0, 96, 32], "iscrowd": 1, "segmentation": {"size": [64, 96], "counts": [0, 64 * 96]}}
    [entry] = read_manifest(coco_file(write, [{"bbox": [5, 5, 9, 9]}, crowd]))
    assert [(one.annotation, one.crowd) for one in entry.boxes.instances(SIZE)] == [(0, False), (1, True)]


@pytest.mark.parametrize(
    ("record", "image"),
    [
        ({"bbox": ["10", "20", "30", "44"]}, {}),
        ({"bbox": [10, 20, 30, 400]}, {"id": 1.0}),
        ({"segmentation": [10, 20, 40, 20, 25, 64]}, {}),
        ({"bbox": [], "segmentation": [[10, 20, 40, 20, 25, 64]], "iscrowd": None}, {}),
        ({"bbox": [10, 20, 30, 44]}, {"width": 0, "height": None}),
        ({"bbox": [3, 27, 44, 30], "attributes": {"rotation": 90.0}}, {}),
    ],
)
def test_coco_as_converters_write_it(write, record, image):
    [entry] = read_manifest(coco_file(write, [record, {"bbox": [3, 3, 0, 5]}], image))
    assert pixels(entry, SIZE) == [("dog", (10, 20, 40, 64))]
    assert "labels of no size (1)" in entry.dataset.notice


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"bbox": [1, 2, 3]}, "annotation 0: bbox"),
        ({"bbox": [1, 2, 3, 4], "category_id": 9}, "category 9, which is not listed"),
        ({"bbox": [1, 2, 3, 4], "segmentation": {"size": [64, 96], "counts": [5]}}, "do not add up"),
        ({"bbox": [1, 2, 3, 4], "segmentation": {"size": [10**6, 10**6], "counts": "0"}}, "has the size"),
        ({"bbox": [1, 2, 3, 4], "segmentation": "round"}, "neither polygons nor a mask"),
    ],
)
def test_wrong_coco_annotations(write, record, cause):
    with pytest.raises(Refused, match=cause):
        read_manifest(coco_file(write, [record]))


@pytest.mark.parametrize(
    ("save", "file", "text", "cause"),
    [
        (label_sets.bare_yolo, "labels/train/a.txt", "\n9 0.5 0.5 0.1 0.1", "line 2: The class '9'"),
        (label_sets.bare_yolo, "labels/train/a.txt", "0 0.5 0.5 0.1 0.1 0.5 0.5 2", "kpt_shape"),
        (label_sets.voc, "Annotations/a.xml", "<annotation><object>", "not valid XML"),
    ],
)
def test_a_faulty_label_file_fails_its_own_picture(tmp_path, save, file, text, cause):
    save(tmp_path)
    (tmp_path / file).write_text(text)
    faulty, *rest = sorted(read_manifest(str(tmp_path)), key=lambda entry: Path(entry.url).name)
    with pytest.raises(ItemError, match=f"{file}.*{cause}"):
        faulty.boxes.instances(SIZE)
    assert file in faulty.dataset.notice
    assert seen(rest).items() <= truth().items()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("train: images/train\nnc: 3\nnames: [a, b]", "`nc` is 3"),
        ("train: other\nnames: [a]", "none of its pictures has a label file"),
        ("train: pictures\nnames: [a]", "'pictures' is not in"),
        ("train: images/train\nnames: [a]\nkpt_shape: 17", "kpt_shape"),
        ("train: images/train\nnames: [a]\nmasks_dir: masks", "semantic masks"),
    ],
)
def test_wrong_descriptions(tmp_path, write, text, cause):
    label_sets.bare_yolo(tmp_path)
    write("other/a.jpg")
    with pytest.raises(Refused, match=cause):
        read_manifest(write("data.yaml", text))


def test_a_picture_in_two_splits_is_held_out_unless_they_are_one_folder(tmp_path, write):
    label_sets.yolo_lists(tmp_path)
    write("train.txt", (tmp_path / "train.txt").read_text() + "./images/c.png\n")
    assert seen(read_manifest(str(tmp_path))) == truth()
    path = write("farm.yaml", f"train: images\nval: images\nnames: {NAMES}")
    assert {entry.split for entry in read_manifest(path)} == {"train"}


def test_data_sets_with_other_classes_are_not_read_as_one(tmp_path, write):
    for name in ("north", "south"):
        label_sets.bare_yolo(tmp_path / name)
    write("south/classes.txt", "\n".join(reversed(NAMES)))
    with pytest.raises(Refused, match="list other classes"):
        read_manifest(str(tmp_path))
    shutil.rmtree(tmp_path / "south")
    (tmp_path / "north/classes.txt").unlink()
    with pytest.raises(Refused, match="classes have no names"):
        read_manifest(str(tmp_path))


def test_folders_are_searched_to_any_depth_but_for_stores_and_exports(tmp_path, write):
    kept = ["a.jpg", "mon/IMG_1.png", "tue/deep/IMG_1.png"]
    for name in (*kept, ".cache/b.jpg", "__MACOSX/a.jpg", "s/sources/c.png", "s/ql-store.json", "out/d.png", "e.cr2"):
        write(name)
    write("a.txt", "a photo of a dog")
    write("out/edits.csv", "file,image,instruction,kind,method,seed,success,edit_key\n")
    write("mon/edits.csv", "instruction\nadd two\n")
    (tmp_path / "tue/again").symlink_to(tmp_path)
    entries = read_manifest(str(tmp_path))
    assert [(entry.image, entry.boxes) for entry in entries] == [(name, None) for name in kept]
    assert entries[0].dataset.skipped == {"stores and exports": 2, ".cr2 files": 1, ".txt files": 1, ".csv files": 1}
    assert [entry.image for entry in read_manifest(str(tmp_path / "out"))] == ["d.png"]


@pytest.mark.parametrize(
    ("tool", "file"), [("COCO", "annotations/instances_val2017.json"), ("metadata.csv", "val/metadata.csv")]
)
def test_a_split_whose_file_was_cut_short_is_not_passed_over(tmp_path, write, tool, file):
    SAVED[tool][2](tmp_path)
    write(file)
    with pytest.raises(Refused, match=file):
        read_manifest(str(tmp_path))
