import csv
import json
from collections import Counter

import pytest
from PIL import Image
from typer.testing import CliRunner

from ql_edit.cli.app import app
from qlcore.datasets import from_model
from qlcore.datasets.sample import DatasetSpec
from qlcore.detectors import Subject, detect, find_layouts
from qlcore.errors import ItemError, Refused
from qlcore.images import decode
from qlcore.inputs import read_instructions, read_manifest, read_source
from qlcore.planner import plan_target


def build(source, out, *options):
    return CliRunner().invoke(app, ["dataset", str(source), "--out", str(out), *options], catch_exceptions=False)


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


def manifest_rows(folder):
    return list(csv.DictReader((folder / "manifest.csv").read_text().splitlines()))


def test_scenes_have_every_count_and_five_instructions_that_can_be_met(tmp_path, models, settings):
    assert build("scenes", tmp_path, "--per-count", "2").exit_code == 0
    entries = read_manifest(str(tmp_path))
    assert Counter(entry.caption.groups[0][1] for entry in entries) == dict.fromkeys(range(1, 11), 2)
    assert len({entry.caption.groups[0][0] for entry in entries}) == 12
    subjects = [Subject(decode(read_source(entry.url), entry.image), entry.caption, False, None) for entry in entries]
    unmet = []
    for layout, requests in zip(
        find_layouts(models, settings, subjects), read_instructions(None, entries), strict=True
    ):
        assert len(requests) == 5
        assert {"class", "scene", "add", "remove"} <= {
            request.edit.operation or request.edit.kind for request in requests
        }
        for request in requests:
            try:
                target = plan_target(layout, request.edit, seed=7)
                assert target.prompt != target.source_prompt
            except ItemError as error:
                unmet.append(str(error))
    # Room is judged on the true boxes, and a tight fit can be lost on the detector's.
    assert len(unmet) <= 1
    assert all(reason.startswith("No room") for reason in unmet)
    assert all("Noto" in row["licence"] for row in manifest_rows(tmp_path))


def test_the_seed_decides_everything(tmp_path):
    for name, seed in (("a", "1"), ("b", "1"), ("c", "2")):
        build("scenes", tmp_path / name, "--per-count", "1", "--seed", seed, "--classes", "Dogs, sheep")
    assert contents(tmp_path / "a") == contents(tmp_path / "b") != contents(tmp_path / "c")
    assert {entry.caption.groups[0][0] for entry in read_manifest(str(tmp_path / "a"))} == {"dog", "sheep"}


def test_refusals_write_nothing(tmp_path):
    (tmp_path / "mine.txt").write_text("keep")
    for source, out, options, cause in (
        ("scenes", tmp_path, [], "not an empty folder"),
        ("scene", tmp_path / "new", [], "Did you mean 'scenes'"),
        ("scenes", tmp_path / "new", ["--classes", "dgo"], "Did you mean 'dog'"),
    ):
        with pytest.raises(Refused, match=cause):
            build(source, out, *options)
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]


def test_coco_pictures_must_be_countable_editable_and_there(tmp_path):
    pair = [{"bbox": [10, 40, 15, 15]}, {"bbox": [60, 40, 15, 15]}]
    pictures = {
        "../set/=good.png": (1, [*pair, {"bbox": [0, 0, 2, 2], "category_id": 2}]),
        "full.png": (1, [{"bbox": [0, 0, 100, 100]}]),
        "no-derivatives.png": (2, pair),
        "crowd.png": (1, [*pair, {"bbox": [0, 60, 90, 30], "iscrowd": 1}]),
        "speck.png": (1, [*pair, {"bbox": [0, 0, 2, 2]}]),
        "absent.png": (1, pair),
    }
    coco = {
        "licenses": [{"id": 1, "name": "=CC BY 2.0"}, {"id": 2, "name": "Attribution-NoDerivs License"}],
        "categories": [
            {"id": 1, "name": "red panda", "supercategory": "animal"},
            {"id": 2, "name": "../ball", "supercategory": "toy"},
            {"id": 3, "name": "fox", "supercategory": "animal"},
            {"id": 4, "name": "bus", "supercategory": "vehicle"},
        ],
        "images": [
            {"id": name, "file_name": name, "width": 100, "height": 100, "license": licence}
            for name, (licence, _) in pictures.items()
        ],
        "annotations": [
            {"image_id": name, "category_id": 1, **box} for name, (_, boxes) in pictures.items() for box in boxes
        ],
    }
    source, out = tmp_path / "set", tmp_path / "out"
    source.mkdir()
    (source / "labels.json").write_text(json.dumps(coco))
    for name in pictures.keys() - {"absent.png"}:
        Image.new("RGB", (100, 100)).save(source / name)

    result = build(source / "labels.json", out)
    assert result.exit_code == 1
    assert "1 of count 2, 0 of count 3" in result.stderr
    full, good = read_manifest(str(out))
    assert (good.image, good.caption.groups) == ("images/02_01_red_panda.png", (("red panda", 2),))
    assert [item.label for item in good.boxes.objects] == ["red panda", "red panda", "../ball"]
    for_full, for_good = read_instructions(None, [full, good])
    assert len(for_full) == len(for_good) == 5
    assert [any(request.edit.operation == "add" for request in each) for each in (for_full, for_good)] == [False, True]
    assert for_good[0].text == "turn the red pandas into foxes"
    row = manifest_rows(out)[1]
    assert "=good.png" in row["source"] and "CC BY 2.0" in row["licence"]
    assert not any(cell.startswith("=") for cell in row.values())


def test_generated_pictures_hold_their_count_beyond_the_detectors_doubt(models, settings, monkeypatch):
    monkeypatch.setattr(from_model, "ROUNDS", 1)
    quick = settings.model_copy(update={"edit": settings.edit.model_copy(update={"steps": 5})})
    samples = list(from_model.samples(DatasetSpec(per_count=1, seed=0, classes=("apple", "sheep")), models, quick))
    assert len({len(sample.objects) for sample in samples}) == len(samples) >= 2
    found = detect(models, "detector", [decode(sample.data, "") for sample in samples], [()] * len(samples), 0.1)
    for sample, seen in zip(samples, found, strict=True):
        scores = [item.score for item in seen if item.label == sample.objects[0].label]
        assert len(scores) == len(sample.objects) and min(scores) >= 0.5
