"""Style edits: redraw everything part of the way, and less far where that lost or added an object."""

import numpy as np
from PIL import Image

from qlcore.adapter.baked import BakedAdapter
from qlcore.boxes import grow
from qlcore.edits import Target
from qlcore.layout import Instance
from qlcore.methods.anchored.canvas import Canvas
from qlcore.methods.anchored.check import Check
from qlcore.methods.anchored.context import EditContext
from qlcore.methods.anchored.drawing import GENTLER
from qlcore.methods.anchored.repair import Attempt
from qlcore.methods.anchored.scheduling import Steps
from qlcore.retouch.crops import Crop
from qlcore.retouch.pixels import Pixels, blur, feather, mix, spread, to_picture


class Style:
    """An attempt's state is its drawing on the canvas."""

    def __init__(self, context: EditContext, source: Image.Image, target: Target, adapter: BakedAdapter | None) -> None:
        context.require_inpainter("change a picture's style")
        self.context, self.source, self.target, self.adapter = context, source, target, adapter
        self.canvas = Canvas(context, Crop.whole(source.size))
        self.pixels_HWC = self.canvas.pixels(source)

    def first(self) -> Steps[Attempt[Pixels]]:
        return self._attempt((yield from self._draw(self.pixels_HWC, np.ones(self.canvas.size[::-1], bool), 0)))

    def repair(self, best: Attempt[Pixels], found: Check, round_: int) -> Steps[Attempt[Pixels]]:
        free_HW = self.canvas.mask(Instance("", grow(one.box, 0.12)) for one in (*found.lost, *found.strays))
        unit = max(self.canvas.size) / 128
        blend_HW = feather(free_HW, 4 * unit)
        # The source's own objects, in the colours that the style has given to their surroundings.
        tinted_HWC = self.pixels_HWC + blur(spread(best.state - self.pixels_HWC, ~free_HW), unit)
        drawing_HWC = yield from self._draw(mix(best.state, tinted_HWC, blend_HW), free_HW, round_)
        return self._attempt(mix(best.state, drawing_HWC, blend_HW))

    def _draw(self, start_HWC: Pixels, free_HW: np.ndarray, round_: int) -> Steps[Pixels]:
        strength = self.context.settings.anchored.style_strength * GENTLER**round_
        return (yield from self.canvas.inpaint(start_HWC, free_HW, self.target.prompt, strength, self.adapter, True))

    def _attempt(self, drawing_HWC: Pixels) -> Attempt[Pixels]:
        picture = to_picture(drawing_HWC).resize(self.source.size, Image.Resampling.LANCZOS)
        return Attempt(picture, {one: one for one in self.target.kept + self.target.bystanders}, drawing_HWC)
