"""The command line, and the order and length of the parts."""

import shutil
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import torch
import typer

from qlcore.pack import BUILT_IN
from recipe import clip, detectors, inpainter, unet, vae
from recipe.training import TrainingRun

# What trains each part, with its steps, batch size and number of scenes.
# The UNet needs the two parts before it, and the inpainter needs the UNet.
PARTS: dict[str, tuple[Callable[[TrainingRun], None], int, int, int]] = {
    "vae": (vae.train, 10_000, 24, 60_000),
    "clip": (clip.train, 4_000, 384, 120_000),
    "unet": (unet.train, 22_000, 128, 100_000),
    "layout": (detectors.train_layout, 4_000, 48, 40_000),
    "judge": (detectors.train_judge, 3_000, 160, 40_000),
    "inpainter": (inpainter.train, 2_000, 6, 2_400),
}
Part = StrEnum("Part", list(PARTS))  # type: ignore[misc]


def main(
    out: Annotated[Path, typer.Argument(help="Gets mini.yaml, and the weights under mini/.")],
    part: Annotated[list[Part] | None, typer.Option(help="Only this part; may be repeated.")] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="In place of each part's own.")] = None,
    batch: Annotated[int | None, typer.Option(min=2, help="In place of each part's own.")] = None,
    scenes: Annotated[int | None, typer.Option(min=2, help="In place of each part's own.")] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Train the mini pack. `ql run --models OUT/mini.yaml` then uses it."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    # cuDNN's attention can return NaN gradients on Hopper cards.
    torch.backends.cuda.enable_cudnn_sdp(False)
    (out / "mini").mkdir(parents=True, exist_ok=True)
    shutil.copyfile(BUILT_IN / "mini.yaml", out / "mini.yaml")
    for index, (name, (train, own_steps, own_batch, own_scenes)) in enumerate(PARTS.items()):
        if part is None or name in part:
            # Each part has its own scenes, so that the judge shares no picture with the detector that it checks.
            part_seed = seed * len(PARTS) + index
            torch.manual_seed(part_seed)
            train(
                TrainingRun(
                    name=name,
                    folder=out / "mini",
                    device=device,
                    seed=part_seed,
                    steps=steps or own_steps,
                    batch=batch or own_batch,
                    scenes=scenes or own_scenes,
                )
            )


if __name__ == "__main__":
    typer.run(main)
