"""Choosing which whole object to copy into a box."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from qlcore.bank import Donor, ObjectBank
from qlcore.boxes import Box
from qlcore.layout import Instance, Mask
from qlcore.occlusion import is_whole
from qlcore.retouch.cutouts import Cutout, fitted_size
from qlcore.retouch.harmony import GREY_CHROMA, Light, mean_colour

SHORTLIST = 6
"""Donors whose pictures are opened, for each box."""
CLONE = 0.7
"""The cost of copying a neighbour, against about 1 for an object from an unrelated scene."""
MOST_ENLARGED, SCREEN = 4, 800
"""A donor that would be enlarged more, in a picture shown at most this wide, would be a blur and is never used."""
UNRECOGNISED = 1.5
"""The cost of a donor that the detector does not know in its own picture. Most are scraps, or seen from an odd side."""
CAMOUFLAGE = 0.8
"""The cost of a donor that has the colour of its new surroundings, and would be lost in them."""
SLICED = 1.2
"""The cost of an outline that ends in a straight line on one side only, as behind an unlabelled wall."""
REPEAT = 0.6
"""The cost of using a donor once more in the same edit."""


@dataclass(frozen=True)
class Lifted:
    donor: Donor
    cutout: Cutout
    light: Light


def candidates(label: str, picture: Image.Image, present: Sequence[Instance], bank: ObjectBank | None) -> list[Donor]:
    """The whole objects of a class, in the picture itself and in the bank."""
    own = [one for one in present if one.label == label and one.mask is not None and is_whole(one, present)]
    # The bank may hold this very picture. Its objects are then clones, and the edit needs nothing of the bank.
    twins = {(one.box, picture.size) for one in present}
    others = [one for one in bank.donors(label) if (one.instance.box, one.size) not in twins] if bank else []
    return [*(Donor(None, one, picture.size, lambda: picture) for one in own), *others]


def shortlist(donors: Sequence[Donor], box: Box, size: tuple[int, int]) -> list[tuple[float, Donor]]:
    """The few donors whose shape and size would best fill the box, each with its cost."""
    costs = sorted(((_misfit(donor, box, size), donor) for donor in donors), key=lambda both: both[0])
    return [(cost, donor) for cost, donor in costs[:SHORTLIST] if np.isfinite(cost)]


def ranked(donors: Sequence[tuple[float, Donor]], light: Light) -> list[tuple[float, Lifted]]:
    """The donors cut out, with the cost of not suiting the scene added. One without an outline is left out."""
    found = []
    for cost, donor in donors:
        source = donor.load()
        if donor.instance.mask is not None and (cutout := Cutout.lift(source, [donor.instance])):
            own = Light.at(source, donor.instance.box)
            # Colour can be taken away, but not added.
            grey = own.chroma < GREY_CHROMA < light.chroma
            cost += own.distance(light) + 2 * grey + CLONE * (donor.key is None)
            cost += SLICED * _looks_sliced(donor.instance.mask)
            cost += CAMOUFLAGE * np.exp(-np.linalg.norm(np.subtract(mean_colour(cutout), light.surroundings)) / 12)
            found.append((cost, Lifted(donor, cutout, own)))
    return found


def _looks_sliced(mask_HW: Mask) -> bool:
    rim = max(mask_HW.shape[1] // 25, 1)
    least, most = sorted(edge_HW.any(1).mean() for edge_HW in (mask_HW[:, :rim], mask_HW[:, -rim:]))
    return bool(most > 0.6 and least < most / 2)


def _misfit(donor: Donor, box: Box, size: tuple[int, int]) -> float:
    own, wanted = (
        np.subtract(corners[2:], corners[:2]) * frame
        for corners, frame in ((donor.instance.box, donor.size), (box, size))
    )
    fitted = np.array(fitted_size(own, wanted))
    shared = np.minimum(fitted, wanted).prod()
    iou = shared / (fitted.prod() + wanted.prod() - shared)
    # A box of the same shape also means about the same viewpoint. An enlarged object is blurred.
    enlarged = max(np.log(np.sqrt(fitted.prod() / own.prod())), 0)
    if enlarged > np.log(MOST_ENLARGED * max(max(size) / SCREEN, 1)):
        return np.inf
    unmasked = donor.instance.mask is None
    return float(2 * (1 - iou) + 3 * (iou < 0.56) + 1.2 * enlarged + 2 * max(enlarged - np.log(2), 0) + 0.3 * unmasked)
