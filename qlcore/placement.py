"""Finding room for new objects among those that a picture has."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from qlcore.boxes import Box, area, intersections

CANDIDATES = 1500
GAP = 0.012
"""Least distance to other boxes and to the frame."""
LARGE = 0.2
"""Only an object whose side stays above this may shrink much to fit. A small one would become a speck."""
CONCESSIONS = ((0.03, 1.0), (0.12, 1.0), (0.3, 1.0), (0.3, 0.85), (1.0, 0.85), (1.0, 0.75), (1.0, 0.6))
"""Tried in turn: how far below the neighbours' ground a new object may stand, and its size against theirs."""


def place(neighbours: Sequence[Box], obstacles: Sequence[Box], count: int, rng: np.random.Generator) -> list[Box]:
    """`count` boxes that are sized and stand like the neighbours, and overlap nothing; fewer if there is no room."""
    best: list[Box] = []
    for reach, scale in CONCESSIONS:
        # Spread out looks natural, but packed tight leaves room for more.
        for spread in (True, False, False, False):
            placed: list[Box] = []
            while len(placed) < count:
                box = _pick(_candidates(neighbours, reach, scale, rng), [*neighbours, *obstacles, *placed], spread)
                if box is None:
                    break
                placed.append(box)
            if len(placed) == count:
                return placed
            best = max(best, placed, key=len)
    return best


def cut_by_frame(box: Box) -> bool:
    return min(box) < 0.004 or max(box) > 0.996


def supports(box: Box, neighbours: Sequence[Box]) -> bool:
    """Whether the neighbours are on this thing, as cups are on a table. New ones may stand on it too."""
    inside = intersections(neighbours, [box])[:, 0] > [0.7 * area(neighbour) for neighbour in neighbours]
    return bool(inside.mean() >= 0.5 and area(box) > 4 * np.mean([area(neighbour) for neighbour in neighbours]))


def _candidates(neighbours: Sequence[Box], reach: float, scale: float, rng: np.random.Generator) -> NDArray[np.float64]:
    boxes = np.array(neighbours)
    whole = ~np.array([cut_by_frame(box) for box in neighbours])
    # A box that the frame cuts says little about size.
    models = boxes[whole] if whole.any() else boxes
    # Below the neighbours is still ground, whereas above them is soon sky.
    ground = rng.uniform(boxes[:, 3].min() - min(reach / 4, 0.1), min(boxes[:, 3].max() + reach, 1), CANDIDATES)
    # Things on the same ground line are equally far away, so the nearest in ground position gives the size.
    model = models[np.abs(models[:, 3] - ground[:, None]).argmin(1)]
    extent = (model[:, 2:] - model[:, :2]).T
    least = np.minimum(LARGE / np.sqrt(extent.prod(0)), 0.8)
    width, height = extent * np.maximum(scale, least) * rng.uniform(0.94, 1.04, CANDIDATES)
    left = rng.uniform(0, 1, CANDIDATES) * (1 - width)
    candidates = np.stack([left, ground - height, left + width, ground], 1)
    return candidates[((candidates >= GAP) & (candidates <= 1 - GAP)).all(1)]


def _pick(candidates: NDArray[np.float64], taken: Sequence[Box], spread: bool) -> Box | None:
    others = np.array(taken)[None]
    apart = np.maximum(candidates[:, None, :2] - others[..., 2:], others[..., :2] - candidates[:, None, 2:])
    clearance = apart.max(-1).min(-1)
    free = clearance >= GAP
    if not free.any():
        return None
    wanted = (candidates[:, 2] - candidates[:, 0]) / 3 if spread else 0
    x0, y0, x1, y1 = candidates[np.where(free, np.abs(clearance - wanted), np.inf).argmin()].tolist()
    return x0, y0, x1, y1
