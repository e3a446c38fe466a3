"""Text as words. An entry of the vocabulary, such as "in front of" or "teddy bear", is one word."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from qlcore.language import function_words as closed
from qlcore.language import verbs
from qlcore.language.colours import css_colour
from qlcore.language.dictionary import is_adjective
from qlcore.language.nouns import plural
from qlcore.language.vocabulary import BACKGROUND, COMPOUNDS, PICTURE

_PIECE = re.compile(
    r"""-> | => | \#\w+
    | \d+(?:\.\d+)?(?:%|x\b) | \d+\.\d+
    | let's | it's(?=\ time) | i'd | \w+n't | '(?:s|re)\b
    | [^\W_]+(?:-(?!>)[^\W_]+)* | [^\s_]""",
    re.VERBOSE,
)


class Word(NamedTuple):
    text: str
    start: int
    end: int
    exact: str | None = None
    """The user's class that it names."""


class _Entries(NamedTuple):
    classes: dict[str, str]
    """The user's classes by their spellings."""
    every: frozenset[str]
    longest: dict[str, int]
    """The most pieces that an entry has, by its first."""


def split(text: str, known: frozenset[str]) -> Iterator[Word]:
    """The longest entries first. The user's `known` classes are entries too."""
    pieces = list(_PIECE.finditer(text))
    texts = [piece[0] for piece in pieces]
    entries = _entries(known)
    index = 0
    while index < len(pieces):
        size = min(entries.longest.get(texts[index], 1), len(pieces) - index)
        while size > 1 and not _is_entry(texts, index, size, entries):
            size -= 1
        joined = " ".join(texts[index : index + size])
        yield Word(joined, pieces[index].start(), pieces[index + size - 1].end(), entries.classes.get(joined))
        index += size


def _is_entry(texts: Sequence[str], index: int, size: int, entries: _Entries) -> bool:
    """Some entries are words apart in other company: "a little dog", "a walk in the park", "the inside of"."""
    joined, before = " ".join(texts[index : index + size]), texts[index - 1] if index else ""
    after = texts[index + size] if index + size < len(texts) else ""
    if joined in entries.classes:
        return True
    if joined in ("a little", "a lot"):
        return after != "of" and (
            not closed.is_open(after) or after.endswith("er") or after in ("left", "right", "more")
        )
    if joined == "the same":
        return not closed.is_open(after)
    if joined in ("walk in", "drive in", "built in", "pick up"):
        return closed.is_open(after) and (before in closed.DETERMINERS or is_adjective(before))
    return joined in entries.every and not (before == "the" and joined in closed.PREPOSITIONS)


@lru_cache(maxsize=64)
def _entries(known: frozenset[str]) -> _Entries:
    reserved = closed.ALL | PICTURE | BACKGROUND
    spelt = {
        " ".join(_PIECE.findall(label)): label for label in known if label not in reserved and not css_colour(label)
    }
    classes = {plural(name): label for name, label in spelt.items() if name[-1:].isalpha()} | spelt
    every = _vocabulary().union(classes)
    longest: dict[str, int] = {}
    for first, *rest in filter(None, map(str.split, every)):
        longest[first] = max(longest.get(first, 1), len(rest) + 1)
    return _Entries(classes, every, longest)


@cache
def _vocabulary() -> frozenset[str]:
    phrases = closed.OPENERS, closed.WISHES, closed.FILLERS, closed.DEGREES, closed.ONE_WORD, verbs.PHRASAL
    return closed.ALL.union(*phrases, COMPOUNDS, map(plural, COMPOUNDS))
