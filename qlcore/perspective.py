"""How large a new object is at each height of a picture."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from qlcore.boxes import area
from qlcore.layout import Instance
from qlcore.object_sizes import CAMERA_HEIGHT, USUAL
from qlcore.occlusion import cut_by_frame, is_whole

LEAST_DEPTH = {"ground": 0.15, None: 0.35, "table": 0.35}
"""The horizon is put at least this share of the picture above an object, since the camera may be looking down."""
SCALES = (0.4, 2.0)
"""How much smaller or larger than its model an object may be. Perspective is not trusted any further."""
PLAIN_SIDE = 0.24
"""Share of the picture's side that a new object takes where nothing gives the scale."""
SIDES = (0.1, 0.45)
"""The bounds of that share for a class that the picture lacks."""


@dataclass(frozen=True)
class Model:
    """An object of the wanted class as it would look in one place. All lengths are shares of the picture's sides."""

    bottom: float
    width: float
    height: float
    depth: float
    """How far the horizon is above `bottom`. Infinite for things that stand on no surface."""


def models_for(label: str, present: Sequence[Instance], size: tuple[int, int]) -> list[Model]:
    """From the objects of the class, or else from others whose real size is known, or else a plain guess."""
    alike = [one for one in present if one.label == label and not one.crowd]
    if alike:
        if whole := [one for one in alike if is_whole(one, present)]:
            return [_model(label, one.box[3], one.box[2] - one.box[0], one.box[3] - one.box[1]) for one in whole]
        # What shows of a hidden object gives its size roughly, and its shape not at all.
        return [_completed(one, size) for one in alike]
    usual, known = USUAL.get(label), [one for one in present if not one.crowd]
    models = []
    for one in [one for one in known if not cut_by_frame(one.box)] or known:
        other = USUAL.get(one.label)
        if usual and other and other.setting == usual.setting:
            ratio = usual.height * usual.aspect**0.5 / (other.height * other.aspect**0.5)
            models.append(_sized(label, one.box[3], float(np.clip(area(one.box) ** 0.5 * ratio, *SIDES)), size))
    if not models and not usual:
        models = [_sized(label, one.box[3], float(np.clip(area(one.box) ** 0.5, *SIDES)), size) for one in known]
    aloft = usual is not None and usual.setting not in CAMERA_HEIGHT
    return models or [_sized(label, 0.4 if aloft else 0.85, PLAIN_SIDE, size)]


def sizes_at(models: Sequence[Model], bottoms_N: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """The width and height of an object that stands at each height, and whether that is well below the horizon."""
    table_ND = np.array([(one.bottom, one.width, one.height, one.depth) for one in models])
    nearest_ND = table_ND[np.abs(table_ND[:, 0] - bottoms_N[:, None]).argmin(1)]
    scale_N = 1 + (bottoms_N - nearest_ND[:, 0]) / nearest_ND[:, 3]
    return nearest_ND[:, 1:3] * scale_N.clip(*SCALES)[:, None], scale_N >= SCALES[0]


def _model(label: str, bottom: float, width: float, height: float) -> Model:
    usual = USUAL.get(label)
    if usual and usual.setting not in CAMERA_HEIGHT:
        return Model(bottom, width, height, np.inf)
    # The horizon is as far above an object's foot as the camera is above the surface, at the object's own scale.
    depth = height * (CAMERA_HEIGHT[usual.setting] / usual.height if usual else 3)
    return Model(bottom, width, height, max(depth, LEAST_DEPTH[usual.setting if usual else None]))


def _sized(label: str, bottom: float, side: float, size: tuple[int, int], aspect: float | None = None) -> Model:
    aspect = aspect or (USUAL[label].aspect if label in USUAL else 1)
    stretch = (aspect * size[1] / size[0]) ** 0.5
    return _model(label, bottom, side * stretch, side / stretch)


def _completed(one: Instance, size: tuple[int, int]) -> Model:
    seen = (one.box[2] - one.box[0]) * size[0] / ((one.box[3] - one.box[1]) * size[1])
    usual = USUAL[one.label].aspect if one.label in USUAL else seen
    return _sized(one.label, one.box[3], area(one.box) ** 0.5, size, float(np.clip(seen, usual / 1.25, usual * 1.25)))
