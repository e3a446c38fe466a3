import json
import shutil
import subprocess
import sys

import pytest
import torch
from diffusers import UNet2DConditionModel

from benchmarks.random_pack import ip_adapter_shapes, write_random_pack
from qlcore.datasets.scenes import draw_scene
from qlcore.pack import load_pack
from qlcore.weights import locate

SDXL = load_pack("sdxl")


def ql(*arguments):
    run = subprocess.run([sys.executable, "-m", "ql_edit", *map(str, arguments)], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout


def test_the_full_size_ip_adapter_has_the_published_keys_and_shapes(shared):
    config = UNet2DConditionModel.load_config(shared / "model-configs" / SDXL.backbone.hub / "unet")
    with torch.device("meta"):
        shapes = ip_adapter_shapes(UNet2DConditionModel.from_config(config), 1280)
    expected = json.loads((shared / "model-configs/ip-adapter-keys.json").read_bytes())["shapes"]["ip-adapter_sdxl"]
    assert {key: list(shape) for key, shape in shapes.items()} == expected


@pytest.fixture
def small_pack(tmp_path, mini):
    for role in ("backbone", "image_encoder"):
        shutil.copytree(locate(mini, role), tmp_path / "configs" / SDXL.model(role).hub / SDXL.model(role).path)
    yield write_random_pack(tmp_path / "configs", tmp_path / "pack", reward_sizes=(64, 1, 64, 1))
    shutil.rmtree(tmp_path / "pack")


@pytest.fixture
def full_pack(tmp_path, shared):
    yield write_random_pack(shared / "model-configs", tmp_path / "pack", "cuda" if torch.cuda.is_available() else "cpu")
    shutil.rmtree(tmp_path / "pack")


@pytest.mark.slow
@pytest.mark.timeout(7200)
@pytest.mark.parametrize(("pack", "canvas"), [("small_pack", 128), ("full_pack", 512)])
def test_ql_run_takes_random_weights_through_every_stage(request, tmp_path, pack, canvas):
    scene = draw_scene(0, count=2, label="dog")
    scene.picture.resize((512, 512)).save(tmp_path / "dogs.png")
    row = {"image": "dogs.png", "caption": "two dogs", "boxes": [one.box for one in scene.objects]}
    (tmp_path / "manifest.jsonl").write_text(json.dumps(row))
    (tmp_path / "edits.txt").write_text("turn them into cats")
    changes = [
        f"canvas.size={canvas}",
        "finetune.steps=2",
        "edit.steps=2",
        "anchored.steps=2",
        "anchored.rounds=1",
        "runtime.dtype=bfloat16",
    ]
    ql(
        *("run", tmp_path / "manifest.jsonl", "-i", tmp_path / "edits.txt", "--store", tmp_path / "store"),
        *("--models", request.getfixturevalue(pack), "--methods", "anchored,paper"),
        *(f"--set={change}" for change in changes),
    )
    rows = json.loads(ql("sql", "SELECT * FROM latest", "--store", tmp_path / "store", "--format", "json"))
    assert sorted((row["method"], row["status"], row["oa"]) for row in rows) == [
        ("anchored", "ok", 0),
        ("paper", "ok", 0),
    ]
    for row in rows:
        assert None not in (row["adapter_key"], row["clip_score"], row["image_reward"], row["kept_psnr"])
        assert (tmp_path / "store" / row["output"]).is_file()
