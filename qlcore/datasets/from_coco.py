"""A data set chosen from COCO-format annotations."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from qlcore import images
from qlcore.boxes import area
from qlcore.datasets.sample import COUNTS, Order, Sample, without
from qlcore.errors import ItemError, Refused, unknown
from qlcore.inputs.coco import Coco, CocoPicture, picture_folder, read_coco
from qlcore.inputs.tables import about
from qlcore.inputs.urls import absolute, beside, file_name, read_source, shown, suffix
from qlcore.language.words import plain_class

SMALLEST = 0.002
"""Of the picture's area. A person cannot be expected to count objects smaller than this, nor a model to edit them."""
PLACES = ("on a beach", "in the snow", "in a desert", "in a forest", "on a city street", "on the moon")
_NO_DERIVATIVES = re.compile(r"no-? ?deriv|[- ]nd\b", re.IGNORECASE)


def samples(order: Order, url: str) -> Iterator[Sample]:
    """Each picture at most once. Large counts are scarce, so they choose first; each takes the least used classes."""
    url = absolute(url)
    coco = read_coco(url)
    nameable = tuple(name for name in coco.families if plain_class(name) == name)
    with about(url):
        for name in order.classes:
            if name not in nameable:
                raise Refused(unknown("class", name, nameable))
        folder = picture_folder(url, coco.pictures)
    rng = np.random.default_rng(order.seed)
    pools: dict[int, dict[str, list[CocoPicture]]] = {count: defaultdict(list) for count in COUNTS}
    for index in rng.permutation(len(coco.pictures)):
        for label, count in _countable(coco.pictures[index]).items():
            if count in COUNTS and label in (order.classes or nameable):
                pools[count][label].append(coco.pictures[index])

    uses: Counter[str] = Counter()
    tried: set[str] = set()
    for count in reversed(COUNTS):
        pool, wanted = pools[count], order.per_count
        while pool and wanted:
            label = min(pool, key=uses.__getitem__)
            picture = pool[label].pop()
            if not pool[label]:
                del pool[label]
            if picture.file_name in tried:
                continue
            tried.add(picture.file_name)
            try:
                yield _sample(url, beside(url, folder + picture.file_name), picture, label, _kin(coco, nameable, label))
            except ItemError:
                continue  # People often have the labels of a whole set, and only some of its pictures.
            uses[label] += 1
            wanted -= 1


def _countable(picture: CocoPicture) -> dict[str, int]:
    """The classes whose every object is labelled and easy to see. None, if the licence forbids edits."""
    if _NO_DERIVATIVES.search(picture.licence or "") or suffix(picture.file_name) not in images.SUFFIXES:
        return {}
    width, height = picture.labels.frame or (1, 1)
    unclear = picture.crowds | {
        item.label for item in picture.labels.objects if area(item.box) < SMALLEST * width * height
    }
    return Counter(item.label for item in picture.labels.objects if item.label not in unclear)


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
