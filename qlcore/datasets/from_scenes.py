"""A data set of the mini pack's scenes."""

from collections.abc import Iterator
from itertools import cycle, product

import numpy as np

from qlcore.datasets.sample import COUNTS, DatasetSpec, Sample, without
from qlcore.datasets.scenes import CLASSES, PLACES, draw_scene
from qlcore.errors import Refused, unknown
from qlcore.images import encode_png


def samples(spec: DatasetSpec) -> Iterator[Sample]:
    for name in spec.classes:
        if name not in CLASSES:
            raise Refused(unknown("class", name, CLASSES))
    rng = np.random.default_rng(spec.seed)
    labels = cycle(rng.permutation(spec.classes or CLASSES).tolist())
    for (count, _), label in zip(product(COUNTS, range(spec.per_count)), labels, strict=False):
        seed = int(rng.integers(2**40))
        scene = draw_scene(seed, count=count, label=label)
        yield Sample(
            data=encode_png(scene.picture),
            suffix=".png",
            objects=scene.objects,
            new_classes=without(CLASSES, label),
            new_places=without(PLACES, scene.place),
            source=f"Mini pack scene {seed}, {scene.place}",
            licence="Sprites from Noto Color Emoji (Google), SIL Open Font License 1.1",
        )
