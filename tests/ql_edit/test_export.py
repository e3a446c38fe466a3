import csv
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pycocotools.coco import COCO

from ql_edit.export.folder import export
from ql_edit.export.selection import DAMAGED, split_sources
from qlcore.errors import Refused
from qlcore.images import encode_png
from storage import reviews
from storage.store import Store, StoreError
from tests.support.history import ROOT, failure, ql, record_run
from tests.support.pictured import COLOURS, SIZE, pictured

TRAIN = """
import sys
import qlcore.detectors.quiet_ultralytics
from ultralytics import YOLO
from ultralytics.data import utils

utils.check_font = lambda font: None  # it would download one
model = YOLO("yolo11n.yaml")
model.train(data=sys.argv[1], project=sys.argv[2], epochs=1, imgsz=64, batch=4, workers=0, plots=False, amp=False)
loaders = model.trainer.train_loader, model.trainer.test_loader
print("read", sum(len(label["cls"]) for loader in loaders for label in loader.dataset.labels), model.names)
"""


@pytest.fixture
def store(tmp_path):
    """Twelve successes from six sources, run twice, among edits that must not be exported."""
    store = Store.open(tmp_path / "store", create=True)
    rows = [pictured(store, f"{image}.png", seed=seed) for image in range(6) for seed in range(2)]
    record_run(store, "1", [*rows, pictured(store, "miss.png", good=False), failure("broken.png")])
    record_run(store, "2", [row | {"reused": True} for row in rows])
    return store


def listing(out):
    with (out / "edits.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_pycocotools_reads_boxes_that_lie_exactly_on_the_objects(store, tmp_path):
    out = tmp_path / "out"
    done = ql("export", "--format", "coco", "--store", store.url, "--out", out)
    assert "36 labels" in done.stdout, done.stderr
    labels = []
    for split in ("train", "val"):
        coco = COCO(out / f"annotations/instances_{split}.json")
        assert coco.imgs
        for one in coco.anns.values():
            (x, y, width, height), entry = one["bbox"], coco.imgs[one["image_id"]]
            picture = Image.open(out / "images" / split / entry["file_name"])
            labels.append(coco.cats[one["category_id"]]["name"])
            assert picture.size == (entry["width"], entry["height"])
            assert picture.crop((x, y, x + width, y + height)).getcolors() == [(one["area"], COLOURS[labels[-1]])]
    assert sorted(labels) == ["cat"] * 24 + ["tree"] * 12


def test_ultralytics_trains_on_an_export_that_has_been_moved(store, tmp_path):
    export(store, tmp_path / "out", "yolo")
    out = (tmp_path / "out").rename(tmp_path / "moved")
    lines = next(out.glob("labels/val/*.txt")).read_text().splitlines()
    assert list(map(float, lines[0].split())) == [0, 0.25, 0.5, 0.25, 0.5]
    command = [sys.executable, "-c", TRAIN, out / "data.yaml", tmp_path / "runs"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert "read 36 {0: 'cat', 1: 'tree'}" in done.stdout, done.stderr[-2000:]
    assert list((tmp_path / "runs").rglob("last.pt"))


def test_where_narrows_and_misses_come_only_on_request(store, tmp_path):
    assert export(store, tmp_path / "a", "coco", "run_id = '2' AND seed = 1 -- the second night").edits.total() == 6
    assert export(store, tmp_path / "b", "coco", "seed = 0 OR true").edits.total() == 12
    assert export(store, tmp_path / "c", "coco", unsuccessful=True).edits.total() == 13
    for where, message in (("oa = 0", "--include-unsuccessful"), ("false", "no finished edit")):
        with pytest.raises(Refused, match=message):
            export(store, tmp_path / "d", "coco", where)
    with pytest.raises(StoreError, match="sead"):
        export(store, tmp_path / "d", "coco", "sead = 1")
    assert not (tmp_path / "d").exists()


def test_the_newest_verdict_on_an_edit_counts(store, tmp_path):
    record_run(store, "3", [pictured(store, "0.png", variant="stricter judge", good=False)])
    assert export(store, tmp_path / "out", "coco").edits.total() == 11


@pytest.mark.parametrize("edit", [{"tree_survives": False}, {"kind": "scene"}])
def test_an_object_that_was_painted_over_gets_no_label(store, tmp_path, edit):
    record_run(store, "3", [pictured(store, method="paper", **edit)])
    assert export(store, tmp_path / "out", "coco", "method = 'paper'").labels == {"cat": 2}


def test_one_source_stays_on_one_side_under_any_name(store, tmp_path):
    record_run(store, "3", [pictured(store, f"copy of {image}.png", image_key=f"{image}.png") for image in range(6)])
    export(store, tmp_path / "out", "yolo", val_share=0.5)
    sides = {
        (row["image"].removeprefix("copy of "), Path(row["file"]).parent.name) for row in listing(tmp_path / "out")
    }
    assert len(sides) == 6
    assert {side for _, side in sides} == {"train", "val"}


@settings(derandomize=True, max_examples=50)
@given(st.sets(st.text(max_size=4), min_size=2), st.floats(0.01, 0.99))
def test_neither_side_is_empty(keys, share):
    assert set(split_sources(keys, share).values()) == {"train", "val"}


def test_the_share_is_exact_and_few_sources_move_as_a_store_grows():
    early, late = (split_sources([str(key) for key in range(sources)], 0.2) for sources in (100, 2000))
    assert len(early.items() & late.items()) >= 90
    assert [list(sides.values()).count("val") for sides in (early, late)] == [20, 400]


def test_names_stay_text_and_inside_the_folder(store, tmp_path):
    names = ["../../../escape", str(tmp_path / "absolute"), "=HYPERLINK(1)", "..\\up", 'a: "b"\n- c']
    record_run(store, "3", [pictured(store, name, name, target_labels=[name, "no"]) for name in names])
    out, before = tmp_path / "deep" / "out", set(tmp_path.rglob("*"))
    export(store, out, "yolo", "run_id = '3'")
    assert all(path == out.parent or path.is_relative_to(out) for path in set(tmp_path.rglob("*")) - before)
    assert len(list(out.glob("images/*/*.png"))) == len(names)
    assert set(yaml.safe_load((out / "data.yaml").read_text())["names"].values()) == {*names, "no", "tree"}
    assert {row["instruction"] for row in listing(out)} == {*names, "'=HYPERLINK(1)"} - {"=HYPERLINK(1)"}


def test_no_export_lands_on_other_files_or_is_left_half_done(store, tmp_path):
    with pytest.raises(Refused, match="already holds"):
        export(store, tmp_path, "coco")
    record_run(store, "3", [pictured(store, "z.png", output="edits/gone.png")])
    with pytest.raises(Refused, match="1 whose picture is missing or damaged"):
        export(store, tmp_path / "out", "coco", "image = 'z.png'")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("form", ["yolo", "images"])
def test_a_damaged_picture_is_never_written(store, tmp_path, form):
    whole = store.get(pictured(store)["output"])
    for name in ("cut", "flipped"):
        store.put(f"edits/{name}.png", whole)
        record_run(store, name, [pictured(store, f"{name}.png", output=f"edits/{name}.png")])
    (tmp_path / "store/edits/cut.png").write_bytes(whole[:-20])
    (tmp_path / "store/edits/flipped.png").write_bytes(whole[:60] + bytes([whole[60] ^ 1]) + whole[61:])
    summary = export(store, tmp_path / "out", form, name="{edit_key}.png" if form == "images" else None)
    assert summary.left_out[DAMAGED] == 2
    assert [file.read_bytes() for file in (tmp_path / "out").rglob("*.png")] == [whole] * 12


def test_withdrawn_edits_come_only_with_history(store, tmp_path):
    record_run(store, "3", [pictured(store, "0.png", edit_key="from corrected labels")])
    assert export(store, tmp_path / "now", "coco", "image = '0.png' AND seed = 0").edits.total() == 1
    assert listing(tmp_path / "now")[0]["edit_key"] == "from corrected labels"
    assert export(store, tmp_path / "all", "coco", "image = '0.png' AND seed = 0", history=True).edits.total() == 2


def test_a_review_overrules_the_judge_and_the_summary_says_what_it_can(store, tmp_path):
    record_run(store, "3", [pictured(store, "own class.png", judged=False, self_judged=True)])
    reviews.record(store, [pictured(store, "0.png")["edit_key"]], "rejected")
    reviews.record(store, [pictured(store, "miss.png")["edit_key"]], "approved")
    summary = export(store, tmp_path / "out", "coco")
    exported = {(row["image"], row["seed"]) for row in listing(tmp_path / "out")}
    assert ("miss.png", "0") in exported
    assert ("0.png", "0") not in exported
    said = " ".join(summary.lines(tmp_path))
    for words in ("13 edits", "1 that failed", "1 that were rejected", "1 were not judged", "also the detector"):
        assert words in said


def test_two_names_of_the_same_bytes_are_both_listed(store, tmp_path):
    record_run(store, "3", [pictured(store, name, image_key="same", edit_key="same") for name in ("x.png", "y.png")])
    export(store, tmp_path / "out", "yolo", "run_id = '3'")
    assert [(row["image"], row["file"]) for row in listing(tmp_path / "out")] == [
        ("x.png", "images/train/same.png"),
        ("y.png", "images/train/same.png"),
    ]


def test_sources_that_gave_objects_train(store, tmp_path):
    record_run(store, "3", [pictured(store, "z.png", donors=[f"{image}.png:1" for image in range(5)])])
    assert export(store, tmp_path / "out", "yolo").left_out.total() == 2  # The miss and the failure.
    assert not {f"{image}.png" for image in range(5)} & {
        r["image"] for r in listing(tmp_path / "out") if "val" in r["file"]
    }


def catalogue(store, *skus):
    rows = [pictured(store, f"shop/{n}.png", meta={"sku": sku, "range": "Toys"}) for n, sku in enumerate(skus)]
    record_run(store, "shop", rows)
    return "run_id = 'shop'"


def test_plain_pictures_take_the_users_names_and_stay_inside(store, tmp_path):
    where = catalogue(store, "A-1", "../../up", "/etc/x", "a\\b:c", "NUL", "{seed}", "..")
    export(store, tmp_path / "out", "images", where, name="{Range}/{sku}.jpg")
    names = {"A-1", "_._.._up", "_etc_x", "a_b_c", "_NUL", "{seed}", "__"}
    assert {file.name for file in (tmp_path / "out/Toys").iterdir()} == {f"{name}.jpg" for name in names}
    with Image.open(tmp_path / "out/Toys/A-1.jpg") as picture:
        assert (picture.format, picture.size) == ("JPEG", SIZE)


@pytest.mark.parametrize(
    ("skus", "name", "cause"),
    [
        (["a1", "b", "A1"], "{sku}.jpg", r"(?s)clash in 1 case.*a1.jpg: shop/0.png .*shop/2.png"),
        (["é", "e\N{COMBINING ACUTE ACCENT}"], "{sku}.jpg", "clash"),
        (["a", ""], "{sku}.jpg", "shop/1.png has no `sku`"),
        (["a"], "{skew}.jpg", "Did you mean 'sku'"),
        (["a"], "{sku.__class__}.jpg", "Unknown field"),
        (["a"], "../{sku}.jpg", "no plain path"),
        (["a"], "/{sku}.jpg", "no plain path"),
        (["a"], "{sku}", "must end in"),
        (["a" * 300], "{sku}.png", "longer than"),
    ],
)
def test_names_are_checked_before_anything_is_written(store, tmp_path, skus, name, cause):
    with pytest.raises(Refused, match=cause):
        export(store, tmp_path / "out", "images", catalogue(store, *skus), name=name)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("suffix", "colour"), [("png", (9, 9, 9, 0)), ("jpg", (255, 255, 255))])
def test_transparency_is_kept_or_put_on_white(store, tmp_path, suffix, colour):
    store.put("edits/clear.png", encode_png(Image.new("RGBA", SIZE, (9, 9, 9, 0))))
    record_run(store, "3", [pictured(store, "z.png", output="edits/clear.png")])
    export(store, tmp_path / "out", "images", "run_id = '3'", name=f"{{stem}}.{suffix}")
    with Image.open(tmp_path / f"out/z.{suffix}") as picture:
        assert picture.getpixel((0, 0)) == colour
