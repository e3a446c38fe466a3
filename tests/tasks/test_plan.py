import shutil
from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from qlcore.errors import Refused
from qlcore.pack import BUILT_IN
from tasks.common.machine import check_machine
from tasks.common.request import check
from tasks.common.shard import PIXELS_AT_ONCE, Shard, portions
from tasks.edit import edit_portions
from tasks.plan import make_plan
from tests.support.batches import BEACH, job, write_scenes

STAGES = ("layout", "adapter", "edit", "score")


@pytest.fixture
def folder(tmp_path):
    return write_scenes(tmp_path / "in", [0])


def plan(*arguments, **others):
    return make_plan(check(job(*arguments, **others)), None)


def keys(*arguments, **others):
    [picture] = plan(*arguments, **others).shards[0].pictures
    [item] = picture.items
    return dict(zip(STAGES, (picture.layout_key, item.adapter_key, item.edit_key, item.score_key), strict=True))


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
    variants = check(job(folder, methods="paper,copy")).keys.variants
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
    parts = list(portions(sizes, most, int))
    assert [size for part in parts for size in part] == sizes
    assert all(0 < len(part) <= most and sum(part) <= PIXELS_AT_ONCE for part in parts)
    for part, following in pairwise(parts):
        assert len(part) == most or sum(part) + following[0] > PIXELS_AT_ONCE


def test_edits_of_large_photographs_come_in_full_batches_of_one_kind(tmp_path):
    folder = write_scenes(tmp_path, [0], BEACH, "add one", "turn them into cats", "remove one")
    [picture] = plan(folder, seeds=list(range(32))).shards[0].pictures
    parts = list(edit_portions([(replace(picture, size=(4000, 3000)), item) for item in picture.items]))
    assert [(len(part), len({item.instruction for _, item in part})) for part in parts] == [(32, 1)] * 4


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
