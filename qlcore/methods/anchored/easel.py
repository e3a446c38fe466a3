"""One edit's use of the models, and the account of it."""

from collections.abc import Iterable

import numpy as np

from qlcore.adapter.baked import BakedAdapter
from qlcore.canvas import Size
from qlcore.diffusion.pipeline import SampleRequest, passes
from qlcore.layout import Instance, Mask
from qlcore.methods.anchored.scripts import Look, Paint, Script
from qlcore.retouch.healing import heal, match_colours
from qlcore.retouch.pixels import Pixels, dilate, feather, mix, to_array, to_picture
from qlcore.settings import Settings

GENTLER = 0.7
"""Each round's strength against the one before."""


class Easel:
    def __init__(self, settings: Settings, seed: int) -> None:
        self.settings = settings
        self.rng = np.random.default_rng(seed)
        self.attempts, self.passes, self.repair_passes = 1, 0, 0
        self._repairing = False

    def paint(
        self,
        size: Size,
        prompt: str,
        strength: float,
        start: Pixels | None = None,
        free: Mask | None = None,
        adapter: BakedAdapter | None = None,
    ) -> Script[Pixels]:
        """A denoising with a seed of its own. With no prompt there is nothing to guide towards."""
        ours = self.settings.anchored
        sampling = self.settings.edit.model_copy(
            update={
                "steps": ours.steps,
                "guided_share": ours.guided_share if prompt else 0,
                "adapter_share": ours.adapter_share,
            }
        )
        self.passes += passes(sampling, strength)
        self.repair_passes += passes(sampling, strength) * self._repairing
        stroke = SampleRequest(
            size=size,
            prompt=prompt,
            seed=int(self.rng.integers(2**31)),
            adapter=adapter,
            start=None if start is None else to_picture(start),
            free=free,
        )
        return to_array((yield Paint(stroke, sampling, strength)))

    def look(self, pixels_HWC: Pixels, labels: Iterable[str]) -> Script[list[Instance]]:
        """What the layout detector finds, down to faint hints. The judge is never asked."""
        return (yield Look(to_picture(pixels_HWC), frozenset(labels)))

    def erase(self, pixels_HWC: Pixels, hole_HW: Mask, objects_HW: Mask) -> Script[Pixels]:
        """Ground in place of the hole. The denoising for its texture sees no `objects`, or it would copy them."""
        size = hole_HW.shape[1], hole_HW.shape[0]
        unit = max(size) / 128
        hidden_HW = hole_HW | objects_HW
        healed_HWC = heal(pixels_HWC, hidden_HW, dilate(hidden_HW, unit))
        painted_HWC = yield from self.paint(size, "", self.settings.anchored.fill_strength, healed_HWC, hidden_HW)
        painted_HWC = match_colours(painted_HWC, healed_HWC, np.ones_like(hole_HW), 2 * unit)
        return mix(pixels_HWC, mix(painted_HWC, healed_HWC, feather(~hidden_HW, 2 * unit)), hole_HW)

    def begin(self, attempt: int) -> None:
        """Book what follows to this attempt, counting from 1."""
        self.attempts, self._repairing = max(self.attempts, attempt), attempt > 1
