import shutil
from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from qlcore.errors import Refused
from qlcore.methods import METHODS
from qlcore.pack import BUILT_IN
from qlcore.portions import portions
from tasks.common.machine import check_machine
from tasks.common.records import Record
from tasks.common.request import check
from tasks.common.shard import Shard
from tasks.edit import edit_portions
from tasks.plan import make_plan
from tests.support.batches import BEACH, CATS, job, undrawing_pack, write_scenes
from tests.support.history import ROOT

STAGES = ("layout", "adapter", "edit", "score")


@pytest.fixture
def folder(tmp_path):
    return write_scenes(tmp_path / "in", [0])


def plan(*arguments, **others):
    return make_plan(check(job(*arguments, **others)), None)


def keys(*arguments, **others):
    made = plan(*arguments, **others)
    [picture] = made.shards[0].pictures
    [item] = picture.items
    found = picture.layout_key, item.adapter_key, item.request_key, made.checked.keys.score(item.request_key)
    return dict(zip(STAGES, found, strict=True))


def changed(before, after):
    return " ".join(stage for stage in STAGES if before[stage] != after[stage])


@pytest.mark.parametrize(
    ("setting", "value", "redone"),
    [
        ("detect.confidence", 0.4, "layout adapter edit score"),
        ("canvas.size", 96, "adapter edit score"),
        ("adapter.ilfm", False, "adapter edit score"),
        ("finetune.steps", 3, "adapter edit score"),
        ("edit.adapter_scale", 0.2, "edit score"),
        ("score.confidence", 0.4, "score"),
        ("anchored.rounds", 2, ""),
        ("runtime.stack", 1, ""),
        ("runtime.dtype", "bfloat16", ""),
        ("finetune.steps", "2", ""),
    ],
)
def test_a_setting_changes_just_the_keys_that_depend_on_it(folder, setting, value, redone):
    assert changed(keys(folder), keys(folder, {setting: value})) == redone


@pytest.mark.parametrize(
    ("method", "adapter", "edit"),
    [
        ("paper", "8e940602dbf58b1e495d55830641e181", "6847e17ff8a762fb0541c73a889d96b3"),
        ("sdedit", None, "756194dce5d1e713d04515d9757b1c5d"),
        ("copy", None, "eb981421254a4a8908c3e0b3dc3fbab9"),
    ],
)
def test_what_release_0_1_1_stored_keeps_its_keys(method, adapter, edit):
    settings = {"finetune.steps": 4, "edit.steps": 4}
    found = keys(ROOT / "examples", settings, methods=method, instructions="turn the dogs into cats", limit=1)
    assert (found["layout"], found["adapter"], found["edit"]) == ("75850da56189209e50352ba604b57671", adapter, edit)


def test_a_new_version_of_one_method_redoes_no_other(folder, monkeypatch):
    before = {name: keys(folder, methods=name) for name in ("paper", "sdedit")}
    monkeypatch.setitem(METHODS, "paper", replace(METHODS["paper"], version=99))
    assert [changed(before[name], keys(folder, methods=name)) for name in before] == ["edit score", ""]


def test_only_edits_that_are_drawn_wait_for_an_adapter(folder, tmp_path):
    asked = [CATS, BEACH, "remove one", "put them on a white background", "remove one and put them on a beach"]
    [picture] = plan(folder, methods="anchored", instructions=asked).shards[0].pictures
    assert [bool(item.adapter_key) for item in picture.items] == [True, True, False, False, True]
    assert plan(folder, methods="anchored", models=undrawing_pack(tmp_path)).work.finetune == 0


def test_what_a_pack_cannot_do_fails_its_own_rows_and_names_a_pack_that_can(folder, tmp_path):
    pack = undrawing_pack(tmp_path)
    made = plan(folder, models=pack, methods="anchored,paper", instructions=[BEACH, "remove one"])
    assert [(row["method"], row["kind"]) for row in made.settled] == [
        ("anchored", "scene"),
        ("paper", "scene"),
        ("paper", "count"),
    ]
    assert all("--models sdxl." in row["error"] for row in made.settled)
    assert "`inpainter`" in made.settled[0]["error"] and "`backbone`" in made.settled[1]["error"]
    assert made.work.edit == {"anchored": 1}


def test_a_background_counts_by_its_content(folder):
    def key(name, colour):
        Image.new("RGB", (32, 32), colour).save(folder.parent / name)
        (folder.parent / "edits.csv").write_text(f"background\n{name}")
        return keys(folder, methods="anchored", instructions=str(folder.parent / "edits.csv"))["edit"]

    assert key("a.png", "red") == key("b.png", "red") != key("a.png", "blue")


def test_a_new_instruction_or_seed_keeps_the_adapter(folder):
    before = keys(folder)
    assert changed(before, keys(folder, seeds=1)) == "edit score"
    write_scenes(folder, [], BEACH)
    assert changed(before, keys(folder)) == "edit score"


def test_keys_follow_the_content_and_not_the_name_or_the_wording(folder, tmp_path):
    before = keys(folder)
    other = write_scenes(tmp_path / "other", [1], "Change them into cats.")
    assert changed(before, keys(other)) == "layout adapter edit score"
    shutil.copy(folder / "0.png", other / "1.png")
    assert changed(before, keys(other)) == ""


def test_keys_follow_the_weights_and_a_worker_with_others_refuses(folder, tmp_path):
    shutil.copy(BUILT_IN / "mini/judge.pt", tmp_path)
    pack = tmp_path / "pack.yaml"
    pack.write_text("base: mini\njudge: {kind: yolo, folder: ., path: judge.pt, image_size: 128}")
    assert changed(keys(folder), keys(folder, models=str(pack))) == ""
    planned = check(job(folder, models=str(pack))).setup
    with (tmp_path / "judge.pt").open("ab") as file:
        file.write(b"\0")
    assert changed(keys(folder), keys(folder, models=str(pack))) == "score"
    with pytest.raises(Refused, match=r"The judge at .* is not the one"):
        check_machine(planned)


def test_a_worker_of_another_release_refuses(folder):
    with pytest.raises(Refused, match=r"planned by 0\.0\.1"):
        check_machine(replace(check(job(folder)).setup, release="0.0.1"))


def test_the_label_names_only_the_settings_that_matter_to_the_method(folder):
    variants = check(job(folder, methods="paper,copy")).variants
    assert variants["paper"]["label"] == "edit.steps=2, finetune.steps=2"
    assert variants["copy"]["label"] == "default"


def test_shards_are_of_one_shape_where_they_can_be_and_survive_json(tmp_path):
    folder = write_scenes(tmp_path, [])
    for index in range(8):
        Image.new("RGB", (64, 64 if index % 2 else 96), (index, 0, 0)).save(folder / f"{index}.png")
    shards = plan(folder, {"runtime.shard": 4}).shards
    assert [{picture.size for picture in shard.pictures} for shard in shards] == [{(64, 96)}, {(64, 64)}]
    assert Shard.model_validate_json(shards[0].model_dump_json()) == shards[0]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.integers(1, 120_000_000), max_size=80), st.integers(1, 40))
def test_portions_keep_the_order_and_both_bounds(sizes, most):
    parts = list(portions(sizes, most, int, 400_000_000))
    assert [size for part in parts for size in part] == sizes
    assert all(0 < len(part) <= most and sum(part) <= 400_000_000 for part in parts)
    for part, following in pairwise(parts):
        assert len(part) == most or sum(part) + following[0] > 400_000_000


def test_edits_of_large_photographs_come_in_full_batches_of_one_kind(tmp_path, mini):
    folder = write_scenes(tmp_path, [0], BEACH, "add one", "turn them into cats", "remove one")
    [picture] = plan(folder, seeds=list(range(32))).shards[0].pictures
    records = [Record(picture=replace(picture, size=(4000, 3000)), item=item) for item in picture.items]
    parts = list(edit_portions(mini, records))
    assert [(len(part), len({record.item.edit for record in part})) for part in parts] == [(32, 1)] * 4


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"methods": "papre"}, "Did you mean 'paper'"),
        ({"methods": " , "}, "list of methods is empty"),
        ({"models": "minni"}, "Did you mean 'mini'"),
        ({"seeds": "0,-1"}, "Bad seed '-1'"),
        ({"seeds": [2**32]}, "Bad seed '4294967296'"),
        ({"kinds": "scenes"}, "Did you mean 'scene'"),
        ({"kinds": "style"}, "no style edit"),
        ({"limit": 0}, "at least 1"),
        ({"made_by": "paper"}, "cannot go by the name 'paper'"),
        ({"made_by": "theirs"}, "'0.png' has no picture to score"),
        ({"settings": {"finetune.step": 1}}, "Did you mean 'finetune.steps'"),
        ({"settings": {"adapter.site": "down_blocks.3.attentions.1"}}, "Unknown adapter.site"),
    ],
)
def test_a_bad_job_is_refused(folder, changes, message):
    with pytest.raises(Refused, match=message):
        check(job(folder, **changes))


def test_a_missing_scorer_is_refused_before_any_work(folder, tmp_path):
    (tmp_path / "pack.yaml").write_text("base: mini\njudge: {kind: yolo, folder: ., path: gone.pt}")
    with pytest.raises(Refused, match=r"judge .*gone\.pt"):
        check(job(folder, models=str(tmp_path / "pack.yaml")))
