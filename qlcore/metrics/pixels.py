"""Measures that compare a result's pixels with its source's."""

import math
from dataclasses import replace

import numpy as np
from PIL import Image, ImageChops
from scipy.ndimage import distance_transform_edt

from qlcore.edits import Target
from qlcore.layout import Instance, cover, cover_boxes

MAX_PSNR = 100.0
"""Stands for identical pixels, whose PSNR is infinite and could not be averaged."""
EDIT_MARGIN = 0.15
"""An edit may touch this share of an object's size around its box."""
VISIBLE_LEVELS = 18
"""Of 255. Ordinary JPEG moves the mean colour of a cell by less, and an object that comes or goes by more."""


def kept_psnr(source: Image.Image, result: Image.Image, target: Target) -> float | None:
    """PSNR in dB over what had to stay: the objects in a scene edit, all else in a class or count edit."""
    if target.edit.kind == "style":
        return None
    if target.edit.kind == "scene":
        kept_HW = cover(map(_core, target.kept), source.size)
    else:
        kept_HW = ~cover_boxes(target.drawn + target.erased, source.size, EDIT_MARGIN)
    if not kept_HW.any():
        return None
    # A histogram of the differences needs no floating-point copy of a large photograph.
    levels = np.reshape(ImageChops.difference(source, result).histogram(Image.fromarray(kept_HW)), (3, 256)).sum(0)
    error = np.average(np.arange(256) ** 2, weights=levels)
    return min(10 * math.log10(255**2 / error), MAX_PSNR) if error else MAX_PSNR


def _core(instance: Instance) -> Instance:
    """Without its rim, which in a detector's mask is partly the ground that a scene edit must change."""
    if instance.mask is None:
        return instance
    depth_HW = distance_transform_edt(np.pad(instance.mask, 1))[1:-1, 1:-1]
    return replace(instance, mask=depth_HW > depth_HW.max() / 3)


def visible_change(source: Image.Image, result: Image.Image) -> bool:
    """Whether any part of the picture differs by more than re-encoding would explain."""
    cell = max(8, max(source.size) // 128)
    return bool(np.asarray(ImageChops.difference(source.reduce(cell), result.reduce(cell))).max() > VISIBLE_LEVELS)
