"""The places of the mini pack's world: a sky with a sun or moon, over shaded ground."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Field = NDArray[np.floating]

# The sky at the top and at the horizon, the ground far and near, and the sun.
PALETTES = {
    "in a meadow": [(90, 160, 235), (190, 225, 250), (120, 190, 85), (60, 140, 55), (255, 240, 150)],
    "on a beach": [(70, 175, 240), (200, 238, 250), (25, 135, 200), (238, 215, 160), (255, 250, 220)],
    "in the snow": [(135, 150, 180), (195, 205, 222), (225, 235, 248), (178, 202, 235), (240, 240, 245)],
    "at night": [(8, 10, 45), (40, 45, 105), (28, 52, 62), (14, 28, 40), (245, 245, 215)],
    "in a desert": [(235, 110, 80), (253, 200, 125), (190, 115, 75), (140, 75, 55), (255, 235, 175)],
    "on a table": [(205, 190, 215), (228, 218, 230), (112, 74, 50), (88, 56, 40), (215, 205, 222)],
}
PLACES = tuple(PALETTES)


def paint_backdrop(rng: np.random.Generator, place: str, size: int) -> Field:
    """A square picture of an empty place, as colours of about 0..1."""
    zenith, haze, far, near, sun = np.divide(PALETTES[place], 255) + rng.uniform(-0.05, 0.05, (5, 3))
    centres = (np.arange(size) + 0.5) / size
    x, y = centres[None, :, None], centres[:, None, None]
    swell = rng.uniform(0.01, 0.05) * np.sin(x * rng.uniform(3, 9) + rng.uniform(0, 6.3))
    horizon = rng.uniform(0.14, 0.32) + swell * (place not in ("on a beach", "on a table"))

    from_sun = np.hypot(x - rng.uniform(0.1, 0.9), y - rng.uniform(0.05, 0.13))
    sky = _mix(_mix(zenith, haze, y / horizon), sun, _edge(rng.uniform(0.03, 0.05) - from_sun, 200))

    below = y - horizon
    # On a beach the far ground is the sea, which ends at a wavy shore.
    nearness = _edge(below - rng.uniform(0.08, 0.18) - swell, 90) if place == "on a beach" else below / (1 - horizon)
    blotches = Image.fromarray(rng.uniform(0.93, 1.07, (8, 5)).astype(np.float32))
    ground = _mix(far, near, nearness) * np.asarray(blotches.resize((size, size), Image.Resampling.BICUBIC))[..., None]
    if place == "on a table":
        plank_gaps = _edge(np.sin(y * rng.uniform(22, 34) + rng.uniform(0, 6.3)) - 0.92, 25)
        ground *= 1 - plank_gaps / 4
    return _mix(sky, ground, _edge(below, 250))


def _mix(start: Field, end: Field, share: Field) -> Field:
    return start + (end - start) * share.clip(0, 1)


def _edge(distance: Field, sharpness: float) -> Field:
    """The logistic step from 0 to 1 at distance 0."""
    return (1 + np.tanh(distance * sharpness / 2)) / 2
