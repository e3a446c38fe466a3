"""What the inpainter learns to fill: a scene, a hole in it, and the prompt that says what belongs there."""

import cv2
import numpy as np
from numpy.typing import NDArray

from qlcore.datasets.scenes import CLASSES, MOST_OBJECTS, PLACES, SIZE, Scene, choose_labels, compose, sprites
from qlcore.language.captions import counted
from qlcore.layout import cover

Mask = NDArray[np.bool_]


def draw_example(seed: int, index: int) -> tuple[NDArray[np.uint8], Mask, str]:
    """A picture, its hole and its prompt."""
    # A stream of its own: no seed of `draw_scene`, which tests and data sets use, gives a training scene.
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(index,)))
    labels = choose_labels(rng, int(rng.integers(1, MOST_OBJECTS + 1)), None, rng.random() < 0.3)
    figures = [sprites()[CLASSES.index(label)] for label in labels]
    scene = compose(rng, labels, figures, PLACES[rng.integers(len(PLACES))])
    choose = (_objects, _background, _empty_ground)[rng.choice(3, p=(0.62, 0.22, 0.16))]
    return np.array(scene.picture), *choose(rng, scene)


def _objects(rng: np.random.Generator, scene: Scene) -> tuple[Mask, str]:
    """The grown boxes of some objects of one class."""
    label = scene.objects[rng.integers(len(scene.objects))].label
    alike = [index for index, one in enumerate(scene.objects) if one.label == label]
    count = len(alike) if rng.random() < 0.45 else int(rng.integers(1, min(len(alike), 3) + 1))
    chosen = rng.permutation(alike)[:count]
    hole_HW, margin, extra = np.zeros((SIZE, SIZE), bool), rng.uniform(0, 0.14), rng.uniform(0, 3)
    for index in chosen:
        low, high = np.multiply(scene.objects[index].box, SIZE).reshape(2, 2)
        reach = margin * (high - low) + extra
        (x0, y0), (x1, y1) = np.round([low - reach, high + reach]).clip(0, SIZE).astype(int)
        hole_HW[y0:y1, x0:x1] = True
    others = [one for index, one in enumerate(scene.objects) if index not in chosen]
    if rng.random() < 0.8:
        hole_HW &= ~cover(others, (SIZE, SIZE))
    words = counted(label, count)
    return hole_HW, f"{words} {scene.place}" if rng.random() < 0.15 else words


def _background(rng: np.random.Generator, scene: Scene) -> tuple[Mask, str]:
    """All but the objects. Those that the prompt names are there already."""
    hole_HW = _grown(~cover(scene.objects, (SIZE, SIZE)), int(rng.integers(3)))
    return hole_HW, scene.place if rng.random() < 0.5 else f"{scene.caption} {scene.place}"


def _empty_ground(rng: np.random.Generator, scene: Scene) -> tuple[Mask, str]:
    """Boxes and outlines of the size of objects, where none stands."""
    hole_HW = np.zeros((SIZE, SIZE), bool)
    for _ in range(rng.integers(1, 7)):
        side = int(rng.integers(20, 56))
        x, y = rng.integers(SIZE - side, size=2)
        outline_HW = cv2.resize(sprites()[rng.integers(len(CLASSES))][..., 3], (side, side)) > 0.5
        hole_HW[y : y + side, x : x + side] |= True if rng.random() < 0.5 else _grown(outline_HW, 3)
    return hole_HW & ~_grown(cover(scene.objects, (SIZE, SIZE)), 1), ""


def _grown(mask_HW: Mask, radius: int) -> Mask:
    return cv2.dilate(mask_HW.astype(np.uint8), np.ones((2 * radius + 1,) * 2, np.uint8)) > 0
