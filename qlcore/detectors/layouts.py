"""Which of a picture's objects are its layout: the caption's classes and counts choose."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from PIL import Image

from qlcore.boxes import area, intersections
from qlcore.detectors.detection import detect, loaders
from qlcore.detectors.overlap import apart_from, borrow_masks, covered_share, overlaps
from qlcore.errors import ItemError
from qlcore.language.captions import Caption, counted, describe
from qlcore.layout import Instance, Layout
from qlcore.segmenters import load_segmenter, with_masks

if TYPE_CHECKING:
    from qlcore.models import Models
    from qlcore.settings import Settings

CROWDED_IOU = 0.4
PART_SHARE = 0.8
"""A doubtful box that shares this much of its or a chosen box's area is a part of that object, or a group."""
PHANTOM_SHARE = 0.6
"""A surplus detection is not believed where the chosen boxes of its class cover more than this share of it."""


@dataclass(frozen=True)
class Subject:
    picture: Image.Image
    caption: Caption | None = None
    caption_guessed: bool = False
    """The caption comes from the file name, so it gives way where the picture does not bear it out."""
    given: tuple[Instance, ...] | None = None
    """The user's labels, which overrule the detector. None: there are none. Empty: they say that nothing is there."""


def find_layouts(models: Models, settings: Settings, subjects: Sequence[Subject]) -> list[Layout | ItemError]:
    models.keep_only(*loaders("detector"), load_segmenter)
    confidence = settings.detect.confidence
    floor = min(settings.detect.doubtful, confidence)
    pictures = [subject.picture for subject in subjects]
    known = models.get(loaders("detector")[0]).classes or frozenset()
    detections = detect(models, "detector", pictures, [_classes_to_find(one, known) for one in subjects], floor)
    layouts: list[Layout | ItemError] = []
    for subject, found in zip(subjects, detections, strict=True):
        if isinstance(found, ItemError) and subject.caption_guessed:
            [found] = detect(models, "detector", [subject.picture], [()], floor)
        try:
            if isinstance(found, ItemError):
                raise found
            if models.pack.segmenter:
                found = [replace(one, mask=None) for one in found]
            layouts.append(_outlined(models, subject.picture, choose_layout(subject, found, confidence)))
        except ItemError as error:
            layouts.append(error)
    return layouts


def choose_layout(subject: Subject, found: Sequence[Instance], confidence: float) -> Layout:
    """The layout, from the user's boxes or else from `found`, which is best first and includes doubtful objects."""
    found = [replace(one, score=min(one.score, 0.9999)) for one in found]
    sure, labelled = [one for one in found if one.score >= confidence], subject.given is not None
    everything = borrow_masks(subject.given or (), found)
    given = [one for one in everything if not one.crowd]
    witness, seen = ("the given boxes show", given) if labelled else ("the detector finds", sure)
    groups = (
        subject.caption.among({one.label for one in (given if labelled else found)}).groups if subject.caption else ()
    )
    objects: list[Instance] = []
    for label, count in groups:
        if count and subject.caption_guessed:
            # The number may be a serial number, so it cannot rule out objects that the detector is very sure of.
            count = max(count, sum(one.label == label and one.score >= (1 + confidence) / 2 for one in sure))
        objects += [one for one in given if one.label == label] if labelled else _pick(found, label, count, confidence)
    seen = [one for one in seen if one.label in dict(groups)] or seen
    says = " and ".join(counted(label, count) for label, count in groups)
    conflict = f"The {'file name' if subject.caption_guessed else 'caption'} says {says}, but {witness} {_words(seen)}."

    if absent := {label for label, _ in groups} - {one.label for one in objects}:
        if not subject.caption_guessed:
            raise ItemError(f"{conflict} Correct the caption, or give boxes for the {counted(min(absent), None)}.")
        objects = []
    objects = objects or (given if labelled else _commonest(sure))

    counts = Counter(one.label for one in seen)
    agreed = all(counts[label] == count if count else counts[label] for label, count in groups)
    rest = [one for one in everything if one not in objects]
    return Layout(
        caption=_words(objects),
        objects=tuple(objects),
        others=(*rest, *_unclaimed(sure, objects + rest)),
        labelled=labelled,
        disagreement=None if agreed else f"{conflict} The layout has {_words(objects)}.",
    )


def _outlined(models: Models, picture: Image.Image, layout: Layout) -> Layout:
    """Where the user's labels all have outlines, the segmenter is not worth running for the detector's guesses."""
    everything = layout.objects + layout.others
    if layout.labelled and all(one.mask is not None or one.crowd or one.score < 1 for one in everything):
        return layout
    shaped = with_masks(models, picture, everything)
    return replace(layout, objects=tuple(shaped[: len(layout.objects)]), others=tuple(shaped[len(layout.objects) :]))


def _classes_to_find(subject: Subject, known: Collection[str]) -> list[str]:
    """Those that the caption names and that the detector must find, though it may not know them."""
    if subject.given is not None or not subject.caption or subject.caption.sentence:
        return []
    # A file name without a number ("holiday.jpg") is too weak a reason to search for a class by name.
    return [label for label, count in subject.caption.among(known).groups if count or not subject.caption_guessed]


def _pick(found: Sequence[Instance], label: str, count: int | None, confidence: float) -> list[Instance]:
    """The best `count` of a class. Doubtful detections make up a shortfall, if they are objects of their own."""
    left = [one for one in found if one.label == label]
    wanted = count or max(sum(one.score >= confidence for one in left), 1)
    picked: list[Instance] = []
    while left and len(picked) < wanted:
        # A second box on a chosen object can outscore a half-hidden one, so overlap discounts a score, as in soft NMS.
        overlap = overlaps(left, picked).max(axis=1, initial=0)
        discounted = [one.score * (1 - iou if iou > CROWDED_IOU else 1) for one, iou in zip(left, overlap, strict=True)]
        one = left.pop(discounted.index(max(discounted)))
        shared = intersections([one.box], [other.box for other in picked])[0]
        smaller = [min(area(one.box), area(other.box)) for other in picked]
        if one.score >= confidence or all(shared <= [PART_SHARE * size for size in smaller]):
            picked.append(one)
    return picked


def _commonest(sure: Sequence[Instance]) -> list[Instance]:
    """The class with the most objects, and among equals the one that fills most of the picture."""
    classes = [[one for one in sure if one.label == label] for label in sorted({one.label for one in sure})]
    return max(classes, key=lambda group: (len(group), sum(area(one.box) for one in group)), default=[])


def _unclaimed(sure: Sequence[Instance], claimed: Sequence[Instance]) -> list[Instance]:
    """The detections that are objects of their own: no claimed object again, and no phantom between two of them."""
    return [
        one
        for one in apart_from(sure, claimed)
        if covered_share(one.box, [other.box for other in claimed if other.label == one.label]) <= PHANTOM_SHARE
    ]


def _words(instances: Sequence[Instance]) -> str:
    return describe(one.label for one in instances)
