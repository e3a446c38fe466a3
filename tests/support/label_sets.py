"""One small data set, saved as each of the usual tools saves it. Nothing here uses the product's writers."""

import csv
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image, ImageDraw
from pycocotools import mask as coco_mask

WIDTH, HEIGHT = SIZE = (96, 64)
NAMES = ["sheep", "Dairy_Cow", "glass", "glasses", "Kürbis"]
LABELS = ["sheep", "dairy cow", "glass", "glasses", "kürbi"]
COCO_IDS = [3, 7, 20, 21, 90]


@dataclass(frozen=True)
class Thing:
    """A triangle that fills half of its box."""

    kind: int
    box: tuple[int, int, int, int]

    @property
    def points(self):
        x0, y0, x1, y1 = self.box
        return [x0, y1, x1, y1, (x0 + x1) / 2, y0]

    @property
    def xywh(self):
        x0, y0, x1, y1 = self.box
        return [x0, y0, x1 - x0, y1 - y0]


PICTURES = {
    ("train", "a"): [Thing(0, (4, 8, 28, 40)), Thing(1, (34, 10, 58, 34)), Thing(3, (4, 44, 20, 60))],
    ("train", "b.1"): [Thing(2, (10, 10, 40, 30)), Thing(4, (40, 30, 60, 60))],
    ("train", "empty"): [],
    ("val", "c"): [Thing(0, (20, 20, 50, 50))],
}


def truth():
    return {key: [(LABELS[thing.kind], thing.box) for thing in things] for key, things in PICTURES.items()}


def seen(entries):
    """What a reader found, in the form of `truth`."""
    return {
        (entry.split, Path(entry.url).stem): [
            (one.label, tuple(round(at * side) for at, side in zip(one.box, SIZE * 2, strict=True)))
            for one in entry.boxes.instances(SIZE)
        ]
        for entry in entries
    }


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content, "utf-8")


def paint(path, things):
    picture = Image.new("RGB", SIZE, (200, 200, len(things)))
    for thing in things:
        ImageDraw.Draw(picture).polygon(thing.points, (40 * thing.kind, 0, 0))
    path.parent.mkdir(parents=True, exist_ok=True)
    picture.save(path)


def yolo_line(thing, shape):
    x, y, width, height = thing.xywh
    values = {
        "box": [x + width / 2, y + height / 2, width, height],
        "polygon": thing.points,
        "oriented box": [x + width / 2, y, x + width, y + height / 2, x + width / 2, y + height, x, y + height / 2],
    }[shape]
    return " ".join([str(thing.kind), *(f"{at / SIZE[axis % 2]:.9g}" for axis, at in enumerate(values))])


def _yolo(root, picture, label, shape="box", **files):
    for (split, name), things in PICTURES.items():
        places = {"split": split, "valid": split.replace("val", "valid"), "name": name}
        paint(root / picture.format(**places), things)
        put(root / label.format(**places), "".join(yolo_line(thing, shape) + "\n" for thing in things))
    for name, content in files.items():
        put(root / name.replace("_", "."), content)


def _listed(pattern, split):
    return "".join(pattern.format(split=split, name=name) + "\n" for side, name in PICTURES if side == split)


def ultralytics(root, shape="box"):
    text = f"path: /home/ann/farm\ntrain: images/train\nval: images/val\ntest:\nnames: {dict(enumerate(NAMES))}\n"
    _yolo(root, "images/{split}/may/{name}.jpg", "labels/{split}/may/{name}.txt", shape, data_yaml=text)


def roboflow_yolo(root):
    text = f"train: ../train/images\nval: ../valid/images\ntest: ../test/images\nnc: 5\nnames: {NAMES}\n"
    _yolo(root, "{valid}/images/{name}.jpg", "{valid}/labels/{name}.txt", "polygon", data_yaml=text)


def yolo_lists(root):
    lists = {f"{split}_txt": _listed("./images/{name}.png", split) for split in ("train", "val")}
    text = f"train: train.txt\nval: [val.txt]\nnames: {NAMES}\n"
    _yolo(root, "images/{name}.png", "labels/{name}.txt", farm_yaml=text, **lists)


def cvat_yolo(root):
    lists = {f"{split}_txt": _listed("data/obj_{split}_data/{name}.PNG", split) for split in ("train", "val")}
    text = "classes = 5\ntrain = data/train.txt\nvalid = data/val.txt\nnames = data/obj.names\n"
    places = "obj_{split}_data/{name}.PNG", "obj_{split}_data/{name}.txt"
    _yolo(root, *places, obj_data=text, obj_names="\n".join(NAMES), **lists)


def bare_yolo(root):
    _yolo(root, "images/{split}/{name}.jpg", "labels/{split}/{name}.txt", classes_txt="\r\n".join(NAMES))


def _coco(root, file, picture, written="{name}.jpg", shape="polygon", first=()):
    for side in ("train", "val"):
        images, annotations = [], []
        for number, ((split, name), things) in enumerate(PICTURES.items(), 10):
            places = {"split": side, "valid": side.replace("val", "valid"), "name": name}
            if split != side:
                continue
            paint(root / picture.format(**places), things)
            images.append({"id": number, "file_name": written.format(**places), "width": WIDTH, "height": HEIGHT})
            for place, thing in enumerate(things):
                ids = {"id": 10 * number + place, "image_id": number, "category_id": COCO_IDS[thing.kind]}
                annotations.append(ids | {"bbox": thing.xywh, "area": 1.5, "worker": "ann"} | _shape(thing, shape))
        categories = [
            {"id": id, "name": name, "supercategory": "farm"} for id, name in zip(COCO_IDS, NAMES, strict=True)
        ]
        document = {"info": {"year": 2026}, "images": images, "annotations": annotations}
        put(root / file.format(**places), json.dumps(document | {"categories": [*first, *categories]}, indent=1))


def _shape(thing, shape):
    if shape != "mask":
        return {"iscrowd": 0, "segmentation": [thing.points] if shape == "polygon" else []}
    code = coco_mask.frPyObjects([thing.points], HEIGHT, WIDTH)[0]
    runs = {"size": [HEIGHT, WIDTH], "counts": code["counts"].decode()}
    return {"iscrowd": 1, "segmentation": runs, "attributes": {"occluded": False}}


def coco(root):
    _coco(root, "annotations/instances_{split}2017.json", "{split}2017/{name}.jpg")
    put(root / "annotations/captions_train2017.json", '{"images": [], "annotations": [], "categories": []}')


def roboflow_coco(root):
    project = {"id": 0, "name": "sheep", "supercategory": "none"}
    _coco(root, "{valid}/_annotations.coco.json", "{valid}/{name}.jpg", shape="box", first=[project])


def cvat_coco(root):
    _coco(root, "annotations/instances_{split}.json", "images/{split}/{name}.jpg", shape="mask")


def label_studio_coco(root):
    _coco(root, "{split}/result.json", "{split}/images/{name}.jpg", "/data/upload/3/{name}.jpg")


def _voc(root, picture, label):
    for (split, name), things in PICTURES.items():
        paint(root / picture.format(split=split, name=name), things)
        objects = "".join(
            f"<object><name>{NAMES[thing.kind]}</name><difficult>1</difficult><bndbox><xmin>{x0 + 1}</xmin>"
            f"<ymin>{y0 + 1}</ymin><xmax>{x1}</xmax><ymax>{y1}</ymax></bndbox></object>"
            for thing in things
            for x0, y0, x1, y1 in [thing.box]
        )
        size = f"<size><width>{WIDTH}</width><height>{HEIGHT}</height></size>"
        text = f"<annotation><filename>renamed since.jpg</filename>{size}{objects}</annotation>"
        put(root / label.format(split=split, name=name), text)


def voc(root):
    _voc(root, "JPEGImages/{name}.jpg", "Annotations/{name}.xml")
    lists = {split: _listed("{name}", split) for split in ("train", "val")}
    for name, text in (lists | {"trainval": "".join(lists.values()), "sheep_val": "a  1\nc -1\n"}).items():
        put(root / f"ImageSets/Main/{name}.txt", text)


def roboflow_voc(root):
    _voc(root, "{split}/{name}.jpg", "{split}/{name}.xml")


def metadata(root, suffix):
    for side in ("train", "val"):
        rows = []
        for (split, name), things in PICTURES.items():
            if split == side:
                paint(root / split / f"{name}.png", things)
                objects = {"bbox": [thing.xywh for thing in things], "category": [thing.kind for thing in things]}
                rows.append({"file_name": f"{name}.png", "farm": "Hill, east", "objects": objects})
        path = root / side / f"metadata.{suffix}"
        if suffix == "parquet":
            pq.write_table(pa.Table.from_pylist(rows), path)
        elif suffix == "csv":
            with path.open("w", newline="") as file:
                csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
        else:
            put(path, "\n".join(map(json.dumps, rows)))
    feature = {"name": "category", "dtype": {"class_label": {"names": dict(enumerate(NAMES))}}}
    card = {"dataset_info": {"features": [{"name": "objects", "sequence": [feature]}]}}
    put(root / "README.md", f"---\n{json.dumps(card)}\n---\n# Farm\n")


SAVED = {
    "ultralytics": ("yolo", "box", ultralytics),
    "ultralytics, oriented": ("yolo", "oriented box", lambda root: ultralytics(root, "oriented box")),
    "Roboflow YOLO": ("yolo", "polygon", roboflow_yolo),
    "YOLO lists": ("yolo", "box", yolo_lists),
    "CVAT YOLO": ("yolo", "box", cvat_yolo),
    "bare YOLO": ("yolo", "box", bare_yolo),
    "COCO": ("coco", "polygon", coco),
    "Roboflow COCO": ("coco", "box", roboflow_coco),
    "CVAT COCO": ("coco", "mask", cvat_coco),
    "Label Studio COCO": ("coco", "polygon", label_studio_coco),
    "VOC": ("voc", "box", voc),
    "Roboflow VOC": ("voc", "box", roboflow_voc),
    **{
        f"metadata.{suffix}": ("metadata", "box", lambda root, suffix=suffix: metadata(root, suffix))
        for suffix in ("jsonl", "csv", "parquet")
    },
}
"""For each way of saving it: the format, the type of its labels, and what writes it into a folder."""


def as_ultralytics_reads(data_yaml):
    """For each split and picture: rows of class, x, y, width and height; polygons; and its complaint."""
    import qlcore.detectors.quiet_ultralytics  # noqa: F401, I001
    from types import SimpleNamespace
    from unittest.mock import patch

    from ultralytics.data import base, utils

    with patch.object(utils, "check_font"), patch.object(base, "check_file_speeds"):
        data = utils.check_det_dataset(str(data_yaml), autodownload=False)
        found = {}
        for split in ("train", "val"):
            files = base.BaseDataset.get_img_files(SimpleNamespace(prefix="", fraction=1.0), data[split])
            for file, labels in zip(files, utils.img2label_paths(files), strict=True):
                keypoints = data.get("kpt_shape", (0, 0))
                checked = utils.verify_image_label((file, labels, "", False, data["nc"], *keypoints, False))
                found[split, Path(file).stem] = np.asarray(checked[1]), checked[3], checked[-1]
    return data["names"], found
