"""A noun phrase as a class for the detector, and the words that describe it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from qlcore.edits import Region
from qlcore.language import verbs
from qlcore.language.colours import ALSO_THINGS, css_colour
from qlcore.language.dictionary import is_adjective, may_be_noun
from qlcore.language.nouns import class_name, is_plural, plural
from qlcore.language.syntax import NotUnderstood, Part
from qlcore.language.tokens import may_be_adjective
from qlcore.language.vocabulary import (
    ABSTRACT,
    BACKGROUND,
    COMPOUNDS,
    FLAWS,
    MATERIALS,
    MEDIA,
    PICTURE,
    STYLE_WORDS,
    WORN,
    is_abstract,
    is_scenery,
)
from qlcore.language.words import NAME, NUMBERS, word_set

_SIDES = {
    word: side
    for side, words in {
        "left": "left leftmost left-most left-hand left_hand lefthand",
        "right": "right rightmost right-most right-hand right_hand righthand",
        "top": "top upper topmost uppermost highest",
        "bottom": "bottom lower bottommost lowest base",
        "middle": "middle center centre central mid",
        "front": "front foreground frontmost foremost nearest closest",
        "back": "back background rear backmost farthest furthest distant distance",
    }.items()
    for word in word_set(words)
}
PARTS_OF_PICTURE = word_set("side corner edge part area half portion section region quadrant end far most")
_NO_NAMES = _SIDES.keys() - {"top", "base"} | word_set(
    "side corner small large big tiny and black_and_white more fewer less"
)
_WHOLE = word_set("whole entire original current given overall full provided input same")


class Name(NamedTuple):
    label: str
    adjectives: tuple[str, ...]
    several: bool
    """The noun is plural."""


def name_in(part: Part, *, abstract: bool = False) -> Name:
    """Raises NotUnderstood unless the words are adjectives and then the name of a thing."""
    words = part.words
    if part.exact:
        return Name(part.exact, words[:-1], words[-1] == plural(part.exact) != part.exact)
    start = 1 + max((index for index, word in enumerate(words[:-1]) if _describes(word)), default=-1)
    noun = " ".join(words[start:])
    nominal = may_be_noun(part.head) or (len(words) == 1 and bool(part.definite or part.number))
    runs_on = any(is_plural(word) and word not in ("sports", "clothes", "glasses") for word in words[start:-1])
    runs_on = runs_on or any(word in verbs.ACTIONS and not may_be_noun(word) for word in words[start:-1])
    if not re.fullmatch(NAME, noun) or len(words) - start > 4 or runs_on or not nominal:
        raise NotUnderstood
    if not all(re.fullmatch(r"[\w,&' -]+", word) for word in words):
        raise NotUnderstood
    # In "make the dog red" and "move the dog left" the last word is no part of the name.
    if part.head in _NO_NAMES or (css_colour(part.head) and part.head not in ALSO_THINGS):
        raise NotUnderstood
    if part.head in BACKGROUND and not abstract:
        raise NotUnderstood
    if not abstract and is_abstract(part.head.partition(" of ")[0]) and part.head not in COMPOUNDS - ABSTRACT:
        raise NotUnderstood(f"{noun!r} is no object")
    return Name(class_name(noun), words[:start], is_plural(noun))


def joined_name(first: Part, of: Part) -> Part:
    """Such as "a bowl of fruit", which is one name."""
    return replace(first, words=(*first.words[:-1], f"{first.head} of {' '.join(of.words)}"), exact=None)


def names_flaw(part: Part) -> bool:
    """Such as "the haze", "the watermark symbol" or "the hazy sky", but not "the rain boots" or "the fuzzy dog"."""
    flaws = [word for word in part.words if class_name(word) in FLAWS]
    if part.exact or not flaws or class_name(part.head) in WORN:
        return False
    return part.head in flaws or is_scenery(part.head) or not all(map(is_adjective, flaws))


def is_worn(part: Part) -> bool:
    """As in "the man in a suit" and "the man in yellow", which are no places."""
    return part.link == "in" and (class_name(part.head) in WORN or bool(css_colour(" ".join(part.words))))


def names_medium(part: Part) -> bool:
    return not part.exact and class_name(part.head) in MEDIA | STYLE_WORDS


def is_picture(part: Part) -> bool:
    """Whether the phrase means the picture that is edited: "this photo", "the image's composition"."""
    if part.owner:
        return is_picture(part.owner) and (part.head in PICTURE or part.head in BACKGROUND)
    whole = part.head in PICTURE and (
        set(part.words[:-1]) <= _WHOLE
        or (part.link in ("from", "of") and part.head != "frame" and part.head != "scene")
    )
    return whole and not part.indefinite and not part.exact


def region_in(words: Sequence[str]) -> Region | None:
    """The part of a picture that the words name, if they do nothing else: "upper left corner"."""
    pieces = [piece for word in words for piece in ([word] if word in _SIDES else word.split("-"))]
    if not all(piece in _SIDES or piece in PARTS_OF_PICTURE for piece in pieces):
        return None
    sides = {_SIDES[piece] for piece in pieces if piece in _SIDES}
    across = sides & {"left", "right"}
    upright = {{"front": "bottom", "back": "top"}.get(side, side) for side in sides - across - {"middle"}}
    if len(across) > 1 or len(upright) > 1:
        return None
    named = [*upright, *across] if across else sorted(sides - {"middle"} or sides)[:1]
    return " ".join(named) or None  # type: ignore[return-value]


def _describes(word: str) -> bool:
    return may_be_adjective(word) or word in MATERIALS or word in _SIDES or word in NUMBERS or word in (",", "and")
