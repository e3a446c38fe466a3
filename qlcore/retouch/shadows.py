"""The soft shadow that an object has wherever the light comes from: where it meets the ground."""

import numpy as np
from PIL import Image

from qlcore.object_sizes import CAMERA_HEIGHT, USUAL
from qlcore.retouch.crops import Crop
from qlcore.retouch.cutouts import Cutout
from qlcore.retouch.pixels import blur, to_bytes

WORKING_SIDE = 128
CONTACT, AMBIENT = 0.5, 0.22
"""How dark it is at the very feet, and under the body."""


def ground_shadow(cutout: Cutout, label: str, picture: Image.Image) -> Cutout | None:
    """None for what hangs or flies."""
    own = cutout.crop(picture.size)
    if (label in USUAL and USUAL[label].setting not in CAMERA_HEIGHT) or _in_the_sky(own, picture):
        return None
    crop = Crop.around([own.box], picture.size, 0.15, 1)
    size = crop.size_within(WORKING_SIDE)
    alpha = Image.new("L", crop.size)
    alpha.paste(cutout.image.getchannel("A"), tuple(np.subtract(cutout.corner, crop.box_px[:2]).tolist()))
    alpha_HW = np.asarray(alpha.resize(size, Image.Resampling.BOX), np.float32) / 255
    scale = size[1] / crop.size[1]
    side, bottom = scale * (own.size[0] * own.size[1]) ** 0.5, scale * (own.box_px[3] - crop.box_px[1])
    rows_HW = np.arange(size[1], dtype=np.float32)[:, None]

    # Only the lowest parts touch the ground, and their shadow shows just beneath them.
    low_HW = alpha_HW * (1 - (bottom - rows_HW) / (0.3 * side)).clip(0, 1)
    contact_HW = blur(np.roll(low_HW, max(round(0.02 * side), 1), 0), max(0.02 * side, 0.6))
    # The body keeps the sky's light from a flat patch under it.
    width_W = (alpha_HW[max(int(bottom - 0.6 * side), 0) :].sum(0) / (0.25 * side)).clip(0, 1)
    band_HW = np.exp(-0.5 * ((rows_HW - bottom + 0.06 * side) / (0.05 * side)) ** 2)
    ambient_HW = blur((band_HW * width_W).astype(np.float32), max(0.05 * side, 0.6))
    darkness_HW = 1 - (1 - CONTACT * contact_HW) * (1 - AMBIENT * ambient_HW)

    image = Image.new("RGBA", crop.size)
    darkness = Image.fromarray(to_bytes(255 * (darkness_HW - 0.01).astype(np.float32)))
    image.putalpha(darkness.resize(crop.size, Image.Resampling.BILINEAR))
    return Cutout(image, crop.box_px[:2])


def _in_the_sky(own: Crop, picture: Image.Image) -> bool:
    x0, _, x1, y1 = own.box
    under_HWC = Crop.around([(x0, y1, x1, y1 + 0.03)], picture.size).pixels(picture, (24, 4))
    red, _, blue = under_HWC.mean((0, 1))
    return bool(y1 < 0.7 and blue > max(110, red - 5) and under_HWC.std((0, 1)).max() < 14)
