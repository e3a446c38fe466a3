"""Making a copied object look as if the same camera had taken it in the same light."""

from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np
from PIL import Image, ImageFilter

from qlcore.boxes import Box
from qlcore.retouch.crops import Crop
from qlcore.retouch.cutouts import Cutout
from qlcore.retouch.pixels import Pixels, blur, to_array, to_lab, to_picture

TRUST = 0.6
"""How much of a measured difference in light is applied. The rest is taken to be the scenes' own colours."""
GREY_CHROMA = 6
"""A picture whose strongest colours are weaker than this is black and white, or nearly."""
MOST_BLUR = 1.2
MOST_HAZE = 14
"""Levels by which an object's blacks may be lifted."""


@dataclass(frozen=True)
class Light:
    """What a picture is like around one place."""

    white: float
    black: float
    cast: tuple[float, float, float]
    """The light's colour, with a mean of 1."""
    chroma: float
    """Of the picture's strongest colours."""
    surroundings: tuple[float, float, float]
    """Their mean colour, in CIELAB."""
    grain: float

    @classmethod
    def at(cls, picture: Image.Image, box: Box) -> Self:
        near = Crop.around([box], picture.size, 0.7, 8)
        near_HWC, whole_HWC = near.pixels(picture, (48, 48)), Crop.whole(picture.size).pixels(picture, (64, 64))
        both_HWC = np.concatenate([near_HWC.reshape(-1, 1, 3), whole_HWC.reshape(-1, 1, 3)])
        black, white = np.percentile(both_HWC.mean(-1), [1.5, 96])
        # Edges are grey on average even where surfaces are not (van de Weijer et al., 2007).
        edges = np.abs(np.diff(whole_HWC, axis=0)).mean((0, 1)) + np.abs(np.diff(whole_HWC, axis=1)).mean((0, 1)) + 1
        means = both_HWC.mean((0, 1)) + 8
        cast = np.sqrt(edges / edges.mean() * means / means.mean())
        chroma = np.percentile(np.hypot(*to_lab(whole_HWC)[..., 1:].reshape(-1, 2).T), 97)
        middle = Crop.around([(box[0], box[3], box[0], box[3])], picture.size, 0, 64)
        surroundings = tuple(to_lab(near_HWC).mean((0, 1)).tolist())
        return cls(
            float(white),
            float(black),
            tuple(cast.tolist()),
            float(chroma),
            surroundings,
            _grain(middle.pixels(picture)),
        )

    def distance(self, other: "Light") -> float:
        """About 1 between scenes that have nothing in common."""
        colour = float(np.linalg.norm(np.subtract(self.surroundings, other.surroundings) * (0.5, 1, 1))) / 50
        cast = float(np.abs(np.log(np.divide(self.cast, other.cast))).sum())
        return colour + cast + 0.5 * abs(float(np.log((self.white + 20) / (other.white + 20))))


def mean_colour(cutout: Cutout) -> Pixels:
    """In CIELAB."""
    return to_lab(to_array(cutout.image.resize((1, 1), Image.Resampling.BOX).convert("RGB")))[0, 0]


def relit(cutout: Cutout, old: Light, new: Light, scale: float, rng: np.random.Generator) -> Cutout:
    """The cutout, which was enlarged by `scale`, in another place's light and grain."""
    pixels_HWC = to_array(cutout.image.convert("RGB"))
    # A bright scene may have nothing dark in it, which does not make it hazy.
    black = old.black + min(TRUST * (new.black - old.black), MOST_HAZE)
    gain = np.clip((new.white + 10) / (old.white + 10), 0.3, 1.4) ** TRUST
    gain *= 1 - max(black - old.black, 0) / 255
    tint = np.clip(np.divide(new.cast, old.cast) ** TRUST, 0.7, 1.35)
    pixels_HWC -= np.float32(old.black)
    pixels_HWC = cv2.transform(pixels_HWC, np.column_stack([np.diag(gain * tint), black * tint]))
    if new.chroma < GREY_CHROMA < old.chroma:
        pixels_HWC = cv2.transform(pixels_HWC, np.outer(new.cast, (0.3, 0.59, 0.11)))
    if (lacking := new.grain**2 - (old.grain * min(scale, 1 / scale)) ** 2) > 0.25:
        pixels_HWC += np.float32(min(lacking**0.5, 6)) * rng.standard_normal((*pixels_HWC.shape[:2], 1), np.float32)
    image = to_picture(pixels_HWC)
    image.putalpha(cutout.image.getchannel("A"))
    return replace(cutout, image=image)


def focused_like(cutout: Cutout, picture: Image.Image, box: Box) -> Cutout:
    """The cutout blurred a little if it is clearly sharper than the object in the box. It is never sharpened."""
    wanted = _sharpness(Crop.around([box], picture.size).pixels(picture))
    image = cutout.image
    if _sharpness(to_array(image.convert("RGB"))) > 1.3 * wanted:
        for radius in (0.5, 0.8, MOST_BLUR):
            image = cutout.image.convert("RGBa").filter(ImageFilter.GaussianBlur(radius)).convert("RGBA")
            if _sharpness(to_array(image.convert("RGB"))) < 1.15 * wanted:
                break
    return replace(cutout, image=image)


def _sharpness(pixels_HWC: Pixels) -> float:
    """How much steeper the strongest edges are than they would be after a blur."""
    grey_HW = cv2.cvtColor(pixels_HWC, cv2.COLOR_RGB2GRAY)
    fine, coarse = (
        np.percentile(np.abs(cv2.Sobel(blur(grey_HW, sigma), -1, 1, 0)[::2, ::2]), 98) for sigma in (0.5, 2)
    )
    return float((fine + 1) / (coarse + 1))


def _grain(pixels_HWC: Pixels) -> float:
    """The noise's standard deviation, from the smoothest parts, where it is not mixed with texture."""
    rough_HW = np.abs(cv2.Laplacian(cv2.cvtColor(pixels_HWC, cv2.COLOR_RGB2GRAY), -1))
    return float(np.percentile(cv2.blur(rough_HW, (9, 9)), 15)) / 3.6
