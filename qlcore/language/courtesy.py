"""Words around a request that ask for nothing: "could you please", "so that it blends in naturally"."""

from collections.abc import Sequence

from qlcore.language import function_words as closed
from qlcore.language import verbs
from qlcore.language.colours import css_colour
from qlcore.language.dictionary import verb_form, verb_of
from qlcore.language.splitting import Word
from qlcore.language.words import NUMBERS, word_set

_NATURAL = word_set(
    "natural naturally seamless seamlessly realistic realistically blend blends blending blended match matches matching"
    " consistent consistency cohesive coherent harmonious harmoniously smoothly believable convincing fit fits"
    " proportional proportionate integrated integrates complements filled"
)
_STAYS = closed.STAYING | word_set("remain remains stay stays")
_CHANGES = word_set("bigger smaller larger brighter darker removed replaced added moved") | NUMBERS.keys() - {"a", "an"}
_HOLE = word_set("background gap space area hole")
_ENDS = word_set(". ; ! ? then and_then but while without")
_REQUESTS = verbs.OF_OBJECTS | verbs.RESTORE - {"restore"}


def without_courtesy(words: Sequence[Word]) -> list[Word]:
    """Less the openers of each clause, and remarks on how well the result is to blend in."""
    texts = [word.text for word in words]
    kept: list[Word] = []
    last, begun, index = ".", False, 0
    while index < len(words):
        word, following = words[index], "".join(texts[index + 1 : index + 2])
        if last in closed.PAUSES and _opens(word, following):
            # "How about a cat" wishes for one, whereas "how about adding a cat" goes on to ask.
            if word.text in ("how about", "what about", "see") and verb_form(following) != "ing":
                kept.append(word._replace(text="imagine"))
            index += 1
        elif begun and (length := _remark_length(texts[index:], last)):
            index += length
        else:
            if word.text in closed.WISHES - closed.MODALS - {"have"} and last not in closed.BREAKS | closed.WISHES:
                kept.append(word._replace(text=";"))
            kept.append(word)
            last = last if closed.is_filler(word.text) else word.text
            begun = begun or (closed.is_open(last) and last not in closed.WISHES)
            index += 1
    return kept


def _opens(word: Word, following: str) -> bool:
    describes = word.text in ("first", "next") and closed.is_open(following) and following not in verbs.ALL
    return word.text in closed.OPENERS and not word.exact and not describes


def _remark_length(texts: Sequence[str], last: str) -> int:
    """How many words from here say only that the edit should look natural."""
    first, second = [*texts, ""][:2]
    after_pause = last in closed.PAUSES
    if first in ("to", "that", "which"):
        blends = verb_of(second) in verbs.BLEND
    else:
        verbal = (after_pause or verb_form(first) == "ing") and (not closed.is_open(second) or closed.is_filler(second))
        blends = verb_of(first) in verbs.BLEND and verbal
    fills = after_pause and verb_of(first) in ("fill", "reconstruct", "restore", "integrate")
    hopes = (
        first in closed.WISHES - {"have", "let"}
        or (first == "to" and second in ("ensure", "look", "appear"))
        or (last == "." and first in ("the", "it", "they"))
        or ((after_pause or last == "to") and verb_of(first) == "make" and second in ("it", "them"))
    )
    if not (blends or fills or hopes):
        return 0
    end = next((index for index in range(1, len(texts)) if _starts_request(texts[index:])), len(texts))
    said = set(texts[:end])
    if blends:
        return end
    if said & (_STAYS | _CHANGES) or any(map(css_colour, said)):
        return 0
    return end if said & _NATURAL or (fills and said & _HOLE and "with" not in said) else 0


def _starts_request(texts: Sequence[str]) -> bool:
    if texts[0] in _ENDS or verb_of(texts[0]) in verbs.KEEP:
        return True
    following = next((text for text in texts[1:] if not closed.is_filler(text) and text not in closed.PAUSES), "")
    return texts[0] in closed.CONJUNCTIONS and (following in verbs.PHRASAL or verb_of(following) in _REQUESTS)
