"""A data set chosen from COCO-format annotations."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from qlcore import images
from qlcore.boxes import area
from qlcore.datasets.sample import COUNTS, DatasetSpec, Sample, without
from qlcore.errors import ItemError, Refused, unknown
from qlcore.inputs import Labels, coco_sets
from qlcore.inputs.listed import Listed
from qlcore.inputs.tables import about
from qlcore.inputs.urls import absolute, file_name, read_source, shown, suffix
from qlcore.language.words import plain_class

SMALLEST = 0.002
"""Of the picture's area. A person cannot be expected to count objects smaller than this, nor a model to edit them."""
PLACES = ("on a beach", "in the snow", "in a desert", "in a forest", "on a city street", "on the moon")
_NO_DERIVATIVES = re.compile(r"no-? ?deriv|[- ]nd\b", re.IGNORECASE)


@dataclass(frozen=True)
class _Picture:
    url: str
    file_name: str
    labels: Labels
    address: str | None
    licence: str | None

    @classmethod
    def of(cls, listed: Listed, licences: dict[str, str]) -> Self:
        image = listed.details["image"]
        labels, address = listed.labels or Labels((), "pixel"), image.get("flickr_url") or image.get("coco_url")
        return cls(listed.url, image["file_name"], labels, address, licences.get(str(image.get("license"))))


def samples(spec: DatasetSpec, url: str) -> Iterator[Sample]:
    """Large counts have few classes to choose from, so they choose first. Each takes the classes least used so far."""
    url = absolute(url)
    listing = coco_sets.read_files([url])
    families = {one.label: (one.record or {}).get("supercategory") for one in listing.classes}
    nameable = tuple(name for name in families if plain_class(name) == name)
    (described,) = listing.details["files"].values()
    licences = {
        str(item.get("id")): " ".join(str(item[key]) for key in ("name", "url") if item.get(key))
        for item in described["header"].get("licenses") or []
        if isinstance(item, dict)
    }
    pictures = [_Picture.of(listed, licences) for listed in listing.pictures]
    with about(url):
        for name in spec.classes:
            if name not in nameable:
                raise Refused(unknown("class", name, nameable))
    rng = np.random.default_rng(spec.seed)
    pools: dict[int, dict[str, list[_Picture]]] = {count: defaultdict(list) for count in COUNTS}
    for index in rng.permutation(len(pictures)):
        if (subject := _subject(pictures[index], spec.classes or nameable)) is not None:
            count, label = subject
            pools[count][label].append(pictures[index])

    uses: Counter[str] = Counter()
    for count in reversed(COUNTS):
        pool, wanted = pools[count], spec.per_count
        while pool and wanted:
            label = min(pool, key=uses.__getitem__)
            picture = pool[label].pop()
            if not pool[label]:
                del pool[label]
            try:
                yield _sample(url, picture, label, _kin(families, nameable, label))
            except ItemError:
                continue  # People often have the labels of a whole set, and only some of its pictures.
            uses[label] += 1
            wanted -= 1


def _subject(picture: _Picture, classes: tuple[str, ...]) -> tuple[int, str] | None:
    """The count and name of the most numerous class, then the largest, whose every object is labelled and plain."""
    if _NO_DERIVATIVES.search(picture.licence or "") or suffix(picture.file_name) not in images.SUFFIXES:
        return None
    width, height = picture.labels.frame or (1, 1)
    areas = defaultdict(list)
    crowds = {item.label for item in picture.labels.objects if item.crowd}
    for item in picture.labels.objects:
        if item.label in classes and item.label not in crowds:
            areas[item.label].append(area(item.box) / (width * height))
    fit = [label for label, shares in areas.items() if len(shares) in COUNTS and min(shares) >= SMALLEST]
    label = max(fit, key=lambda label: (len(areas[label]), sum(areas[label])), default=None)
    return None if label is None else (len(areas[label]), label)


def _kin(families: dict[str, str | None], nameable: tuple[str, ...], label: str) -> tuple[str, ...]:
    """Classes that could stand in this one's boxes: its family if it has one, and at worst some common objects."""
    rest = without(nameable, label)
    family = tuple(name for name in rest if families[name] == families[label])
    return family or rest or without(("dog", "cat", "teddy bear"), label)


def _sample(url: str, picture: _Picture, label: str, kin: tuple[str, ...]) -> Sample:
    data = read_source(picture.url)
    size = images.upright_size(data, picture.file_name)
    instances = [one for one in picture.labels.instances(size, masks=False) if not one.crowd]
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
