"""The few picture sizes on which the UNet works."""

import math

from qlcore.settings.editing import CanvasSettings

Size = tuple[int, int]

ASPECTS = (1, 1.43, 1 / 1.43, 2.3, 1 / 2.3)
"""Few shapes keep batches full and compiled code reusable. 1.43 lies between the common 4:3 and 3:2."""


def canvas_size(size: Size, settings: CanvasSettings) -> Size:
    """The (width, height) nearest in shape to `size`. The whole frame is stretched to it, never cropped."""
    aspect = min(ASPECTS, key=lambda aspect: abs(math.log(aspect * size[1] / size[0])))
    step = 32 if settings.size >= 256 else 16
    width, height = settings.size * math.sqrt(aspect), settings.size / math.sqrt(aspect)
    return round(width / step) * step, round(height / step) * step
