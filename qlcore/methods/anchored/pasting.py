"""New objects without drawing: whole ones from the bank or the picture, matched to the scene and grounded."""

from collections.abc import Sequence
from dataclasses import replace

from PIL import Image

from qlcore.bank import Donor
from qlcore.edits import Target
from qlcore.errors import ItemError
from qlcore.faults import pair
from qlcore.language.captions import counted
from qlcore.methods.anchored.context import EditContext
from qlcore.methods.anchored.donors import REPEAT, UNRECOGNISED, Lifted, ranked, shortlist
from qlcore.methods.anchored.objects import Layers, staying
from qlcore.methods.anchored.scheduling import Steps
from qlcore.object_sizes import USUAL
from qlcore.occlusion import surrounds
from qlcore.retouch.harmony import Light, focused_like, relit
from qlcore.retouch.layers import Layer, standing
from qlcore.retouch.shadows import ground_shadow

WRITTEN_ON = (
    "stop sign",
    "parking meter",
    "clock",
    "book",
    "bottle",
    "cup",
    "keyboard",
    "remote",
    "cell phone",
    "laptop",
    "tv",
)
MIRRORED = USUAL.keys() - WRITTEN_ON
"""Mirroring would reverse writing, which a user's own class may carry too."""
SPREAD = 0.4
"""Donors whose costs differ by less than this are equally good, and the seed picks among them."""


class Pasting:
    def __init__(self, context: EditContext, source: Image.Image, target: Target, donors: Sequence[Donor]) -> None:
        self.context, self.source, self.target, self.donors = context, source, target, donors
        self.staying = staying(target)
        self._choices: dict[int, list[tuple[float, Lifted]]] = {}
        """For each slot, the donors that it has not tried."""
        self._used: dict[int, Donor] = {}
        self._doubts: dict[Donor, float] = {}

    def make(self, ground: Image.Image, right: Layers, slots: Sequence[int], round_: int) -> Steps[Layers]:
        layers = {}
        for slot in slots:
            planned = self.target.drawn[slot]
            light = Light.at(ground, planned.box)
            if slot not in self._choices:
                lifted = []
                for cost, donor in shortlist(self.donors, planned.box, ground.size):
                    lifted.append((cost, (yield from self._outlined(donor))))
                costs = ranked(lifted, light)
                self._choices[slot] = [(cost + SPREAD * self.context.rng.random(), one) for cost, one in costs]
            if (chosen := (yield from self._next(slot))) and (layer := self._layer(ground, slot, chosen, light)):
                layers[slot] = layer
            elif not round_:
                raise ItemError(
                    f"No {planned.label} at hand is large and clear enough to be copied there. "
                    f"Name a data set with larger {counted(planned.label, None)} in --objects."
                )
        return layers

    def _outlined(self, donor: Donor) -> Steps[Donor]:
        if donor.instance.mask is not None:
            return donor
        [shaped] = yield from self.context.outline(donor.load(), [donor.instance])
        return replace(donor, instance=shaped)

    def _next(self, slot: int) -> Steps[Lifted | None]:
        """The best donor that the slot has not tried. The detector is asked about each only when its turn comes."""
        choices = self._choices[slot]
        elsewhere = [donor for other, donor in self._used.items() if other != slot]
        while choices:
            costs = [
                cost + self._doubts.get(one.donor, 0) + REPEAT * elsewhere.count(one.donor) for cost, one in choices
            ]
            best = costs.index(min(costs))
            donor = choices[best][1].donor
            if donor in self._doubts or len(choices) == 1:
                self._used[slot] = donor
                return choices.pop(best)[1]
            labels = self.context.findable([donor.instance.label])
            [seen] = pair([donor.instance], (yield from self.context.detect(donor.load(), labels)))
            doubt = 1 - min(seen.score / self.context.settings.detect.confidence, 1) if seen else bool(labels)
            self._doubts[donor] = UNRECOGNISED * doubt**0.5
        return None

    def _layer(self, ground: Image.Image, slot: int, chosen: Lifted, light: Light) -> Layer | None:
        planned, rng, is_clone = self.target.drawn[slot], self.context.rng, chosen.donor.key is None
        # A mirrored neighbour passes for another object, and each further copy should differ from the last.
        copies = list(self._used.values()).count(chosen.donor)
        mirror = planned.label in MIRRORED and (copies + is_clone) % 2 == 0
        cutout = (chosen.cutout.mirrored() if mirror else chosen.cutout).fitted(planned.box, ground.size)
        if not is_clone:
            like = self.target.erased[slot : slot + 1] or [
                one for one in self.target.kept if one.label == planned.label
            ]
            cutout = focused_like(cutout, self.source, like[0].box) if like else cutout
            cutout = relit(cutout, chosen.light, light, cutout.image.width / chosen.cutout.image.width, rng)
        shadow = ground_shadow(cutout, planned.label, ground)
        # What the old object was held in front of does not hide the new one.
        old = self.target.erased[slot : slot + 1]
        present = [one for one in self.staying if not (old and surrounds(one, old))]
        layer = standing(cutout, shadow, planned, present, ground.size)
        return layer and replace(layer, donor=chosen.donor.key)
