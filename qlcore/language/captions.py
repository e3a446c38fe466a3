"""Captions: which classes a picture shows, how many of each, and where."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from qlcore.errors import Refused
from qlcore.language.nouns import class_name, is_plural, plural
from qlcore.language.words import NUMBER, NUMBER_WORDS, PLACE, number_value, plain_class, tidy
from qlcore.limits import MAX_OBJECTS

_POSES = "sitting|standing|lying|laying|sleeping|resting|playing|running|walking|grazing|flying|swimming|parked|perched"
_SENTENCE = re.compile(
    rf"(?:(?:an? )?(?:photo|photograph|picture|image) of |there (?:is|are) )?"
    rf"(?P<groups>.+?)(?: (?:are |is )?(?:{_POSES}))?(?:,? (?P<place>{PLACE}))?"
)
_UNCOUNTED = "the|some|several|many|a few|lots of|a (?:lot|group|herd|flock|bunch|pack|crowd|row|pile) of"
# Detectors know "dog" and not "brown dog", and a caption only has to choose among detections.
_LOOKS = "black|white|grey|gray|brown|red|orange|yellow|green|blue|pink|purple|big|large|small|little|tiny|cute|young"
_GROUP = re.compile(rf"(?:(?:{_UNCOUNTED}) )?(?:(?P<count>{NUMBER}) )?(?P<full>(?:(?:{_LOOKS}) )*(?P<name>.+))")
_FORMS = '"six dogs", "a dog", "dogs", "three sheep and two cows" or "six dogs on a beach"'


@dataclass(frozen=True, slots=True)
class Caption:
    groups: tuple[tuple[str, int | None], ...]
    """Each class once, with its count if the caption gives one."""
    place: str | None = None
    """With its preposition, such as "on a beach"."""


@lru_cache(maxsize=4096)
def parse_caption(text: str, known: frozenset[str] = frozenset()) -> Caption:
    """Raises Refused, with the accepted forms, for words that are not a caption.

    The picture's `known` classes are taken as they stand, so that "red panda" keeps its colour.
    """
    refusal = Refused(f"Cannot read the caption {text!r}. Write it like {_FORMS}.")
    sentence = _SENTENCE.fullmatch(tidy(text))
    # A second number after the place would be lost in it: "two dogs on a sofa and three cats".
    if not sentence or re.search(rf"(?:,|&| and) (?!an? ){NUMBER}", sentence["place"] or ""):
        raise refusal
    counts: dict[str, int | None] = {}
    for words in re.split(r",? (?:and|&|\+|with) |, ?", sentence["groups"]):
        group = _GROUP.fullmatch(words)
        label = group and (full if (full := class_name(group["full"])) in known else plain_class(group["name"]))
        if not group or not label:
            raise refusal
        count = number_value(group["count"]) if group["count"] else None
        if count == 0:
            raise Refused(f"The caption {text!r} counts no {plural(label)}. Name only what the picture shows.")
        earlier = counts.get(label, 0)
        counts[label] = None if count is None or earlier is None else earlier + count
    if sum(filter(None, counts.values())) > MAX_OBJECTS:
        raise Refused(f"The caption {text!r} counts too many objects; the limit is {MAX_OBJECTS}.")
    return Caption(tuple(counts.items()), sentence["place"])


def caption_in_name(stem: str) -> str | None:
    """The caption that a file's name suggests: "6_dogs" does, and "IMG_0042" does not.

    Digits in front are as often a serial number as a count. They count only before a plural and without a
    leading zero, so "02_cat_555705" suggests the class alone.
    """
    words = re.sub(r"(?: \(?\d+\)?| copy)+$", "", " ".join(re.split(r"[-_+\s]+", stem.lower())).strip())
    serial, _, rest = words.partition(" ")
    if serial.isdecimal() and (serial.startswith("0") or not any(map(is_plural, rest.split()))):
        words = rest
    elif not re.match(NUMBER, words) and not any(map(is_plural, words.split())):
        return None
    try:
        parse_caption(words)
    except Refused:
        return None
    return words


def counted(label: str, count: int | None) -> str:
    """Such as "six dogs" or "one dog"; "dogs" without a count."""
    if count is None:
        return plural(label)
    number = "no" if count == 0 else NUMBER_WORDS[count] if count < len(NUMBER_WORDS) else count
    return f"{number} {label if count == 1 else plural(label)}"


def describe(labels: Iterable[str]) -> str:
    """The caption of objects with these labels, such as "three dogs and two cats"."""
    return " and ".join(counted(label, count) for label, count in Counter(labels).items()) or "nothing"
