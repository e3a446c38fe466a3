"""A data set chosen from COCO-format annotations."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from qlcore import images
from qlcore.boxes import area
from qlcore.datasets.sample import COUNTS, DatasetSpec, Sample, without
from qlcore.errors import ItemError, Refused, unknown
from qlcore.inputs.coco import Coco, CocoPicture, picture_folder, read_coco
from qlcore.inputs.tables import about
from qlcore.inputs.urls import absolute, beside, file_name, read_source, shown, suffix
from qlcore.language.words import plain_class

SMALLEST = 0.002
"""Of the picture's area. A person cannot be expected to count objects smaller than this, nor a model to edit them."""
PLACES = ("on a beach", "in the snow", "in a desert", "in a forest", "on a city street", "on the moon")
_NO_DERIVATIVES = re.compile(r"no-? ?deriv|[- ]nd\b", re.IGNORECASE)


def samples(spec: DatasetSpec, url: str) -> Iterator[Sample]:
    """Large counts have few classes to choose from, so they choose first. Each takes the classes least used so far."""
    url = absolute(url)
    coco = read_coco(url)
    nameable = tuple(name for name in coco.families if plain_class(name) == name)
    with about(url):
        for name in spec.classes:
            if name not in nameable:
                raise Refused(unknown("class", name, nameable))
        folder = picture_folder(url, coco.pictures)
    rng = np.random.default_rng(spec.seed)
    pools: dict[int, dict[str, list[CocoPicture]]] = {count: defaultdict(list) for count in COUNTS}
    for index in rng.permutation(len(coco.pictures)):
        if (subject := _subject(coco.pictures[index], spec.classes or nameable)) is not None:
            count, label = subject
            pools[count][label].append(coco.pictures[index])

    uses: Counter[str] = Counter()
    for count in reversed(COUNTS):
        pool, wanted = pools[count], spec.per_count
        while pool and wanted:
            label = min(pool, key=uses.__getitem__)
            picture = pool[label].pop()
            if not pool[label]:
                del pool[label]
            try:
                yield _sample(url, beside(url, folder + picture.file_name), picture, label, _kin(coco, nameable, label))
            except ItemError:
                continue  # People often have the labels of a whole set, and only some of its pictures.
            uses[label] += 1
            wanted -= 1


def _subject(picture: CocoPicture, classes: tuple[str, ...]) -> tuple[int, str] | None:
    """The count and name of the most numerous class, then the largest, whose every object is labelled and plain."""
    if _NO_DERIVATIVES.search(picture.licence or "") or suffix(picture.file_name) not in images.SUFFIXES:
        return None
    width, height = picture.labels.frame or (1, 1)
    areas = defaultdict(list)
    for item in picture.labels.objects:
        if item.label in classes and item.label not in picture.crowds:
            areas[item.label].append(area(item.box) / (width * height))
    fit = [label for label, shares in areas.items() if len(shares) in COUNTS and min(shares) >= SMALLEST]
    label = max(fit, key=lambda label: (len(areas[label]), sum(areas[label])), default=None)
    return None if label is None else (len(areas[label]), label)


def _kin(coco: Coco, nameable: tuple[str, ...], label: str) -> tuple[str, ...]:
    """Classes that could stand in this one's boxes: its family if it has one, and at worst some common objects."""
    rest = without(nameable, label)
    family = tuple(name for name in rest if coco.families[name] == coco.families[label])
    return family or rest or without(("dog", "cat", "teddy bear"), label)


def _sample(url: str, picture_url: str, picture: CocoPicture, label: str, kin: tuple[str, ...]) -> Sample:
    data = read_source(picture_url)
    instances = picture.labels.instances(images.upright_size(data, picture.file_name))
    return Sample(
        data=data,
        suffix=suffix(picture.file_name),
        objects=tuple(instance for instance in instances if instance.label == label),
        others=tuple(instance for instance in instances if instance.label != label),
        labelled=True,
        new_classes=kin,
        new_places=PLACES,
        source=f"Picture {shown(picture.address or picture.file_name)}, with labels from {file_name(url)}",
        licence=f"Picture under {picture.licence}" if picture.licence else "Not stated in the annotations",
    )
