"""The arithmetic of a default `sdxl` edit against one call of diffusers' inpainting, without weights or a GPU.

    python -m benchmarks.arithmetic CONFIGS     # a folder with the config files of stable-diffusion-xl-base-1.0

Each network's cost is counted at full size on the meta device. How often `anchored` calls each, repairs included, is
counted by editing the mini pack's scenes with the `sdxl` pack's sampling settings.
"""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
import typer
from diffusers import AutoencoderKL, UNet2DConditionModel
from torch.utils.flop_counter import FlopCounterMode

from qlcore.adapter.finetune import TrainingSample
from qlcore.datasets.scenes import CLASSES, PLACES, draw_scene
from qlcore.diffusion import autoencoder, denoiser
from qlcore.diffusion.blocks import PLAIN
from qlcore.diffusion.text import Prompts
from qlcore.errors import ItemError
from qlcore.language.instructions import parse_instruction
from qlcore.language.nouns import plural
from qlcore.layout import Layout
from qlcore.methods import METHODS
from qlcore.methods.request import EditRequest
from qlcore.models import Models
from qlcore.pack import ModelRef, load_pack
from qlcore.planner import plan_target
from qlcore.settings import resolve

SIDE = 1024
DIFFUSERS_STEPS = 30
WHOLE, OUTER, ENCODE, DECODE = "Whole UNet passes", "Passes of the outer level", "VAE encodings", "VAE decodings"


def teraflop(work: Callable[[], object]) -> float:
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        work()
    return counter.get_total_flops() / 1e12


def on_meta(model_class: Any, folder: Path, *_: object) -> Any:
    changes = {"in_channels": 9} if model_class is UNet2DConditionModel else {}
    with torch.device("meta"):
        model = model_class.from_config(model_class.load_config(folder), **changes)
    for name, module in model.named_modules():
        # Merging an upsampler reads its weights.
        if name.endswith("upsamplers"):
            module.to_empty(device="cpu")
    return model


def costs(configs: Path) -> tuple[dict[str, float], dict[str, float]]:
    """Of one call of each network: ours, and diffusers' own."""
    pack = load_pack("sdxl").model_copy(update={"backbone": ModelRef(folder=configs.resolve())})
    models: Any = SimpleNamespace(pack=pack, device=torch.device("meta"), dtype=torch.float32)
    with patch.object(denoiser, "load_frozen", on_meta), patch.object(autoencoder, "load_frozen", on_meta):
        ours, coder = denoiser.Denoiser(models), autoencoder.Autoencoder(models)
    unet = on_meta(UNet2DConditionModel, configs / "unet").to("meta")
    vae = on_meta(AutoencoderKL, configs / "vae").to("meta")
    ours.unet.to("meta"), coder.vae.to("meta")
    with torch.device("meta"):
        pixels, x, t = torch.empty(1, 3, SIDE, SIDE), torch.empty(1, 9, SIDE // 8, SIDE // 8), torch.empty(1)
        text = Prompts(torch.empty(1, 77, 2048), torch.empty(1, 1280))
        added = {"text_embeds": text.pooled_BD, "time_ids": torch.empty(1, 6)}
    condition = ours.condition(text, 1, (SIDE, SIDE), {})
    deep = ours(x, t, condition).deep_BCHW
    return {
        WHOLE: teraflop(lambda: ours(x, t, condition)),
        OUTER: teraflop(lambda: ours(x, t, condition, PLAIN, deep)),
        ENCODE: teraflop(lambda: coder.encode_pixels(pixels, PLAIN)),
        DECODE: teraflop(lambda: coder.vae.decode(x[:, :4])),
    }, {
        WHOLE: teraflop(lambda: unet(x, t, text.tokens_BND, added_cond_kwargs=added)),
        ENCODE: teraflop(lambda: vae.encode(pixels)),
        DECODE: teraflop(lambda: vae.decode(x[:, :4])),
    }


def calls(pictures: int) -> dict[str, float]:
    """For each edit, over five a picture: two class edits, a scene edit, an addition and a removal."""
    pack, sdxl, method = load_pack("mini"), resolve(load_pack("sdxl").settings), METHODS["anchored"]
    sampling = {"anchored": sdxl.anchored.model_dump(), "inpaint.deep_interval": sdxl.inpaint.deep_interval}
    settings = resolve(pack.settings, sampling)
    models, rng = Models(pack, settings.runtime), np.random.default_rng(0)
    scenes = [draw_scene(seed, count=2 + seed % 8) for seed in range(pictures)]
    samples = [TrainingSample(one.picture, Layout(caption=one.caption, objects=one.objects)) for one in scenes]
    requests = []
    for index, trained in method.train(models, settings, samples):
        if isinstance(trained, ItemError):
            raise trained
        scene = scenes[index]
        into = rng.permutation([label for label in CLASSES if label != scene.objects[0].label])[:2]
        place = rng.choice([place for place in PLACES if place != scene.place])
        for words in (
            *(f"turn them into {plural(label)}" for label in into),
            f"put them {place}",
            "add one",
            "remove one",
        ):
            target = plan_target(samples[index].layout, parse_instruction(words), 0, picture=scene.picture)
            requests.append(EditRequest(picture=scene.picture, target=target, seed=index, adapter=trained.adapter))

    rows: Counter[str] = Counter()

    def counting(owner: type, name: str, kind: Callable[[tuple], str]) -> Any:
        plain = getattr(owner, name)

        def call(*arguments: Any) -> Any:
            rows[kind(arguments)] += len(arguments[1])
            return plain(*arguments)

        return patch.object(owner, name, call)

    with (
        counting(denoiser.Denoiser, "__call__", lambda arguments: OUTER if len(arguments) > 5 else WHOLE),
        counting(autoencoder.Autoencoder, "encode_pixels", lambda _: ENCODE),
        counting(autoencoder.Autoencoder, "decode", lambda _: DECODE),
    ):
        for _, edited in method.edit(models, settings, requests):
            if isinstance(edited, ItemError):
                raise edited
    return {kind: count / len(requests) for kind, count in rows.items()}


def main(configs: Path, pictures: int = 8) -> None:
    (each, theirs_each), ours = costs(configs), calls(pictures)
    # At its default strength, just under 1, the pipeline leaves out the first step and encodes the picture too.
    theirs = {WHOLE: 2 * (DIFFUSERS_STEPS - 1), ENCODE: 2, DECODE: 1}
    print("| | `anchored`: calls | TFLOP each | diffusers: calls | TFLOP each |\n| --- | ---: | ---: | ---: | ---: |")
    for kind in each:
        other = f"{theirs[kind]} | {theirs_each[kind]:.2f}" if kind in theirs else " | "
        print(f"| {kind} | {ours.get(kind, 0):.1f} | {each[kind]:.2f} | {other} |")
    total, their_total = (sum(a[kind] * b[kind] for kind in a) for a, b in ((ours, each), (theirs, theirs_each)))
    print(f"| TFLOP an edit | {total:.0f}, or {total / their_total:.0%} | | {their_total:.0f} | |")


if __name__ == "__main__":
    typer.run(main)
