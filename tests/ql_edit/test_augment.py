from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from ql_edit.augment.growth import PATIENCE, Growth, instances
from ql_edit.augment.repeats import Repeats
from ql_edit.augment.rounds import Augmentation
from ql_edit.augment.targets import read_targets
from ql_edit.cli.app import app
from ql_edit.export import shapes
from qlcore.datasets.scenes import draw_scene
from qlcore.errors import Refused
from qlcore.inputs import Dataset, Entry, Labels, read_manifest
from qlcore.inputs.dataset import Category
from qlcore.inputs.labels import Label
from tasks.common.request import RunRequest
from tests.support import label_sets
from tests.support.batches import ask, call_ql, set_options
from tests.support.history import ROOT

CLASSES = {"Elephants": "elephant", "dog": "dog", "unseen": "unseen"}
FARM = Dataset(format="yolo", source="", root="", classes=[Category(name=n, label=k) for n, k in CLASSES.items()])
BEFORE = Counter(elephant=10, dog=40)


def entries(*pictures):
    labelled = (Labels(tuple(Label(label, (0, 0, 1, 1)) for label in labels), "fraction") for labels in pictures)
    return [Entry(image=str(n), url=f"/{n}", manifest="/", boxes=labels) for n, labels in enumerate(labelled)]


def grown(growth, succeeds):
    """Every try, when an edit adds its one object or misses."""
    made = []
    while tries := growth.next_round():
        good = [(host, label) for number, (host, label) in enumerate(tries, len(made)) if succeeds(number, host)]
        growth.record(tries, {(host.entry.location, k): [*host.objects.elements(), k] for host, k in good})
        made += tries
    return made


@pytest.mark.parametrize(
    ("written", "targets"),
    [
        (["Elephants=3x"], {"elephant": 30}),
        (["elephant = 1.1X", "dogs=50"], {"elephant": 11, "dog": 50}),
        (["balance"], {"elephant": 40}),
        (["dog=41", "2x"], {"elephant": 20, "dog": 41}),
        (["unseen=balance"], {"unseen": 40}),
    ],
)
def test_targets(written, targets):
    assert read_targets(written, FARM, BEFORE, supplied=False) == targets


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("elephant", "Cannot read the target"),
        ("elephant=-3", "Cannot read the target"),
        ("elefant=3x", "Did you mean 'Elephants'"),
        ("unseen=3x", "Give a number"),
        ("dog=40", "already meet"),
        ("dog=999999999", "the limit is"),
    ],
)
def test_wrong_targets(written, cause):
    with pytest.raises(Refused, match=cause):
        read_targets([written], FARM, BEFORE, supplied=False)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(
    st.lists(st.lists(st.sampled_from("ab"), max_size=4), min_size=3, max_size=12),
    st.integers(1, 60),
    st.integers(3, 9),
)
def test_misses_are_made_up_for_and_the_target_is_barely_passed(pictures, more, miss_every):
    target = sum(labels.count("a") for labels in pictures) + more
    growth = Growth(entries(*pictures), {"a": target}, 0)
    grown(growth, lambda number, _: number % miss_every != 1)
    assert target <= growth.counts["a"] <= target + 4


def test_edits_are_spread_over_the_pictures_that_suit_the_class():
    pictures = [["elephant", "tree"]] * 4 + [["tree"]] * 5 + [["oven"]] * 5
    uses = Counter(
        host.entry.image for host, _ in grown(Growth(entries(*pictures), {"elephant": 12}, 0), lambda *_: True)
    )
    assert uses == dict.fromkeys("0123", 1)
    uses = Counter(
        host.entry.image for host, _ in grown(Growth(entries(*pictures), {"elephant": 25}, 0), lambda *_: True)
    )
    assert uses == dict.fromkeys("0123", 2) | dict.fromkeys("45678", 1)


def test_the_same_donor_in_the_same_place_is_a_repeat():
    def row(key, left, donor):
        boxes = {"result_boxes": [[0, 0, 1, 1], [left, 0, left + 0.3, 0.3]], "result_annotations": [0, None]}
        return {"image_key": "a", "instruction": "add one dog", "edit_key": key, "donors": [donor], **boxes}

    rows = [row("1", 0, "x"), row("1", 0, "x"), row("2", 0.05, "x"), row("3", 0.05, "y"), row("4", 0.5, "x")]
    assert list(map(Repeats().is_one, rows)) == [False, False, True, False, False]


def test_a_class_whose_edits_all_fail_is_given_up():
    growth = Growth(entries(*[["a"]] * 500), {"a": 510}, 0)
    assert len(grown(growth, lambda *_: False)) == PATIENCE


@pytest.mark.parametrize(
    ("source", "cause"),
    [("examples", "no labelled data set"), ("tests/qlcore/inputs/cases/yolo-pose-rows", "has keypoints")],
)
def test_what_cannot_be_grown_is_refused(tmp_path, source, cause):
    with pytest.raises(Refused, match=cause):
        Augmentation(RunRequest(manifest=str(ROOT / source), models="mini"), ["apple=3x"], tmp_path)


@pytest.fixture
def farm(tmp_path):
    """Scenes of the mini pack, with polygons. The names mislead, and the labels must decide."""
    kinds = {"train": ["elephant", "elephant", "elephant", "dog"], "val": ["elephant"]}
    for seed, (split, label) in enumerate((side, kind) for side in kinds for kind in kinds[side]):
        scene = draw_scene(seed, count=2, label=label)
        outlines = (shapes.joined(shapes.traced(one.mask, one.box)).ravel() for one in scene.objects)
        lines = (f"{int(label == 'elephant')} {' '.join(f'{at:.4f}' for at in points)}\n" for points in outlines)
        label_sets.put(tmp_path / f"farm/labels/{split}/three cats {seed}.txt", "".join(lines))
        (tmp_path / f"farm/images/{split}").mkdir(parents=True, exist_ok=True)
        scene.picture.save(tmp_path / f"farm/images/{split}/three cats {seed}.png")
    label_sets.put(tmp_path / "farm/data.yaml", "train: images/train\nval: images/val\nnames: [dog, Elephant]\n")
    return tmp_path / "farm"


def test_a_dry_run_plans_and_writes_nothing(farm, tmp_path):
    places = ["--out", str(tmp_path / "out"), "--store", str(tmp_path / "store")]
    done = CliRunner().invoke(
        app, ["augment", str(farm), *places, "--target", "Elephant=2x", "--models", "mini", "--dry-run"]
    )
    assert "That takes 2 edits" in done.output, done.exception
    assert list(tmp_path.iterdir()) == [farm]


@pytest.mark.slow
def test_a_data_set_grows_and_a_second_call_reuses_every_edit(farm, tmp_path):
    options = ["--target", "elephant=2x", "--models", "mini", "--objects", farm, *set_options({"anchored.steps": 4})]
    done = call_ql(tmp_path, "augment", farm, "--out", "out", *options)
    assert done.returncode == 0, done.stdout + done.stderr
    after = read_manifest(str(tmp_path / "out"))
    counts = sum((instances(entry) for entry in after if entry.split == "train"), Counter())
    assert counts["elephant"] >= 12
    assert f"Elephant,6,12,{counts['elephant']},{len(after) - 5}" in (tmp_path / "out/instances.csv").read_text()
    assert [Path(entry.url).name for entry in after if entry.split == "val"] == ["three cats 4.png"]
    _, found = label_sets.as_ultralytics_reads(tmp_path / "out/data.yaml")
    assert [(len(polygons) == len(rows), complaint) for rows, polygons, complaint in found.values()] == [
        (True, "")
    ] * len(after)

    assert call_ql(tmp_path, "augment", farm, "--out", "again", *options).returncode == 0
    assert (tmp_path / "again/edits.csv").read_text() == (tmp_path / "out/edits.csv").read_text()
    made = (
        "SELECT count(*) FILTER (NOT reused) AS new, count(DISTINCT edit_key) AS edits FROM results WHERE status = 'ok'"
    )
    [row] = ask(tmp_path / "ql-store", made)
    assert row["new"] == row["edits"]
