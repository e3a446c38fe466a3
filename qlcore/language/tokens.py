"""Text as tokens, each with the terminals of the grammar that it may be, the likeliest first."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from qlcore.language import function_words as closed
from qlcore.language import verbs
from qlcore.language.colours import css_colour
from qlcore.language.dictionary import is_adjective, is_manner, may_be_noun, verb_form, verb_of
from qlcore.language.nouns import is_plural, plural
from qlcore.language.vocabulary import BACKGROUND, COMPOUNDS, ING_NOUNS, MEDIA, PICTURE
from qlcore.language.words import NUMBERS, word_set

_PIECE = re.compile(r"->|=>|#\w+|\d+(?:\.\d+)?(?:%|x\b)|\d+\.\d+|let's|it's(?= time)|i'd|\w+n't|'(?:s|re)\b|[^\W_]+(?:-(?!>)[^\W_]+)*|[^\s_]")  # fmt: skip
_FACTOR = re.compile(r"\d+(?:\.\d+)?[%x]")
_CLOSED = frozenset().union(
    closed.DETERMINERS, closed.PRONOUNS, closed.PREPOSITIONS, closed.CONJUNCTIONS, closed.BREAKS, closed.AUXILIARIES,
    closed.MODALS, closed.RELATIVES, closed.NEGATIONS, closed.STAYING, NUMBERS, ["'"],
)  # fmt: skip
_ACTIONS = word_set(
    "sit stand lie lay walk run fly look rest play ride hold wear eat graze swim sleep wait pose jump carry join hang"
    " travel move appear become turn stay remain shine float stare smile"
)
"""After a noun these are verbs, though each is a noun too."""
_NATURAL = word_set(
    "natural naturally seamless seamlessly realistic realistically blend blends blending blended match matches matching"
    " consistent consistency cohesive coherent harmonious harmoniously smooth smoothly believable convincing fits"
    " proportional proportionate integrated integrates complements filled"
)


class Word(NamedTuple):
    text: str
    start: int
    end: int
    exact: str | None = None
    """The user's class that it names."""


class Token(NamedTuple):
    terminal: str
    value: str
    """What it means: a verb's base form, or the preposition that stands for its kind."""
    word: Word
    form: str = ""
    """Of a verb: "base", "s", "ing", "ed", "to" for an infinitive, or "that" in a relative clause."""


def options(text: str, known: frozenset[str], *, caption: bool = False) -> list[list[Token]]:
    """For each word of tidy text, what it may be. A word that can be nothing has an empty list."""
    words = list(_words(text, known))
    words = words if caption else _without_courtesy(words)
    words = [word for word in words if word.exact or not _is_filler(word.text)]
    found: list[list[Token]] = []
    index = 0
    while index < len(words):
        before = found[-1][0] if found and found[-1] else None
        choices, taken = _options(words[index:], before, caption=caption)
        index += taken
        if choices is not None:
            found.append(choices)
    while found and found[-1] and found[-1][0].terminal in ("BREAK", "AND"):
        found.pop()
    return found


def _words(text: str, known: frozenset[str]) -> Iterator[Word]:
    """The longest entries of the vocabulary first."""
    pieces = list(_PIECE.finditer(text))
    texts = [piece[0] for piece in pieces]
    classes, entries, longest = _entries(known)
    index = 0
    while index < len(pieces):
        size = min(longest.get(texts[index], 1), len(pieces) - index)
        while size > 1 and not _is_entry(texts, index, size, entries):
            size -= 1
        joined = " ".join(texts[index : index + size])
        yield Word(joined, pieces[index].start(), pieces[index + size - 1].end(), classes.get(joined))
        index += size


def _is_entry(texts: Sequence[str], index: int, size: int, entries: frozenset[str]) -> bool:
    joined, before = " ".join(texts[index : index + size]), texts[index - 1] if index else ""
    after = texts[index + size] if index + size < len(texts) else ""
    if joined in ("a little", "a lot", "the same"):
        return after.endswith("er") if joined != "the same" and _is_open(after) and after not in _WAYS else (
            not _is_open(after) or after in _WAYS
        ) and (joined, after) != ("a lot", "of")  # fmt: skip
    if joined in ("walk in", "drive in", "built in", "pick up"):
        return _is_open(after) and (before in closed.DETERMINERS or is_adjective(before))
    return joined in entries


_WAYS = word_set("left right more")


@lru_cache(maxsize=64)
def _entries(known: frozenset[str]) -> tuple[dict[str, str], frozenset[str], dict[str, int]]:
    """The user's classes by their spellings, all entries of several words, and the longest that each word starts."""
    usable = [label for label in known if label not in _CLOSED | PICTURE | BACKGROUND and not css_colour(label)]
    spelt = {" ".join(_PIECE.findall(label)): label for label in usable}
    classes = {plural(name): label for name, label in spelt.items() if name[-1:].isalpha()} | spelt
    entries = _fixed_entries() | classes.keys()
    longest: dict[str, int] = {}
    for first, *rest in filter(None, map(str.split, entries)):
        longest[first] = max(longest.get(first, 1), len(rest) + 1)
    return classes, entries, longest


@lru_cache(maxsize=1)
def _fixed_entries() -> frozenset[str]:
    return _CLOSED.union(
        closed.OPENERS, closed.WISHES, closed.FILLERS, closed.DEGREES, closed.ONE_WORD, verbs.PHRASAL, COMPOUNDS,
        map(plural, COMPOUNDS),
    )  # fmt: skip


def _without_courtesy(words: list[Word]) -> list[Word]:
    """Less the openers of each clause, and remarks on how well the result is to blend in."""
    kept: list[Word] = []
    index = 0
    while index < len(words):
        word = words[index]
        last = next((one.text for one in reversed(kept) if not _is_filler(one.text)), ".")
        following = words[index + 1].text if index + 1 < len(words) else ""
        if last in closed.BREAKS | closed.CONJUNCTIONS and word.text in closed.OPENERS and not word.exact:
            index += 1
            if word.text in ("how about", "what about") and verb_form(following) != "ing":
                kept.append(word._replace(text="imagine"))
            if word.text in ("first", "next") and _is_open(following) and following not in verbs.ALL:
                kept.append(word)
        elif any(map(_is_open, (one.text for one in kept))) and (length := _remark_length(words[index:], last)):
            index += length
        else:
            if word.text in closed.WISHES - closed.MODALS - {"have"} and last not in closed.BREAKS | closed.WISHES:
                kept.append(word._replace(text=";"))
            kept.append(word)
            index += 1
    return kept


def _remark_length(words: Sequence[Word], last: str) -> int:
    """How many words from here say only that the edit should look natural: "so that it blends with the scene"."""
    first, second = words[0].text, words[1].text if len(words) > 1 else ""
    after_pause = last in closed.BREAKS | closed.CONJUNCTIONS
    verb = second if first in ("to", "that", "which") else first
    blends = verb_of(verb) in verbs.BLEND and (verb != first or after_pause or (verb_form(verb) == "ing" and not _is_open(second)))  # fmt: skip
    fills = after_pause and verb_of(first) in ("fill", "reconstruct", "restore", "integrate", "make")
    hopes = first in closed.WISHES - {"have", "let"} or (first == "to" and second in ("ensure", "look", "appear"))
    if not (blends or fills or hopes or (last == "." and first in ("the", "it", "they"))):
        return 0
    texts = [word.text for word in words]
    end = next((index for index in range(1, len(texts)) if _starts_request(texts[index:])), len(texts))
    said = set(texts[:end])
    if not blends and said & (closed.STAYING | {"remains", "remain", "stays", "stay"}):
        return 0
    gap = verb_of(first) != "make" and fills and bool(said & {"background", "gap", "space", "area", "hole"})
    return end if blends or gap or said & _NATURAL else 0


def _starts_request(texts: Sequence[str]) -> bool:
    if (
        texts[0] in (".", ";", "!", "?", "then", "and then", "but", "while", "without")
        or verb_of(texts[0]) in verbs.KEEP
    ):
        return True
    following = next((text for text in texts[1:] if not _is_filler(text) and text not in ("and", ",")), "")
    return texts[0] in closed.CONJUNCTIONS and (following in verbs.PHRASAL or verb_of(following) in verbs.OF_OBJECTS | verbs.RESTORE - {"restore"})  # fmt: skip


def _options(words: Sequence[Word], before: Token | None, *, caption: bool) -> tuple[list[Token] | None, int]:
    """What the first words may be, or None if they mean nothing, and how many they are."""
    word, text = words[0], words[0].text
    after = [one.text for one in words[1:4]] + [""] * 3
    last = before.terminal if before else "BREAK"
    starting = not caption and last in ("BREAK", "WISH")

    def token(terminal: str, value: str = text, form: str = "", size: int = 1) -> Token:
        return Token(terminal, value, word._replace(end=words[size - 1].end), form)

    if word.exact and not (starting and text in verbs.ALL):
        return [token("WORD")], 1
    if text in closed.BREAKS | closed.CONJUNCTIONS:
        if last == "BREAK" or after[0] in closed.BREAKS | closed.CONJUNCTIONS - {","}:
            return None, 1
        return [token(*choice) for choice in _joining(text, before, after, caption=caption)], 1
    if not caption:
        if text in ("without", "do not", "don't", "dont", "never") and verb_of(after[0]) in verbs.ALTER:
            return [token("KEEP", "not " + str(verb_of(after[0])), size=2)], 2
        if verb_of(text) in verbs.KEEP and text not in ("left", "leaves", "kept") and last not in ("DET", "AUX"):
            return [token("KEEP", "keep")], 1
        if text in closed.WISHES and not (text in closed.MODALS | {"have"} and not starting):
            return [token("WISH")] if last != "WISH" else None, 1
        if text == "that" and last == "WISH" and not _is_open(after[0]):
            return None, 1
        if text == "to" and last != "AUX" and _is_infinitive(after):
            verb = verbs.PHRASAL.get(after[0], after[0])
            return [token("VERBAL", verb, "to", 2)], 2
        if text == "by" and verb_form(after[0]) == "ing" and verb_of(after[0]) in verbs.ALL:
            return [token("BREAK", "by")], 1
        if factor := _factor(text, after, last):
            size = 2 if after[0] in ("times", "percent", "%") else 1
            return [token("AMOUNT", factor, size=size)], size
    if caption and text in closed.NEGATIONS:
        return [token("PREP", "or" if text == "or" else "not")], 1
    if text in closed.RELATIVES and last in ("WORD", "AND") and (_is_auxiliary(after[0]) or verb_of(after[0])):
        size = 1 + next(index for index, one in enumerate([*after[:3], ""]) if not _is_auxiliary(one))
        if size == 1:
            return [token("VERBAL", str(verb_of(after[0])), "that", 2)], 2
        return [token("VERBAL", "have" if after[size - 2] in ("has", "have") else "be", "that", size)], size
    if text in _CLOSED:
        return [token(*choice) for choice in _closed(text, before, after[0])] or [token("PREP")] * caption, 1
    return [token(*choice) for choice in _open(text, before, after, starting=starting)], 1


def _joining(text: str, before: Token | None, after: Sequence[str], *, caption: bool) -> list[tuple[str, str]]:
    """A conjunction joins clauses, noun phrases or adjectives."""
    if text in closed.BREAKS:
        excepts = text == "but" and before and before.value in ("all", "everything", "them", "everyone")
        listed = text == "but" and after[0] in closed.DETERMINERS | NUMBERS.keys()
        return [("PREP", "except")] if excepts else [("BREAK", text), *[("PREP", "except")] * listed]
    joined = ("AND", "," if text == "," else "and")
    verb = verbs.PHRASAL.get(after[0]) or verb_of(after[0])
    has_object = after[1] in closed.DETERMINERS or after[1] in closed.PRONOUNS or after[1] in NUMBERS
    if before and before.terminal == "WORD" and _describes(before.value) and _describes(after[0]):
        more = _is_open(after[1]) or after[1] in closed.CONJUNCTIONS
        if not has_object and (more or css_colour(after[0])):
            return [("WORD", text), joined]
    if caption:
        return [joined]
    if after[0] in closed.WISHES or verb in verbs.KEEP - {"leave"} or after[0] in ("do not", "don't", "without"):
        return [("BREAK", text)]
    if verb and _is_open(after[0]) and verb_form(after[0]) in ("base", "ing", None):
        asks = verb in verbs.OF_OBJECTS | verbs.RESTORE | verbs.KEEP or (has_object and verb_form(after[0]) == "base")
        if asks or verb in verbs.ALL:
            return [("BREAK", text), joined] if asks else [joined, ("BREAK", text)]
    return [joined, ("BREAK", text)]


def _closed(text: str, before: Token | None, after: str) -> list[tuple[str, ...]]:
    last = before.terminal if before else "BREAK"
    if text in closed.NEGATIONS:
        return []
    if text in closed.STAYING:
        return [("VERBAL", "stay", "ed")]
    if text in ("'s", "'") and last == "WORD":
        return [("OWNS", text)]
    if text in closed.MODALS or text in closed.AUXILIARIES:
        if text in ("can", "will") and not (_is_auxiliary(after) or verb_form(after) == "base"):
            return [("WORD", text)]
        has = text in ("has", "have", "had") and after != "been"
        verb = "have" if has else "be"
        return [("VERB", verb, "base") if has else ("AUX", text), ("VERBAL", verb, "base")]
    if text in closed.PREPOSITIONS:
        if last == "DET" and text in ("inside", "outside", "nearby"):
            return [("WORD", text)]
        return [("PREP", closed.PREPOSITIONS[text])]
    if text in closed.DETERMINERS:
        alone = text in closed.PRONOUNS and not (_is_open(after) or after in NUMBERS)
        pronoun = [("PRON", closed.PRONOUNS[text])] if text in closed.PRONOUNS else []
        return pronoun if alone else [("DET", text), *pronoun]
    if text in closed.PRONOUNS:
        return [("PRON", closed.PRONOUNS[text])]
    if text in NUMBERS:
        # "The left one" and "the biggest two" end with a word, whereas "give the dog two hats" starts a phrase.
        within = before and ((last == "WORD" and _describes(before.value)) or (text == "one" and last == "DET" and before.value != "another"))  # fmt: skip
        return [("WORD" if within else "NUM", text)]
    return [("WORD", text)] if text == "'" else []


def _open(text: str, before: Token | None, after: Sequence[str], *, starting: bool) -> list[tuple[str, ...]]:
    noun: tuple[str, ...] = ("WORD", text)
    if text.isdecimal():
        return [("NUM", text), noun] if not before or before.terminal != "NUM" else []
    last = before.terminal if before else "BREAK"
    form, verb = ("base", verbs.PHRASAL[text]) if text in verbs.PHRASAL else (verb_form(text), verb_of(text))
    if text in verbs.ALL:
        form, verb = "base", text
    has_object = after[0] in closed.DETERMINERS or after[0] in closed.PRONOUNS or after[0] in NUMBERS
    if not verb or not form:
        return [("ORDER", text, "base"), noun] if starting and has_object and not may_be_adjective(text) else [noun]
    order, finite, verbal = (("ORDER", verb, form), ("VERB", verb, form), ("VERBAL", verb, form))
    if starting:
        if form == "ed":
            return [verbal, noun] if after[0] in closed.PREPOSITIONS else [noun]
        likely = has_object or verb in verbs.ALL or after[0] in closed.PREPOSITIONS
        return [order, noun] if likely and form != "s" and text not in ING_NOUNS else [noun]
    if last == "AUX":
        passive = form in ("ed", "ing") or (before and before.value in closed.MODALS) or verb in ("put", "set")
        return [finite, verbal, noun] if passive and not _is_direction(text) else [noun]
    if last == "AND":
        if form in ("ing", "ed") and text not in ING_NOUNS and not _is_direction(text):
            return [noun, verbal] if _is_open(after[0]) else [verbal]
        return [order, noun] if form == "base" and verb in verbs.ALL else [noun]
    if last in ("VERBAL", "VERB", "PREP", "BREAK") and form in ("ing", "ed") and not _is_open(after[0]):
        return [noun] if text in ING_NOUNS or _is_direction(text) else [verbal, noun]
    if last not in ("WORD", "PRON") or not before:
        return [noun]
    described = last == "WORD" and (not may_be_noun(before.value) or before.value in (",", "and"))
    if form in ("ing", "ed"):
        inside = _is_open(after[0]) and (described or _describes(before.value) or form == "ed")
        if _is_direction(text) or (text in ING_NOUNS and not has_object) or (form == "ed" and may_be_noun(text)):
            return [noun]
        return [noun, verbal] if inside or described else [verbal, finite]
    several = last == "WORD" and is_plural(before.value) and before.value != "sports"
    if form == "base" and verb in verbs.OF_OBJECTS and has_object and not described:
        return [noun, order, finite] if last == "WORD" else [order, finite, verbal]
    if not described and (last == "PRON" and verb in _ACTIONS | verbs.VANISH | verbs.BECOME):
        return [finite, verbal, noun]
    if not described and text not in MEDIA and (several or not may_be_noun(text) or (form == "s" and (verb in _ACTIONS or has_object))):  # fmt: skip
        return [noun] if is_adjective(text) and form == "base" else [finite, verbal, noun]
    if not described and verb in _ACTIONS and (has_object or after[0] in closed.PREPOSITIONS):
        return [finite, verbal, noun] if has_object or after[0] == "like" or verb == "shine" else [noun, finite, verbal]
    return [noun]


def may_be_adjective(text: str) -> bool:
    return is_adjective(text) or bool(css_colour(text))


def _factor(text: str, after: Sequence[str], last: str) -> str | None:
    """A factor such as "2x", a percentage, or a word of degree."""
    number = text if re.fullmatch(r"\d+(?:\.\d+)?", text) else NUMBERS.get(text)
    if number and after[0] in ("times", "percent", "%"):
        return f"{number}{'x' if after[0] == 'times' else '%'}"
    if _FACTOR.fullmatch(text):
        return text
    if text not in closed.DEGREES or last in ("DET", "NUM", "BREAK", "OWNS"):
        return None
    named = text in ("half", "double", "triple", "way") and last == "WORD" and not after[0].startswith(("as ", "it", "the"))  # fmt: skip
    return None if named else closed.DEGREES[text]


def _is_infinitive(after: Sequence[str]) -> bool:
    """Whether "to" is followed by a verb, as it is not in "add a cat to bed" or "change it to brown"."""
    verb = after[0]
    if verb in verbs.PHRASAL or verb in verbs.DEPICT:
        return verb not in ("match", "display", "present") or bool(after[1])
    if verb_form(verb) != "base" or css_colour(verb) or not _is_open(verb):
        return False
    has_object = after[1] in closed.DETERMINERS or after[1] in closed.PRONOUNS or after[1] in NUMBERS
    asks = verb in ("add", "make", "frolic") or (verb in _ACTIONS and after[1] in closed.PREPOSITIONS)
    return has_object or asks or not (may_be_noun(verb) or is_adjective(verb))


def _describes(text: str) -> bool:
    return _is_open(text) and may_be_adjective(text)


def _is_direction(text: str) -> bool:
    return text in ("left", "ground", "rose", "felt", "dove", "saw", "shot", "bit")


def _is_auxiliary(text: str) -> bool:
    return text in closed.AUXILIARIES or text in closed.MODALS


def _is_open(text: str) -> bool:
    return bool(text) and text not in _CLOSED


def _is_filler(text: str) -> bool:
    return text in closed.FILLERS or (text not in _MEANINGFUL and is_manner(text))


_MEANINGFUL = closed.DEGREES.keys() | word_set("only partly partially nearly approximately roughly vertically")
