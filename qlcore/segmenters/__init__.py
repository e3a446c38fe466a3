"""Masks from boxes. Importing this package loads no torch."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Protocol

import numpy as np
from PIL import Image

from qlcore.boxes import Box
from qlcore.layout import Instance, Mask

if TYPE_CHECKING:
    from qlcore.models import Models

CONTAINERS = frozenset({"cup", "bowl", "wine glass", "vase", "sink", "toilet"})
"""A segmenter may outline a cup without its coffee."""


class Segmenter(Protocol):
    def __call__(self, picture: Image.Image, boxes: Sequence[Box], /) -> list[Mask | None]:
        """The shape of the object in each box, spanning exactly that box. None where it finds none."""


def load_segmenter(models: Models) -> Segmenter:
    from qlcore.segmenters.sam import Sam
    from qlcore.weights import locate

    return Sam(locate(models.pack, "segmenter"), models.device)


def with_masks(models: Models, picture: Image.Image, instances: Sequence[Instance]) -> list[Instance]:
    """The instances with the best masks to be had: the user's own, else the segmenter's, else the detector's."""
    shaped = list(instances)
    asked = [index for index, one in enumerate(shaped) if not one.crowd and (one.mask is None or one.score < 1)]
    if asked and models.pack.segmenter:
        masks = models.get(load_segmenter)(picture, [shaped[index].box for index in asked])
        for index, mask_HW in zip(asked, masks, strict=True):
            if mask_HW is not None:
                filled_HW = _with_contents(mask_HW) if shaped[index].label in CONTAINERS else mask_HW
                shaped[index] = replace(shaped[index], mask=filled_HW)
    return shaped


def _with_contents(mask_HW: Mask) -> Mask:
    """With the holes that reach the middle filled. One at the side is a handle's."""
    from scipy import ndimage

    holes_HW, _ = ndimage.label(ndimage.binary_fill_holes(mask_HW) & ~mask_HW)
    middle = holes_HW[:, mask_HW.shape[1] // 2]
    return mask_HW | np.isin(holes_HW, middle[middle > 0])
