"""The few picture sizes on which the UNet works."""

import math

from qlcore.settings import Settings
from qlcore.settings.editing import CanvasSettings

Size = tuple[int, int]

ASPECTS = (1, 1.43, 1 / 1.43, 2.3, 1 / 2.3)
"""Few shapes keep batches full and compiled code reusable. 1.43 lies between the common 4:3 and 3:2."""
SDXL_SHAPES = ((1024, 1024), (1152, 896), (1216, 832), (1344, 768), (1536, 640))
"""Of the shapes that SDXL was trained on, those that its users keep to. Each also stands upright."""
LEAST_SDXL_SIZE = 768


def canvas_size(size: Size, settings: CanvasSettings) -> Size:
    """The (width, height) nearest in shape to `size`."""

    def mismatch(aspect: float) -> float:
        return abs(math.log(aspect * size[1] / size[0]))

    if settings.size >= LEAST_SDXL_SIZE:
        shapes = [*SDXL_SHAPES, *(shape[::-1] for shape in SDXL_SHAPES)]
        across, down = min(shapes, key=lambda shape: mismatch(shape[0] / shape[1]))
        return round(across * settings.size / 1024 / 32) * 32, round(down * settings.size / 1024 / 32) * 32
    aspect = min(ASPECTS, key=mismatch)
    step = 32 if settings.size >= 256 else 16
    width, height = settings.size * math.sqrt(aspect), settings.size / math.sqrt(aspect)
    return round(width / step) * step, round(height / step) * step


def training_size(size: Size, settings: Settings) -> Size:
    """The canvas to which a picture is stretched while its adapter trains."""
    return canvas_size(size, CanvasSettings(size=settings.finetune.size or settings.canvas.size))
