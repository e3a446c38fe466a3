import json
import shutil

import pytest
import torch
from diffusers import UNet2DConditionModel

from benchmarks.fits import run_every_stage
from benchmarks.random_pack import ip_adapter_shapes, write_random_pack
from qlcore.pack import load_pack
from qlcore.weights import locate

SDXL = load_pack("sdxl")


def test_the_full_size_ip_adapter_has_the_published_keys_and_shapes(shared):
    config = UNet2DConditionModel.load_config(shared / "model-configs" / SDXL.backbone.hub / "unet")
    with torch.device("meta"):
        shapes = ip_adapter_shapes(UNet2DConditionModel.from_config(config), 1280)
    expected = json.loads((shared / "model-configs/ip-adapter-keys.json").read_bytes())["shapes"]["ip-adapter_sdxl"]
    assert {key: list(shape) for key, shape in shapes.items()} == expected


@pytest.mark.slow
def test_ql_run_takes_random_weights_in_the_default_packs_layout_through_every_stage(tmp_path, mini):
    for role in ("backbone", "image_encoder"):
        shutil.copytree(locate(mini, role), tmp_path / "configs" / SDXL.model(role).hub / SDXL.model(role).path)
    pack = write_random_pack(tmp_path / "configs", tmp_path / "pack", reward_sizes=(64, 1, 64, 1))
    assert set(SDXL.roles()) - set(load_pack(str(pack)).roles()) == {"open_detector", "open_judge"}
    # The mini pack's text encoders read few tokens.
    small = ["canvas.size=128", "finetune.size=128", "inpaint.prompt={prompt}", "inpaint.negative_prompt=blur"]
    _, rows = run_every_stage(pack, tmp_path / "run", "anchored,paper", small)
    shutil.rmtree(tmp_path / "pack")
    assert sorted((row["method"], row["status"], row["oa"]) for row in rows) == [
        ("anchored", "ok", 0),
        ("paper", "ok", 0),
    ]
    for row in rows:
        assert None not in (row["adapter_key"], row["clip_score"], row["image_reward"], row["kept_psnr"])
        assert (tmp_path / "run/store" / row["output"]).is_file()
