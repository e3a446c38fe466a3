from types import SimpleNamespace

import numpy as np

from qlcore.layout import Instance
from qlcore.segmenters import with_masks

BOX = (0.1, 0.1, 0.9, 0.9)


def test_a_users_mask_wins_over_the_segmenters_and_a_cup_keeps_its_coffee_but_not_its_handles_hole():
    mug, own = np.ones((20, 20), bool), np.eye(4, dtype=bool)
    mug[4:9, 3:13] = mug[8:13, 16:18] = False
    models = SimpleNamespace(pack=SimpleNamespace(segmenter=True), get=lambda _: lambda _, boxes: [mug] * len(boxes))
    asked = [Instance("cup", BOX, mask=own), Instance("cup", BOX, 0.9, own), Instance("donut", BOX)]
    given, cup, donut = with_masks(models, None, asked)
    assert given.mask is own and donut.mask is mug
    assert cup.mask[4:9, 3:13].all() and not cup.mask[8:13, 16:18].any()
