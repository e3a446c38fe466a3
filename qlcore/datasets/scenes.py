"""The mini pack's world: up to ten emoji sprites on a backdrop, with exact boxes and masks.

The pack was trained on these scenes, so the ranges here are fixed until it is trained again.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from qlcore.boxes import Box, intersections, to_pixels
from qlcore.datasets.backdrops import PLACES, paint_backdrop
from qlcore.language.captions import describe
from qlcore.layout import Instance

SIZE = 128
MOST_OBJECTS = 10
ATLAS = Path(__file__).with_name("atlas.png")
# About the width over height of each glyph, in the atlas's order. The atlas stores them stretched to squares.
ASPECTS = {
    "dog": 0.95,
    "cat": 0.91,
    "sheep": 1.01,
    "horse": 1.11,
    "cow": 1.18,
    "elephant": 1.09,
    "bird": 1.19,
    "apple": 0.93,
    "orange": 0.99,
    "banana": 0.89,
    "egg": 0.8,
    "donut": 1.2,
}
CLASSES = tuple(ASPECTS)

Sprite = NDArray[np.float32]
"""Square, RGBA in 0..1, with the colour premultiplied by alpha."""


@dataclass(frozen=True, slots=True)
class Scene:
    picture: Image.Image
    objects: tuple[Instance, ...]
    """Back to front, each with the mask of its visible part."""
    caption: str
    """Such as "six dogs": it does not name the place."""
    place: str


def draw_scene(
    seed: int, *, count: int | None = None, label: str | None = None, place: str | None = None, mixed: bool = False
) -> Scene:
    """The scene of a seed, which chooses whatever is not given. A mixed scene splits its count over two classes."""
    rng = np.random.default_rng(seed)
    drawn_count, drawn_place = int(rng.integers(1, MOST_OBJECTS + 1)), PLACES[rng.integers(len(PLACES))]
    labels = choose_labels(rng, drawn_count if count is None else count, label, mixed)
    return compose(rng, labels, [sprites()[CLASSES.index(name)] for name in labels], place or drawn_place)


def choose_labels(rng: np.random.Generator, count: int, label: str | None, mixed: bool) -> list[str]:
    shuffled = [CLASSES[index] for index in rng.permutation(len(CLASSES))]
    first = label or shuffled[0]
    second = next(name for name in shuffled if name != first)
    split = int(rng.integers(1, count)) if mixed and count > 1 else count
    return [first] * split + [second] * (count - split)


def compose(rng: np.random.Generator, labels: Sequence[str], figures: Sequence[Sprite], place: str) -> Scene:
    """Scatter one figure for each label, in a box shaped for that label, over the place."""
    boxes = _scatter(rng, labels)
    colour_HWC = paint_backdrop(rng, place, SIZE)
    owner_HW = np.full((SIZE, SIZE), -1)
    for index, (figure, box) in enumerate(zip(figures, boxes, strict=True)):
        window, patch_HWC = _project(figure[:, ::-1] if rng.random() < 0.5 else figure, box)
        colour_HWC[window] *= 1 - patch_HWC[..., 3:]
        colour_HWC[window] += patch_HWC[..., :3] * rng.uniform(0.88, 1.05)
        owner_HW[window][patch_HWC[..., 3] > 0.5] = index
    objects = []
    for index, (label, box) in enumerate(zip(labels, boxes, strict=True)):
        x0, y0, x1, y1 = to_pixels(box, (SIZE, SIZE))
        objects.append(Instance(label, box, mask=owner_HW[y0:y1, x0:x1] == index))
    picture = Image.fromarray((colour_HWC.clip(0, 1) * 255).round().astype(np.uint8))
    return Scene(picture, tuple(objects), describe(labels), place)


@cache
def sprites() -> tuple[Sprite, ...]:
    """The atlas's figures: one for each class, then things of no class, which detectors must ignore."""
    with Image.open(ATLAS) as atlas:
        side = atlas.height
        cells = [atlas.convert("RGBa").crop((x, 0, x + side, side)) for x in range(0, atlas.width, side)]
    # Near the size at which they are drawn, since bilinear sampling does not smooth.
    small = [cell.resize((40, 40), Image.Resampling.BILINEAR) for cell in cells]
    return tuple((np.asarray(cell) / 255).astype(np.float32) for cell in small)


def _scatter(rng: np.random.Generator, labels: Sequence[str]) -> list[Box]:
    """Boxes of nearly one size, smaller in a crowd, each at the least crowded of many random spots."""
    typical_side = rng.uniform(0.175, min(0.5, 0.62 / max(len(labels), 1) ** 0.5))
    boxes: list[Box] = []
    for label in labels:
        stretch = (ASPECTS[label] * rng.uniform(0.85, 1.18)) ** 0.5
        extent = typical_side * rng.uniform(0.92, 1.08) * np.array([stretch, 1 / stretch])
        corners = rng.uniform((0.01, 0.1), 0.99 - extent, (96, 2))
        spots = np.hstack([corners, corners + extent]).tolist()
        boxes.append(tuple(spots[intersections(spots, boxes).sum(1).argmin()]))
    return boxes


def _project(figure: Sprite, box: Box) -> tuple[tuple[slice, slice], Sprite]:
    """The figure stretched over a box with fractional corners: the pixels that it touches, and its values there."""
    rows, row_weights = _bilinear_weights(box[1], box[3], len(figure))
    columns, column_weights = _bilinear_weights(box[0], box[2], len(figure))
    return (rows, columns), (row_weights @ figure.transpose(2, 0, 1) @ column_weights.T).transpose(1, 2, 0)


def _bilinear_weights(start: float, end: float, texels: int) -> tuple[slice, NDArray[np.float32]]:
    pixels = slice(max(int(start * SIZE) - 1, 0), min(int(end * SIZE) + 2, SIZE))
    positions = ((np.arange(SIZE)[pixels] + 0.5) / SIZE - start) / (end - start) * texels - 0.5
    return pixels, (1 - np.abs(positions[:, None] - np.arange(texels))).clip(min=0).astype(np.float32)
