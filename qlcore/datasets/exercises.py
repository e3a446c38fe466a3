"""The five instructions of a data set's picture."""

import numpy as np

from qlcore.boxes import grow
from qlcore.datasets.sample import COUNTS, Sample
from qlcore.edits import Edit
from qlcore.errors import ItemError
from qlcore.language.captions import describe
from qlcore.layout import Instance, Layout
from qlcore.planner import plan_target

EACH = 5
LARGEST_CHANGE = 3


def choose_edits(sample: Sample, rng: np.random.Generator) -> list[Edit]:
    """A class edit, a scene edit, an addition and a removal; then a partial class edit or a new count.

    An edit that cannot be met, such as an addition to a full frame, gives way to another class or scene edit.
    """
    label, count = sample.objects[0].label, len(sample.objects)
    classes, places = rng.permutation(sample.new_classes).tolist(), rng.permutation(sample.new_places).tolist()
    turned = [Edit(kind="class", subject=label, into=into) for into in classes]
    moved = [Edit(kind="scene", scene=place) for place in places]

    def amount(most: int) -> int:
        return int(rng.integers(1, max(min(most, LARGEST_CHANGE), 1) + 1))

    # Changes stay within the data set's counts, except that the ends, one and ten, also lose and gain one.
    room = _room(sample, min(max(COUNTS[-1] - count, 1), LARGEST_CHANGE))
    added = room and amount(room)
    removed = amount(count - 1)
    edits = [turned[0], moved[0]]
    if added:
        edits.append(Edit(kind="count", operation="add", subject=label, number=added))
    edits.append(Edit(kind="count", operation="remove", subject=label, number=removed))
    near = range(max(count - LARGEST_CHANGE, 1), min(count + room, COUNTS[-1]) + 1)
    totals = [total for total in near if total not in (count, count + added, count - removed)]
    if totals and (count == 1 or rng.random() < 0.5):
        edits.append(Edit(kind="count", operation="set", subject=label, number=int(rng.choice(totals))))
    elif count > 1:
        edits.append(Edit(kind="class", subject=label, into=classes[-1], number=amount(count - 1)))
    return [*edits, *turned[1:2], *moved[1:]][:EACH]


def _room(sample: Sample, wanted: int) -> int:
    """How many of `wanted` more objects fit, with a margin for another seed and a detector's slightly larger boxes."""
    objects = tuple(Instance(instance.label, grow(instance.box, 0.02)) for instance in sample.objects)
    layout = Layout(caption=describe(instance.label for instance in objects), objects=objects, others=sample.others)
    for number in range(wanted, 0, -1):
        try:
            for seed in range(2):
                plan_target(layout, Edit(kind="count", operation="add", number=number), seed=seed)
        except ItemError:
            continue
        return number
    return 0
