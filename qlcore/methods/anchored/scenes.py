"""Scene edits: draw the new scene around the objects, then put their own pixels back."""

import numpy as np
from PIL import Image

from qlcore.adapter.baked import BakedAdapter
from qlcore.edits import Target
from qlcore.layout import Instance
from qlcore.methods.anchored.backgrounds import foreground
from qlcore.methods.anchored.canvas import Canvas, refill
from qlcore.methods.anchored.check import Check
from qlcore.methods.anchored.context import EditContext
from qlcore.methods.anchored.repair import Attempt
from qlcore.methods.anchored.scheduling import Steps
from qlcore.retouch.crops import Crop
from qlcore.retouch.cutouts import Cutout
from qlcore.retouch.erasing import erase
from qlcore.retouch.pixels import erode, mix, to_picture

NEUTRAL = 127.5


class Scene:
    """An attempt's state is the scene without the objects' own pixels."""

    def __init__(self, context: EditContext, source: Image.Image, target: Target, adapter: BakedAdapter | None) -> None:
        context.require_inpainter("draw a scene, only use a `background` picture or colour")
        self.context, self.source, self.target, self.adapter = context, source, target, adapter
        self.objects = foreground(target)
        self.cutout = Cutout.lift(source, self.objects) if self.objects else None

    def first(self) -> Steps[Attempt[Image.Image]]:
        canvas = Canvas(self.context, Crop.whole(self.source.size))
        pixels_HWC, free_HW = canvas.pixels(self.source), ~erode(canvas.mask(self.objects), 1)
        # The old scene's colours would show through even the strongest noise.
        start_HWC = mix(pixels_HWC, np.full_like(pixels_HWC, NEUTRAL), free_HW)
        edit, strength = self.target.edit, self.context.settings.anchored.class_strength
        # How the inpainter has changed the objects says nothing of the colours that the new scene should have.
        drawing_HWC = yield from canvas.inpaint(
            start_HWC,
            free_HW,
            scene_prompt(self.target),
            strength,
            self.adapter,
            bool(edit.prompt),
            match_colours=False,
        )
        return self._attempt(to_picture(drawing_HWC).resize(self.source.size, Image.Resampling.LANCZOS))

    def repair(self, best: Attempt[Image.Image], found: Check, round_: int) -> Steps[Attempt[Image.Image] | None]:
        if round_ % 2 or not found.strays:
            return (yield from self.first())
        strays: list[Instance] = yield from self.context.segment(best.picture, found.strays)
        erased = erase(self.context.eraser, best.state, strays, self.objects, round_)
        return self._attempt((yield from refill(self.context, erased.picture, erased.holes, [])))

    def _attempt(self, scene: Image.Image) -> Attempt[Image.Image]:
        picture = scene.copy()
        if self.cutout:
            picture.paste(self.cutout.image, self.cutout.corner, self.cutout.image)
        return Attempt(picture, {one: one for one in self.objects}, scene)


def scene_prompt(target: Target) -> str:
    """The place alone. The objects are there already, and naming them makes an inpainter draw more."""
    return target.edit.prompt or target.edit.scene or target.prompt
