"""One edit's use of the models, and the count of it."""

from collections.abc import Iterable, Sequence

import numpy as np
from PIL import Image

from qlcore.adapter.baked import BakedAdapter
from qlcore.detectors.overlap import borrow_masks
from qlcore.erasers import Eraser
from qlcore.errors import ItemError
from qlcore.inpainters import InpaintRequest
from qlcore.layout import Instance, Mask
from qlcore.methods.anchored.scheduling import DetectRequest, SegmentRequest, Steps
from qlcore.methods.request import EditRequest
from qlcore.pack import Pack
from qlcore.retouch.pixels import Pixels, to_array, to_picture
from qlcore.settings import Settings


class EditContext:
    def __init__(
        self, pack: Pack, settings: Settings, request: EditRequest, eraser: Eraser, classes: frozenset[str] | None
    ) -> None:
        """`classes` are those that the detector can find. None: any."""
        self.pack, self.settings, self.request, self.eraser = pack, settings, request, eraser
        self.rng = np.random.default_rng(request.seed)
        self.attempts, self.passes, self.repair_passes = 1, 0, 0
        self._classes = classes
        self._repairing = False

    def begin(self, attempt: int) -> None:
        """Count what follows towards this attempt, from 1."""
        self.attempts, self._repairing = max(self.attempts, attempt), attempt > 1

    def findable(self, labels: Iterable[str]) -> frozenset[str]:
        return frozenset(labels) if self._classes is None else self._classes.intersection(labels)

    def require_inpainter(self, purpose: str) -> None:
        if not self.pack.draws:
            raise ItemError(f"The {self.pack.name} pack has no inpainter, so it cannot {purpose}. Use --models sdxl.")

    def detect(self, picture: Image.Image, labels: Iterable[str]) -> Steps[list[Instance]]:
        """What the layout detector finds of these classes, down to faint hints. The judge is never asked."""
        asked = frozenset(labels)
        found = (yield DetectRequest(picture, asked)) if asked else []
        return [one for one in found if one.label in asked]

    def segment(self, picture: Image.Image, instances: Sequence[Instance]) -> Steps[list[Instance]]:
        return (yield SegmentRequest(picture, instances)) if instances and self.pack.segmenter else list(instances)

    def outline(self, picture: Image.Image, instances: Sequence[Instance]) -> Steps[list[Instance]]:
        """Labelled boxes with the segmenter's masks, or else the detector's."""
        if self.pack.segmenter:
            return (yield from self.segment(picture, instances))
        return borrow_masks(instances, (yield DetectRequest(picture, frozenset())))

    def inpaint(
        self,
        pixels_HWC: Pixels,
        mask_HW: Mask,
        prompt: str,
        strength: float,
        adapter: BakedAdapter | None = None,
        verbatim: bool = False,
    ) -> Steps[Pixels]:
        """The inpainter's raw answer, with a seed of its own."""
        seed = int(self.rng.integers(2**31))
        answer = yield InpaintRequest(to_picture(pixels_HWC), mask_HW, prompt, strength, seed, adapter, verbatim)
        self.passes += answer.passes
        self.repair_passes += answer.passes * self._repairing
        return to_array(answer.picture)
