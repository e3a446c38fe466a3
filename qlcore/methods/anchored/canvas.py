"""A part of a picture on the inpainter's canvas, and the way back. Nothing is stretched."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np
from PIL import Image

from qlcore.adapter.baked import BakedAdapter
from qlcore.boxes import Box, area, enclose
from qlcore.inpainters import inpaint_canvas
from qlcore.layout import Instance, Mask
from qlcore.methods.anchored.context import EditContext
from qlcore.methods.anchored.scheduling import Steps
from qlcore.occlusion import carries
from qlcore.retouch.crops import Crop
from qlcore.retouch.cutouts import Cutout
from qlcore.retouch.layers import from_alpha
from qlcore.retouch.pixels import Pixels, blur, dilate, distance_to, extent, feather, spread, to_picture

FEATHER = 0.1
"""Beyond the mask, a drawing fades out over this share of the mask's size."""
ENLARGED = 0.25
"""The least share of a crop's side that an object takes up."""
LEAST_CROP_PX = 8


class Canvas:
    """The crop is scaled to fit, and what is left of the canvas is filled by mirroring it."""

    def __init__(self, context: EditContext, crop: Crop) -> None:
        self.context, self.crop = context, crop
        self._padded = inpaint_canvas(context.pack, context.settings, crop.size)
        self.scale = float(np.divide(self._padded, crop.size).min())
        self.size = max(round(crop.size[0] * self.scale), 1), max(round(crop.size[1] * self.scale), 1)

    def pixels(self, picture: Image.Image) -> Pixels:
        return self.crop.pixels(picture, self.size)

    def mask(self, instances: Iterable[Instance]) -> Mask:
        return self.crop.mask(instances, self.size)

    def inpaint(
        self,
        pixels_HWC: Pixels,
        mask_HW: Mask,
        prompt: str,
        strength: float,
        adapter: BakedAdapter | None = None,
        verbatim: bool = False,
        match_colours: bool = True,
    ) -> Steps[Pixels]:
        """The inpainter's answer, by default less the drift in colour that it shows well outside the mask."""
        width, height = self.size
        border = (0, self._padded[1] - height, 0, self._padded[0] - width, cv2.BORDER_REFLECT)
        padded_HWC, padded_HW = (cv2.copyMakeBorder(array, *border) for array in (pixels_HWC, mask_HW.view(np.uint8)))
        answer_HWC = yield from self.context.inpaint(padded_HWC, padded_HW > 0, prompt, strength, adapter, verbatim)
        drawing_HWC = np.ascontiguousarray(answer_HWC[:height, :width])
        outside_HW = ~dilate(mask_HW, _feather_px(mask_HW))
        if not match_colours or outside_HW.mean() < 0.02:
            return drawing_HWC
        # Even held latents decode to shifted colours, since the VAE normalises over the whole picture.
        return drawing_HWC + blur(spread(pixels_HWC - drawing_HWC, outside_HW), max(self.size) / 40)

    def cutout(self, drawing_HWC: Pixels, mask_HW: Mask, guarded: Sequence[Instance]) -> Cutout:
        """All of the drawing in the mask and its feathered rim, at the picture's size, but for `guarded` objects."""
        alpha_HW = feather(mask_HW, _feather_px(mask_HW))
        rows, columns = extent(alpha_HW > 0, 2)
        shares = np.divide((columns.start, rows.start, columns.stop, rows.stop), self.size * 2).clip(0, 1)
        part = Crop.around([self.crop.outward(Instance("", tuple(shares.tolist()))).box], self.crop.frame)
        part = part.within(self.crop)
        box = tuple(
            (np.subtract(part.box_px, self.crop.box_px[:2] * 2) * (self.size * 2) / (self.crop.size * 2)).tolist()
        )
        image = to_picture(drawing_HWC).resize(part.size, Image.Resampling.LANCZOS, box)
        opacity_HW = np.asarray(Image.fromarray(alpha_HW).resize(part.size, Image.Resampling.BILINEAR, box))
        return from_alpha(image, opacity_HW * ~part.mask(guarded), part)


def close_up(context: EditContext, boxes: Sequence[Box], frame: tuple[int, int]) -> Crop:
    """A square crop around the boxes: as near to the canvas's own resolution as leaves them a fair share of it."""
    x0, y0, x1, y1 = np.multiply(enclose(boxes), frame * 2)
    own = max(area(box) * frame[0] * frame[1] for box in boxes) ** 0.5
    native = min(inpaint_canvas(context.pack, context.settings, (1, 1)))
    side = max(min(native, own / ENLARGED), 1.7 * max(x1 - x0, y1 - y0), LEAST_CROP_PX)
    span = np.minimum(round(side), frame)
    corner = ((np.add((x0, y0), (x1, y1)) - span) / 2).round().clip(0, np.subtract(frame, span))
    return Crop(tuple(np.concatenate([corner, corner + span]).astype(int).tolist()), frame)


def refill(
    context: EditContext, picture: Image.Image, holes: Sequence[Instance], staying: Sequence[Instance]
) -> Steps[Image.Image]:
    """Let the inpainter improve an eraser's fill. The picture is changed in place."""
    for hole in holes:
        canvas = Canvas(context, close_up(context, [hole.box], picture.size))
        mask_HW = canvas.mask([hole])
        if mask_HW.any():
            strength = context.settings.anchored.fill_strength
            drawing_HWC = yield from canvas.inpaint(canvas.pixels(picture), mask_HW, "", strength)
            cutout = canvas.cutout(drawing_HWC, mask_HW, [one for one in staying if not carries(one, hole)])
            picture.paste(cutout.image, cutout.corner, cutout.image)
    return picture


def _feather_px(mask_HW: Mask) -> float:
    """From the mask's depth, so that several small objects get the rim of one."""
    depth = float(distance_to(~np.pad(mask_HW, 1)).max())
    return float(np.clip(2 * FEATHER * depth, 2, max(max(mask_HW.shape) / 32, 2)))
