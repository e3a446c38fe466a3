"""Giving an object another colour while it keeps its shading, and the parts that never had its main colour."""

import cv2
import numpy as np
from PIL import Image, ImageColor

from qlcore.layout import Instance
from qlcore.retouch.cutouts import Cutout
from qlcore.retouch.layers import from_alpha
from qlcore.retouch.pixels import Pixels, blur, magnitude, resize, to_array, to_lab, to_picture

WORKING_SIDE = 400
PAINTS = {
    "brown": "#7b4a26",
    "blue": "#1266cc",
    "green": "#1f9a38",
    "red": "#e01818",
    "orange": "#ff8000",
    "pink": "#ff8fc0",
}
"""Where what people mean by a name is not its CSS colour."""


def recoloured(picture: Image.Image, one: Instance, colour: str, share: float, leeway: float = 18) -> Cutout | None:
    """`share` is how much of the object changes at least. A dark one may stay `leeway` darker than the colour."""
    cutout = Cutout.lift(picture, [one])
    if cutout is None:
        return None
    crop = cutout.crop(picture.size)
    lab_HWC = to_lab(to_array(cutout.image.convert("RGB")))
    alpha_HW = to_array(cutout.image.getchannel("A")) / np.float32(255)
    size = crop.size_within(WORKING_SIDE)
    weight_HW, lightness = _main_colour(resize(lab_HWC, size), resize(alpha_HW, size) > 0.3, share)

    wanted = to_lab(np.array([[ImageColor.getrgb(PAINTS.get(colour, colour))[:3]]], np.float32))[0, 0]
    # Real paint is neither as pure nor as extreme as the screen's colours, and a thing in shade must not glow.
    own, leeway = np.clip(wanted[0], 12, 88), leeway * min(0.3 + np.hypot(*wanted[1:]) / 50, 1)
    # A dark orange is brown, and a dark pink is red.
    leeway *= 0.4 if wanted[0] > 60 else 1
    middle = float(np.clip(lightness, own - leeway, own + leeway / 2))
    light_HW = _shifted(lab_HWC[..., 0], lightness, middle)
    # Shadows and highlights hold less colour.
    strength_HW = (
        0.82
        * min(middle / own, 1) ** 0.6
        * np.minimum(light_HW / middle, (104 - light_HW) / (104 - middle)).clip(0, 1) ** 0.8
    )
    new_HWC = np.dstack([light_HW, wanted[1] * strength_HW, wanted[2] * strength_HW]).astype(np.float32)
    image = to_picture(255 * cv2.cvtColor(new_HWC, cv2.COLOR_Lab2RGB))
    return from_alpha(image, alpha_HW * resize(weight_HW, crop.size).clip(0, 1), crop)


def _main_colour(lab_HWC: Pixels, mask_HW: np.ndarray, share: float) -> tuple[Pixels, float]:
    """How far each pixel has the object's commonest colour, in light or shade, and that colour's usual lightness."""
    mask_HW = mask_HW if mask_HW.any() else ~mask_HW
    smooth_HWC = blur(lab_HWC, 0.8)
    # Colour over lightness is about the same in light and in shade.
    features_HWC = np.dstack([0.3 * smooth_HWC[..., 0], smooth_HWC[..., 1:] * 70 / (smooth_HWC[..., :1] + 25)])
    samples_NC = features_HWC[mask_HW][:: mask_HW.sum() // 400 + 1]
    alike_N = (np.linalg.norm(samples_NC[:, None] - samples_NC, axis=-1) < 14).sum(1)
    # Between a grey and a colour that are about as common, people call the object by the colour.
    main = samples_NC[(alike_N * (1 + np.hypot(*samples_NC[:, 1:].T) / 40)).argmax()]
    off_HW = magnitude((features_HWC - main).astype(np.float32))
    reach = max(float(np.quantile(off_HW[mask_HW], share)), 16)
    weight_HW = (1 - (off_HW - reach) / (0.5 * reach)).clip(0, 1).astype(np.float32)
    return weight_HW, float(np.median(lab_HWC[..., 0][mask_HW & (off_HW <= reach)]))


def _shifted(light_HW: Pixels, old: float, new: float) -> Pixels:
    """A tone curve that takes `old` to `new`, with the contrast around it kept as far as there is room."""
    below, above = min(1.6, new / max(old, 1)), min(1.3, (100 - new) / max(100 - old, 1))
    return np.float32(new) + (light_HW - old) * np.where(light_HW < old, np.float32(below), np.float32(above))
