"""Pixels that go on top of a picture, each with the object that they show."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from PIL import Image, ImageChops

from qlcore.layout import Instance
from qlcore.occlusion import in_front
from qlcore.retouch.crops import Crop, Size
from qlcore.retouch.cutouts import Cutout
from qlcore.retouch.pixels import blur, to_bytes


@dataclass(frozen=True)
class Layer:
    parts: tuple[Cutout, ...]
    """From the bottom up, such as a shadow and its object."""
    instance: Instance
    depth: float
    """Layers are laid down in rising order of this."""
    donor: str | None = None
    """The key of the bank's object that it shows."""
    held: Mapping[Instance, Instance] = field(default_factory=dict)
    """Objects that came along inside a moved one, each with its new label."""
    seen: Instance | None = None
    """What the detector made of a drawn object, close up."""


def compose(ground: Image.Image, layers: Iterable[Layer]) -> Image.Image:
    """Every pixel that no layer reaches stays exactly as it is."""
    picture = ground.copy()
    for layer in sorted(layers, key=lambda layer: layer.depth):
        for part in layer.parts:
            picture.paste(part.image, part.corner, part.image)
    return picture


def standing(
    cutout: Cutout, shadow: Cutout | None, planned: Instance, staying: Sequence[Instance], frame: Size
) -> Layer | None:
    """The cutout as `planned`, behind those of the picture's objects that are nearer. None if nothing of it shows."""
    nearer = [one for one in staying if one.mask is not None and not one.crowd and in_front(one, planned)]
    cutout = _behind(cutout, nearer, frame)
    instance = cutout.crop(frame).instance(planned, np.asarray(cutout.image.getchannel("A")) > 127)
    parts = (_behind(shadow, nearer, frame), cutout) if shadow else (cutout,)
    return Layer(parts, instance, planned.box[3]) if instance else None


def from_alpha(image: Image.Image, alpha_HW: np.ndarray, crop: Crop) -> Cutout:
    """An RGB picture of the crop's size, with an opacity in 0..1."""
    image.putalpha(Image.fromarray(to_bytes(255 * alpha_HW.astype(np.float32))))
    return Cutout(image, crop.box_px[:2])


def _behind(cutout: Cutout, nearer: Sequence[Instance], frame: Size) -> Cutout:
    hidden_HW = cutout.crop(frame).mask(nearer)
    if not hidden_HW.any():
        return cutout
    image = cutout.image.copy()
    shown = Image.fromarray(blur(np.uint8(255) * ~hidden_HW, 0.7))
    image.putalpha(ImageChops.multiply(image.getchannel("A"), shown))
    return Cutout(image, cutout.corner)
