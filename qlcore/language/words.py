"""What captions and instructions have in common: numbers, names of things, and places."""

import re
import unicodedata

from qlcore.errors import Refused
from qlcore.language.nouns import class_name, is_plural
from qlcore.limits import MAX_OBJECTS, MAX_TEXT

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen"
    " eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBER_WORDS = (
    *_SMALL.split(),
    *(f"{ten}-{unit}" if unit else ten for ten in _TENS.split() for unit in ["", *_SMALL.split()[1:10]]),
    "one hundred",
)
ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
NUMBERS = {spelling: value for value, word in enumerate(NUMBER_WORDS) for spelling in (word, word.replace("-", " "))}
NUMBERS |= {"a": 1, "an": 1, "a single": 1, "a pair of": 2, "a couple of": 2, "half a dozen": 6, "a dozen": 12}
NUMBERS |= {"a hundred": 100}

_PREPOSITIONS = "in on at under underneath beneath inside outside near beside by against among amid over during onto"

# Pieces of regular expressions. A number is atomic, so that "twenty two" is never twenty of something.
NUMBER = rf"(?>\d+\b|(?:{'|'.join(sorted(NUMBERS, key=len, reverse=True))})\b(?!-))"
NAME = r"[^\W\d_](?:[^\W_]|[-' ])*?"
PLACE = rf"(?:{_PREPOSITIONS.replace(' ', '|')}|next to|behind) .+|underwater|indoors|outdoors"

# Words that show a phrase to hold more than a class: another clause, a pointer at one object, or a vague amount.
_NOT_IN_NAMES = re.compile(
    rf"\b(?:{_PREPOSITIONS.replace(' ', '|')}|{NUMBER}|to|into|from|for|with|without|behind|between|above|below|around"
    "|and|or|but|then|except|not|no|if|so|as|than|like|that|which|who|while|is|are|be|have|has|look|looks|wear|wearing"
    "|the|this|these|those|it|its|them|they|their|ones|all|both|each|every|any|other|others|another|only|just|too|also"
    "|some|few|several|many|more|most|less|fewer|half|lot|lots|dozen|dozens|hundred|thousand|couple|times|extra"
    "|everything|something|anything|nothing|everyone|background|foreground|scene|style|colou?r|image|picture|photo"
    "|left|right|leftmost|rightmost|middle|front|back|first|second|third|last|next|away|instead|please"
    r"|biggest|largest|smallest|nearest|closest|farthest|bigger|larger|smaller|brighter|darker)\b(?!-)(?<!-)"
)


def check_length(text: str) -> None:
    if len(text) > MAX_TEXT:
        raise Refused(f"{text[:40]!r}... has {len(text):,} characters; the limit is {MAX_TEXT:,}.")


def tidy(text: str) -> str:
    """Typed text in lower case, without the spacing, quotes and closing marks that carry no meaning."""
    check_length(text)
    plain = unicodedata.normalize("NFKC", text).lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    return " ".join(plain.split()).strip(' .!"\N{LEFT DOUBLE QUOTATION MARK}\N{RIGHT DOUBLE QUOTATION MARK}')


def number_value(words: str) -> int:
    """The value of words that match NUMBER."""
    value = int(words) if words.isdecimal() else NUMBERS[words]
    if value > MAX_OBJECTS:
        raise Refused(f"{value} objects are too many; the limit is {MAX_OBJECTS}.")
    return value


def plain_class(words: str) -> str | None:
    """The class that the words name, or None if they say anything else as well."""
    parts = words.split()
    # In "dogs sleep" the plural is not last, so more follows the name. COCO has "sports ball".
    runs_on = any(is_plural(word) and word != "sports" for word in words.partition(" of ")[0].split()[:-1])
    if not re.fullmatch(NAME, words) or _NOT_IN_NAMES.search(words) or len(parts) > 4 or runs_on:
        return None
    return None if "of" in (parts[0], parts[-1]) else class_name(words)


def word_set(words: str) -> frozenset[str]:
    """Words apart by spaces. An underscore joins the words of one entry."""
    return frozenset(word.replace("_", " ") for word in words.split())
