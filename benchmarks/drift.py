"""Why two bfloat16 fine-tunes of one picture drift apart: `python -m benchmarks.drift`, on the mini pack."""

from dataclasses import replace
from unittest.mock import patch

import numpy as np
import torch

from qlcore.adapter import finetune
from qlcore.adapter.stack import Example
from qlcore.datasets.scenes import draw_scene
from qlcore.errors import ItemError
from qlcore.layout import Layout
from qlcore.models import Models
from qlcore.pack import load_pack
from qlcore.settings import resolve

STEPS = 12
PICTURES = 3


def losses(dtype: str, learning: bool, rounded_latents: bool = False) -> np.ndarray:
    """Of each picture at each step."""
    pack, encode = load_pack("mini"), finetune.encode
    changes = {"finetune.steps": STEPS, "runtime.dtype": dtype} | (
        {} if learning else {"finetune.learning_rate": 1e-12}
    )
    settings = resolve(pack.settings, changes)
    scenes = map(draw_scene, range(PICTURES))
    samples = [finetune.TrainingSample(one.picture, Layout(caption=one.caption, objects=one.objects)) for one in scenes]

    def rounding(*arguments: object) -> Example:
        example = encode(*arguments)  # type: ignore[arg-type]
        return replace(example, latent_CHW=example.latent_CHW.to(torch.bfloat16).float())

    with patch.object(finetune, "encode", rounding if rounded_latents else encode):
        results = dict(finetune.finetune(Models(pack, settings.runtime), settings, samples))
    return np.array([one.losses for _, one in sorted(results.items()) if not isinstance(one, ItemError)])


def main() -> None:
    exact, still = losses("float32", True), losses("float32", False)
    print("| Against float32: largest difference of a loss, % | Steps 1-4 | 5-8 | 9-12 |\n| --- | ---: | ---: | ---: |")
    for name, tried, reference in (
        ("bfloat16", losses("bfloat16", True), exact),
        ("bfloat16, with a learning rate of nearly 0", losses("bfloat16", False), still),
        ("float32, with only the picture's latents rounded to bfloat16", losses("float32", True, True), exact),
    ):
        largest = np.abs(tried / reference - 1).reshape(PICTURES, 3, -1).max((0, 2))
        print(f"| {name} | " + " | ".join(f"{100 * one:.2f}" for one in largest) + " |", flush=True)


if __name__ == "__main__":
    main()
