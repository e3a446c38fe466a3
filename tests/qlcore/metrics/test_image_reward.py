import json
import subprocess
import sys

import numpy as np
import pytest
import torch

from qlcore.datasets.scenes import draw_scene
from qlcore.errors import Refused
from qlcore.metrics.image_reward import image_rewards
from qlcore.weights import locate
from tests.support.packs import on_cpu, published, write_pack

PAIRS = [
    (draw_scene(0).picture, "six dogs"),
    (draw_scene(1).picture.resize((640, 427)), "Three sheep and two cows, on a beach."),
    (draw_scene(2).picture.resize((301, 500)), "six dogs"),
]


def reward_pack(folder):
    reward = {"folder": ".", "path": "ImageReward.pt"}
    return write_pack(folder, reward=reward, reward_tokenizer=published("reward_tokenizer"))


@pytest.fixture(scope="module", params=["small", pytest.param("full", marks=pytest.mark.slow)])
def oracle(request, tmp_path_factory, pytestconfig):
    """A pack with the package's random weights, and the package's scores for PAIRS."""
    tools = pytestconfig.rootpath / ".tools/image-reward"
    if not tools.is_dir():
        pytest.skip("the image-reward package is not in .tools/image-reward")
    folder = tmp_path_factory.mktemp("reward")
    pack = reward_pack(folder)
    (folder / "bert-base-uncased").symlink_to(locate(pack, "reward_tokenizer"))
    for number, (picture, _) in enumerate(PAIRS):
        picture.save(folder / f"{number}.png")
    (folder / "pairs.json").write_text(json.dumps([(f"{n}.png", prompt) for n, (_, prompt) in enumerate(PAIRS)]))
    script = pytestconfig.rootpath / "tests/support/image_reward_oracle.py"
    subprocess.run([sys.executable, "-P", script, tools, request.param], cwd=folder, check=True)
    yield pack, json.loads((folder / "rewards.json").read_text())
    (folder / "ImageReward.pt").unlink()


def test_a_batch_equals_the_authors_package_one_by_one(oracle):
    pack, expected = oracle
    *rewards, too_long = image_rewards(on_cpu(pack), [*PAIRS, (PAIRS[0][0], "a dog " * 17)])
    print(f"largest difference {np.abs(np.subtract(rewards, expected)).max():.1e} among {expected}")
    assert np.diff(sorted(expected)).min() > 1e-3
    np.testing.assert_allclose(rewards, expected, atol=2e-5)
    assert too_long is None


@pytest.mark.parametrize("fault", ["missing", "extra", "code"])
def test_a_checkpoint_with_anything_but_the_models_tensors_is_refused(oracle, tmp_path, fault):
    state = {
        key: torch.zeros(()).expand_as(value)
        for key, value in torch.load(locate(oracle[0], "reward"), mmap=True).items()
    }
    if fault == "missing":
        del state["mlp.layers.4.bias"]
    else:
        state["note"] = torch.zeros(1) if fault == "extra" else tmp_path
    torch.save(state, tmp_path / "ImageReward.pt")
    with pytest.raises(Refused, match={"missing": "Missing", "extra": "Unexpected", "code": "Weights only"}[fault]):
        image_rewards(on_cpu(reward_pack(tmp_path)), PAIRS)
