"""Turning a diffusers pipeline's output into a method's result."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from qlcore.errors import ItemError
from qlcore.methods.request import Edited, EditRequest


def at_source_size(
    pixels_HWC: NDArray[np.float32], request: EditRequest, unet_passes: int | None = None
) -> Edited | ItemError:
    """From pixels in 0..1. A pipeline's own conversion would turn NaN into a black picture."""
    if not np.isfinite(pixels_HWC).all():
        return ItemError("The pipeline gave non-finite pixels. Change runtime.dtype.")
    picture = Image.fromarray((pixels_HWC * 255).round().astype(np.uint8))
    return Edited(picture=picture.resize(request.picture.size, Image.Resampling.LANCZOS), unet_passes=unet_passes)
