import subprocess
import sys
from pathlib import Path

import pytest
from safetensors.torch import load_file

from qlcore.adapter.finetune import TrainingSample, finetune
from qlcore.datasets.scenes import CLASSES, draw_scene
from qlcore.detectors import detect
from qlcore.diffusion.pipeline import SampleRequest, generate
from qlcore.layout import Layout
from qlcore.models import Models
from qlcore.pack import BUILT_IN, load_pack
from qlcore.settings import resolve


def shapes(folder):
    """Every tensor but the token embeddings, whose number depends on how the tokenizer's merges fell."""
    return {
        (path.relative_to(folder), name.removeprefix("text_model.")): (tensor.shape, tensor.dtype)
        for path in folder.rglob("*.safetensors")
        for name, tensor in load_file(path).items()
        if "token_embedding" not in name
    }


@pytest.mark.slow
def test_every_part_trains_from_nothing_into_a_pack_like_the_shipped_one(tmp_path):
    command = [sys.executable, "-m", "recipe", tmp_path, "--steps", "3", "--batch", "4", "--scenes", "16"]
    subprocess.run(command, cwd=Path(__file__).parents[2], check=True)
    assert shapes(tmp_path / "mini") == shapes(BUILT_IN / "mini")

    pack = load_pack(str(tmp_path / "mini.yaml"))
    assert pack.backbone.folder.is_relative_to(tmp_path)
    settings = resolve(pack.settings, {"finetune.steps": 2, "edit.steps": 2, "runtime.device": "cpu"})
    models, scene = Models(pack, settings.runtime), draw_scene(0)
    training_sample = TrainingSample(
        picture=scene.picture, layout=Layout(caption=scene.caption, objects=scene.objects), checkpoint=None
    )
    [(_, trained)] = finetune(models, settings, [training_sample], None, None)
    request = SampleRequest(
        size=scene.picture.size, prompt="ten elephants and ten donuts in a meadow", seed=0, adapter=trained.adapter
    )
    [(_, picture)] = generate(models, settings.edit, [request])
    assert picture.size == scene.picture.size
    for role in ("detector", "judge"):
        [found] = detect(models, role, [picture], [CLASSES], 1e-4)
        assert found and {item.label for item in found} <= set(CLASSES)
