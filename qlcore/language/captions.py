"""Captions: which classes a picture shows, how many of each, and where."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

from qlcore.errors import Refused
from qlcore.language.classes import classes_meant
from qlcore.language.function_words import ADVERBS_OF_PLACE
from qlcore.language.names import is_worn, joined_name, name_in
from qlcore.language.nouns import is_plural, plural
from qlcore.language.syntax import Clause, NotUnderstood, Part, readings, written
from qlcore.language.vocabulary import GROUPS, PAIRS, PICTURE
from qlcore.language.words import NUMBER, NUMBER_WORDS, tidy, word_set
from qlcore.limits import MAX_OBJECTS

_PLACE_LINKS = word_set("in on at below above next_to by outside during behind in_front_of between through")
_VIEWS = PICTURE | word_set("close_up close-up closeup portrait")
_FORMS = '"six dogs", "a dog", "dogs", "three sheep and two cows" or "six dogs playing on a beach"'


@dataclass(frozen=True, slots=True)
class Caption:
    groups: tuple[tuple[str, int | None], ...]
    """Each class once, with its count if the caption gives one."""
    place: str | None = None
    """With its preposition, such as "on a beach"."""
    sentence: bool = field(default=False, compare=False)
    """It describes the picture and does not just count, so it may name things that no detector finds."""

    def among(self, classes: Collection[str]) -> "Caption":
        """In the classes that were found: a man and a woman are two people. A sentence loses what was not found."""
        counts: dict[str, int | None] = {}
        for name, count in self.groups:
            labels = classes_meant(name, classes).labels
            if len(labels) == 1 or not self.sentence:
                _count(counts, min(labels) if len(labels) == 1 else name, count)
        return replace(self, groups=tuple(counts.items()))


@lru_cache(maxsize=4096)
def parse_caption(text: str, known: frozenset[str] = frozenset()) -> Caption:
    """Raises Refused, with the accepted forms, for words that are not a caption.

    The picture's `known` classes are taken as they stand, so that "red panda" keeps its colour.
    """
    for clauses in readings(tidy(text), known, caption=True):
        try:
            caption = _caption(clauses)
        except NotUnderstood:
            continue
        if none := [label for label, count in caption.groups if count == 0]:
            raise Refused(f"The caption {text!r} counts no {plural(none[0])}. Name only what the picture shows.")
        if sum(count or 0 for _, count in caption.groups) > MAX_OBJECTS:
            raise Refused(f"The caption {text!r} counts too many objects; the limit is {MAX_OBJECTS}.")
        return caption
    raise Refused(f"Cannot read the caption {text!r}. Write it like {_FORMS}.")


def _caption(clauses: Sequence[Clause]) -> Caption:
    """Its subjects count, and what they hold or ride. What they are in or on is the place."""
    parts = _parts(clauses[0])
    sentence = len(clauses) > 1 or any(part.verb or part.link not in ("", "and", ",", "of") for part in parts)
    if any(map(_disagrees, parts)):
        raise NotUnderstood
    counts: dict[str, int | None] = {}
    place: list[Part] = []
    ended = False
    for index, part in enumerate(parts):
        listed = part.link in ("and", ",") and (part.number is not None or not counts) and bool(part.words)
        if part.link in ("or", "not", "without") and counts:
            sentence, ended = True, not place
        if place and (listed or (not counts and part.words and not part.lead)):
            ended = True
        held = part.link in ("and", ",", "with") or (part.verb and part.indefinite)
        if not ended and (place or _starts_place(part)):
            place.append(part)
        elif part.words and (not counts or listed or (held and not ended)):
            try:
                _count(counts, *_group(part))
            except NotUnderstood:
                if not (sentence and (counts or parts[index + 1 :])):
                    raise
        elif not sentence and part.phrase:
            raise NotUnderstood
    if not counts or (parts[1:] and parts[1].link == "or" and not parts[0].words):
        raise NotUnderstood
    return Caption(tuple(counts.items()), written(place) or None, sentence)


def _parts(clause: Clause) -> list[Part]:
    """The clause's phrases in a row, less "a photo of" and "there are", and with "a herd of cows" as "cows"."""
    verb = [Part(verb=clause.verb, form=clause.form)] if clause.mood == "statement" else []
    parts = [*clause.before, *verb, *clause.parts]
    if verb and clause.parts and not clause.parts[0].lead:
        parts[len(clause.before) : len(clause.before) + 2] = [replace(clause.parts[0], verb=clause.verb)]
    joined: list[Part] = []
    for part in parts:
        last = joined[-1] if joined else Part()
        introduces = len(joined) == 1 and (last.pronoun or (last.head in _VIEWS and not last.exact))
        if introduces and part.phrase and (part.link == "of" or part.verb):
            joined[-1] = part.bare
        elif part.link == "of" and part.words and joined and not any(map(_starts_place, joined)):
            if last.head in GROUPS or not last.words:
                number = part.number if last.words else last.number
                joined[-1] = replace(part, link=last.link, verb=last.verb, number=number, determiners=("some",))
            elif not part.determiners and part.number is None:
                joined[-1] = joined_name(last, part)
            else:
                joined.append(replace(part, link="with"))
        elif part.phrase in ADVERBS_OF_PLACE and joined:
            joined.append(replace(part.bare, link="in"))
        else:
            joined.append(part)
    return joined


def _disagrees(part: Part) -> bool:
    """As in "a player prepares", where the last word must be a verb."""
    return (
        part.determiners in (("a",), ("an",))
        and is_plural(part.head)
        and " " not in part.head
        and part.head not in PAIRS
        and not part.number
    )


def _starts_place(part: Part) -> bool:
    return part.link in _PLACE_LINKS and bool(part.words) and not is_worn(part)


def _group(part: Part) -> tuple[str, int | None]:
    if "no" in part.determiners:
        raise NotUnderstood
    one = {"a", "an", "another"} & set(part.determiners)
    name = name_in(part, abstract=True)
    if part.head in PAIRS and part.phrase.startswith("a pair of"):
        return name.label, 1
    if {"hundred", "thousand", "dozen", "half"} & set(part.words):
        raise NotUnderstood
    return name.label, part.number if part.number is not None else 1 if one else None


def _count(counts: dict[str, int | None], label: str, count: int | None) -> None:
    earlier = counts.get(label, 0)
    counts[label] = None if count is None or earlier is None else earlier + count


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
