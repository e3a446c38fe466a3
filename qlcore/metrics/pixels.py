"""Measures that compare a result's pixels with its source's."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import Image, ImageChops, ImageColor
from scipy.ndimage import binary_dilation, distance_transform_edt

from qlcore.boxes import to_pixels
from qlcore.edits import Target
from qlcore.layout import Instance, cover, cover_boxes, cover_window
from qlcore.metrics.request import ScoreRequest
from qlcore.models import Models
from qlcore.threads import in_threads

MAX_PSNR = 100.0
"""Stands for identical pixels, whose PSNR is infinite and could not be averaged."""
EDIT_MARGIN = 0.15
"""An edit may touch this share of an object's size around its box."""
VISIBLE_LEVELS = 18
"""Of 255. Ordinary JPEG moves the mean colour of a cell by less, and an object that comes or goes by more."""
GRID = (48, 48)
"""An object's pixels are compared at this size."""
SAME_PATTERN = 0.7
"""Pixels that correlate this well show the same thing, perhaps in another light."""


def measure(models: Models, requests: Sequence[ScoreRequest]) -> list[float | None]:
    return in_threads(lambda request: kept_psnr(request.source, request.result, request.target), requests)


def kept_psnr(source: Image.Image, result: Image.Image, target: Target) -> float | None:
    """PSNR in dB over what had to stay: the objects in a scene edit, all else in an edit of objects."""
    kinds = {target.edit.kind, *(step.edit.kind for step in target.steps)}
    if "style" in kinds:
        return None
    if "scene" in kinds:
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


def replaced(source: Image.Image, result: Image.Image, one: Instance) -> bool:
    """Whether other things are now where an object is in the source or the plan. A change of tone does not count."""
    before_NC, after_NC = _on(source, one), _on(result, one)
    differing = (np.abs(before_NC - after_NC).max(-1) > VISIBLE_LEVELS / 2).mean()
    return bool(differing > 0.3 and _correlation(before_NC, after_NC) < SAME_PATTERN)


def shows(source: Image.Image, old: Instance, result: Image.Image, new: Instance) -> bool:
    """Whether the result has the old object's pixels in the new box, as the source did not."""
    own_NC, moved = _on(source, old), replace(new, mask=old.mask)
    before, after = (np.median(np.abs(_on(picture, moved) - own_NC).max(-1)) for picture in (source, result))
    return bool(after < min(VISIBLE_LEVELS, 0.7 * before))


def only_edits_changed(source: Image.Image, result: Image.Image, target: Target) -> bool:
    """Whether the picture is as it was away from the edited objects and their shadows, so that no more has changed."""
    if any(step.edit.kind in ("scene", "style") for step in target.steps):
        return True
    away_HW = ~cover_boxes(target.drawn + target.erased, GRID, 0.6)
    return bool((_changed(source, result) & away_HW).sum() <= 0.05 * away_HW.sum())


def background_replaced(source: Image.Image, result: Image.Image, target: Target, background: str) -> bool:
    """Whether what lies clear of all objects has become the colour asked for, or, for a picture, has changed.

    For `transparent`, `result` is the alpha channel.
    """
    # Bystanders may go or stay, so they are left out, unless they are all the ground that there is.
    options = ([*target.objects, *target.bystanders], target.objects)
    clear_HW, around_HW = (~binary_dilation(cover(objects, GRID), iterations=2) for objects in options)
    clear_HW = clear_HW if clear_HW.any() else around_HW
    if not clear_HW.any():
        return False
    if background == "picture":
        return bool(_changed(source, result)[clear_HW].mean() > 0.5)
    if background == "transparent":
        return bool((_small(result)[clear_HW] <= 3).mean() >= 0.9)
    colour = ImageColor.getrgb(background)[:3]
    before, after = (np.abs(_small(picture) - colour).max(-1) <= 3 for picture in (source, result))
    return bool(after[clear_HW].mean() >= 0.9 and after[around_HW].sum() > before[around_HW].sum())


def _small(picture: Image.Image) -> np.ndarray:
    return np.asarray(picture.resize(GRID, Image.Resampling.BOX), np.float32)


def _changed(source: Image.Image, result: Image.Image) -> np.ndarray:
    return np.abs(_small(source) - _small(result)).max(-1) > VISIBLE_LEVELS / 2


def _on(picture: Image.Image, one: Instance) -> np.ndarray:
    """The colours under an object's mask."""
    mask_HW = cover_window([one], one.box, GRID)
    return _small(picture.crop(to_pixels(one.box, picture.size)))[mask_HW if mask_HW.any() else ~mask_HW]


def _correlation(a_NC: np.ndarray, b_NC: np.ndarray) -> float:
    a_NC, b_NC = a_NC - a_NC.mean(0), b_NC - b_NC.mean(0)
    return float((a_NC * b_NC).sum() / (np.linalg.norm(a_NC) * np.linalg.norm(b_NC) + 1e-6))
