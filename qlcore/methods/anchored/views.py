"""The part of a picture that is being edited, at the UNet's size, and the way back to the source's."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import cv2
import numpy as np
from PIL import Image

from qlcore.boxes import Box, area, enclose, to_pixels
from qlcore.canvas import Size, canvas_size
from qlcore.layout import Instance
from qlcore.retouch.pixels import Pixels, dilate, extent, to_array, to_picture
from qlcore.settings.editing import CanvasSettings

WHOLE: Box = (0.0, 0.0, 1.0, 1.0)
ENLARGED = 0.25
"""The share of a crop's side that a small object takes up."""
LEAST_CROP_PX = 8
"""A smaller crop could lose its object when it is rounded to whole pixels."""


class View:
    def __init__(self, picture: Image.Image, window: Box, settings: CanvasSettings) -> None:
        self.picture = picture
        self._window_px = x0, y0, x1, y1 = to_pixels(window, picture.size)
        self._corner = np.divide((x0, y0, x0, y0), picture.size * 2)
        self._extent = np.divide((x1 - x0, y1 - y0) * 2, picture.size * 2)
        self.size = canvas_size((x1 - x0, y1 - y0), settings)
        self.pixels_HWC = to_array(picture.resize(self.size, Image.Resampling.LANCZOS, self._window_px))

    def inward(self, instances: Iterable[Instance]) -> list[Instance]:
        """Those of the picture's objects that show in the view, in its coordinates and cut at its frame."""
        seen = []
        for instance in instances:
            box = (instance.box - self._corner) / self._extent
            cut: Box = tuple(box.clip(0, 1).tolist())
            if area(cut) == 0:
                continue
            mask = instance.mask
            if mask is not None:
                share = (cut - np.tile(box[:2], 2)) / np.tile(box[2:] - box[:2], 2)
                x0, y0, x1, y1 = to_pixels(tuple(share.tolist()), (mask.shape[1], mask.shape[0]))
                mask = mask[y0:y1, x0:x1]
            seen.append(replace(instance, box=cut, mask=mask))
        return seen

    def merged(self, edited_HWC: Pixels) -> Image.Image:
        """The picture with the view's changes. Every pixel that they do not reach is the source's own."""
        x0, y0, x1, y1 = self._window_px
        size = x1 - x0, y1 - y0
        changed_HW = cv2.inRange(cv2.absdiff(edited_HWC, self.pixels_HWC), (0,) * 3, (0.49999,) * 3) == 0
        if size != self.size:
            changed_HW = dilate(changed_HW, 1)
        # Only the part with the changes is resized. Its margin is a pixel at either size, and one for rounding.
        rows, columns = extent(changed_HW, 1 + 2 * max(np.divide(self.size, size)))
        part = np.divide((columns.start, rows.start, columns.stop, rows.stop), self.size * 2)
        left, top, right, bottom = part_px = to_pixels(tuple(part.tolist()), size)
        box = tuple((np.multiply(part_px, self.size * 2) / (size * 2)).tolist())
        part_size = right - left, bottom - top
        changed = Image.fromarray(changed_HW).convert("L").resize(part_size, Image.Resampling.BILINEAR, box)
        edited = to_picture(edited_HWC).resize(part_size, Image.Resampling.LANCZOS, box)
        result = self.picture.copy()
        result.paste(edited, (x0 + left, y0 + top), changed)
        return result


def windows(boxes: Sequence[Box], size: Size, small: float) -> list[tuple[Box, list[int]]]:
    """Where to edit which boxes: the whole frame for the large ones, and square crops around groups of small ones."""
    left = sorted((i for i, box in enumerate(boxes) if area(box) < small**2), key=lambda i: boxes[i])
    large = [index for index in range(len(boxes)) if index not in left]
    found = [(WHOLE, large)] if large else []
    while left:
        group = [left[0]]
        x0, y0, x1, y1 = np.multiply(boxes[left[0]], size * 2)
        side = max(((x1 - x0) * (y1 - y0)) ** 0.5 / ENLARGED, 1.5 * max(x1 - x0, y1 - y0), LEAST_CROP_PX)
        span = np.minimum(side / np.array(size), 1)
        for index in left[1:]:
            together = enclose(boxes[i] for i in (*group, index))
            if (np.subtract(together[2:], together[:2]) <= 0.85 * span).all():
                group.append(index)
        together = enclose(boxes[i] for i in group)
        corner = ((np.add(together[:2], together[2:]) - span) / 2).clip(0, 1 - span)
        found.append(((*corner.tolist(), *(corner + span).tolist()), sorted(group)))
        left = [index for index in left if index not in group]
    return found
