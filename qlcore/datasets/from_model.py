"""A data set of pictures that a pack paints and its detector counts."""

from collections import Counter
from collections.abc import Iterator
from itertools import cycle

import numpy as np

from qlcore.datasets.sample import COUNTS, DatasetSpec, Sample, without
from qlcore.datasets.scenes import CLASSES, PLACES
from qlcore.detectors import detect, loaders
from qlcore.diffusion.pipeline import LOADERS, SampleRequest, generate
from qlcore.errors import ItemError, Refused
from qlcore.images import encode_png
from qlcore.language.captions import counted
from qlcore.models import Models
from qlcore.settings import Settings

ROUNDS = 20
"""Each paints one picture for every place that is still open."""


def samples(spec: DatasetSpec, models: Models, settings: Settings) -> Iterator[Sample]:
    """Models seldom paint the number that they are asked for, so a picture serves the count that it shows.

    It is confirmed if the detector is sure of every object of the class and has no doubt about any further one.
    """
    rng = np.random.default_rng(spec.seed)
    classes = spec.classes or CLASSES
    labels = cycle(rng.permutation(classes).tolist())
    size = (settings.canvas.size, settings.canvas.size)
    missing = Counter(dict.fromkeys(COUNTS, spec.per_count))
    for _ in range(ROUNDS):
        asked = [(count, next(labels), PLACES[rng.integers(len(PLACES))]) for count in missing.elements()]
        requests = [
            SampleRequest(size=size, prompt=f"{counted(label, count)} {place}", seed=int(rng.integers(2**31)))
            for count, label, place in asked
        ]
        if not requests:
            return
        models.keep_only(*LOADERS)
        painted = sorted(generate(models, settings.edit, requests), key=lambda result: result[0])
        pictures = {index: picture for index, picture in painted if not isinstance(picture, ItemError)}
        models.keep_only(*loaders("detector"))
        wanted = [[asked[index][1]] for index in pictures]
        findings = detect(models, "detector", list(pictures.values()), wanted, settings.detect.doubtful)
        for (index, picture), found in zip(pictures.items(), findings, strict=True):
            if isinstance(found, ItemError):
                raise Refused(f"{found} Choose others with --classes.")
            _, label, place = asked[index]
            objects = tuple(instance for instance in found if instance.label == label)
            if missing[len(objects)] and all(instance.score >= settings.detect.confidence for instance in objects):
                missing[len(objects)] -= 1
                yield Sample(
                    data=encode_png(picture),
                    suffix=".png",
                    objects=objects,
                    others=tuple(o for o in found if o.label != label and o.score >= settings.detect.confidence),
                    new_classes=without(classes, label) or without(CLASSES, label),
                    new_places=without(PLACES, place),
                    source=f"Painted by the pack {models.pack.name} from {requests[index].prompt!r}, "
                    f"seed {requests[index].seed}; counted by its detector",
                    licence=f"As the licence of the {models.pack.name} pack's backbone has it for outputs",
                )
