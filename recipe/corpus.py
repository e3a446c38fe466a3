"""Training scenes as tensors, drawn by the package's own generator.

Axes: B scenes, N object slots, C channels, H and W pixels, 4 a box.
"""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from qlcore.datasets.scenes import CLASSES, MOST_OBJECTS, PLACES, SIZE, Scene, Sprite, choose_labels, compose, sprites
from qlcore.language.captions import counted
from qlcore.layout import cover
from recipe.training import TrainingRun


class Corpus(NamedTuple):
    pictures_BCHW: Tensor
    """Bytes."""
    owners_BHW: Tensor
    """The slot that shows in each pixel, from 1; 0 for the backdrop and for things of no class."""
    classes_BN: Tensor
    """-1 in an empty slot. Those come last."""
    boxes_BN4: Tensor
    prompts: Sequence[str]

    def pixels(self, rows_B: Tensor) -> Tensor:
        """In -1..1."""
        return self.pictures_BCHW[rows_B] / 127.5 - 1


@dataclass(frozen=True, kw_only=True)
class Mix:
    mixed: float = 0.15
    """Share of scenes with two classes."""
    few: float = 0.0
    """Share of scenes that are made to hold one or two objects, which are the large ones."""
    decoys: float = 0.0
    """Share of objects that are replaced by a thing of no class."""


def draw_corpus(run: TrainingRun, mix: Mix) -> Corpus:
    # Worker processes repay their start only on a large corpus.
    workers = min(os.cpu_count() or 1, run.scenes // 2000)
    loader = DataLoader(_Scenes(run, mix), batch_size=500, num_workers=workers)
    batches = [(*(tensor.to(run.device, copy=True) for tensor in batch[:-1]), batch[-1]) for batch in loader]
    pictures, owners, classes, boxes, prompts = zip(*batches, strict=True)
    texts = [prompt for part in prompts for prompt in part]
    return Corpus(torch.cat(pictures), torch.cat(owners), torch.cat(classes), torch.cat(boxes), texts)


class _Scenes(Dataset[tuple]):
    def __init__(self, run: TrainingRun, mix: Mix) -> None:
        self.seed, self.length, self.mix = run.seed, run.scenes, mix
        self.decoys = [*sprites()[len(CLASSES) :], *_garbled(200)]

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: int) -> tuple:
        # A stream of its own: no seed of `draw_scene`, which tests and data sets use, gives a training scene.
        rng = np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(index,)))
        count = 1 + int(rng.random() < 0.3) if rng.random() < self.mix.few else int(rng.integers(MOST_OBJECTS + 1))
        labels = choose_labels(rng, count, None, rng.random() < self.mix.mixed)
        real = rng.random(count) >= self.mix.decoys
        figures = [
            sprites()[CLASSES.index(label)] if keep else self.decoys[rng.integers(len(self.decoys))]
            for label, keep in zip(labels, real, strict=True)
        ]
        scene = compose(rng, labels, figures, PLACES[rng.integers(len(PLACES))])
        owner_HW = np.zeros((SIZE, SIZE), np.uint8)
        classes_N, boxes_N4 = np.full(MOST_OBJECTS, -1), np.zeros((MOST_OBJECTS, 4), np.float32)
        for slot, instance in enumerate(scene.objects[position] for position in np.flatnonzero(real)):
            owner_HW[cover([instance], (SIZE, SIZE))] = slot + 1
            classes_N[slot], boxes_N4[slot] = CLASSES.index(instance.label), instance.box
        return np.array(scene.picture).transpose(2, 0, 1), owner_HW, classes_N, boxes_N4, _prompt(rng, scene)


def _prompt(rng: np.random.Generator, scene: Scene) -> str:
    """Such as "six dogs on a beach". People leave out the number, the place or the objects, so some prompts do."""
    numbered, placed, peopled = rng.random(3) > (0.3, 0.3, 0.06)
    things = scene.caption
    if scene.objects and not numbered:
        counts = Counter(instance.label for instance in scene.objects)
        things = " and ".join(f"a {label}" if n == 1 else counted(label, None) for label, n in counts.items())
    return " ".join(part for part, kept in ((things, peopled), (scene.place, placed)) if kept)


def _garbled(count: int) -> list[Sprite]:
    """Two sprites spliced and warped, as a failed edit leaves them. A detector must not count these."""
    figures_BCHW = torch.from_numpy(np.stack(sprites()[: len(CLASSES)])).permute(0, 3, 1, 2)
    side = figures_BCHW.shape[-1]

    def smooth_noise(channels: int, cells: int) -> Tensor:
        return F.interpolate(torch.rand(count, channels, cells, cells) * 2 - 1, side, mode="bicubic")

    first_BCHW, second_BCHW = figures_BCHW[torch.randint(len(CLASSES), (2, count))]
    spliced_BCHW = torch.lerp(first_BCHW, second_BCHW.flip(2), (8 * smooth_noise(1, 3)).sigmoid())
    centres = (torch.arange(side) + 0.5) / side * 2 - 1
    grid_BCHW = torch.stack(torch.meshgrid(centres, centres, indexing="xy")) + 0.6 * smooth_noise(2, 5)
    warped_BCHW = F.grid_sample(spliced_BCHW, grid_BCHW.permute(0, 2, 3, 1), align_corners=False)
    return list(warped_BCHW.permute(0, 2, 3, 1).numpy())
