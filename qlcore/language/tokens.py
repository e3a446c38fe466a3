"""Words as tokens: for each word, the terminals of the grammar that it may be, the likeliest first."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from qlcore.language import function_words as closed
from qlcore.language import verbs
from qlcore.language.colours import css_colour
from qlcore.language.courtesy import without_courtesy
from qlcore.language.dictionary import is_adjective, may_be_noun, verb_form, verb_of
from qlcore.language.function_words import is_auxiliary, is_open, starts_noun_phrase
from qlcore.language.nouns import is_plural
from qlcore.language.splitting import Word, split
from qlcore.language.vocabulary import ING_NOUNS, MATERIALS, MEDIA
from qlcore.language.words import NUMBERS, ORDINALS, word_set

_DECIMAL = r"\d+(?:\.\d+)?"
_NO_PARTICIPLES = ING_NOUNS | word_set("left ground rose felt dove saw shot bit")


class Token(NamedTuple):
    terminal: str
    value: str
    """What it means: a verb's base form, or the preposition that stands for its kind."""
    form: str = ""
    """Of a verb: "base", "s", "ing", "ed", "to" for an infinitive, or "that" in a relative clause."""
    size: int = 1
    """How many words it takes."""
    word: Word = Word("", 0, 0)


class _Context(NamedTuple):
    before: Token
    """The likeliest for the word before."""
    after: Sequence[str]
    """The next three words, padded with empty ones."""
    caption: bool

    @property
    def last(self) -> str:
        return self.before.terminal

    @property
    def starting(self) -> bool:
        """An order may start here."""
        return not self.caption and self.last in ("BREAK", "WISH")


def options(text: str, known: frozenset[str], *, caption: bool = False) -> list[list[Token]]:
    """For each word of tidy text, what it may be. A word that can be nothing has an empty list."""
    words = list(split(text, known))
    words = words if caption else without_courtesy(words)
    words = [word for word in words if word.exact or not closed.is_filler(word.text)]
    texts = [word.text for word in words] + [""] * 3
    found: list[list[Token]] = []
    index = 0
    while index < len(words):
        before = found[-1][0] if found and found[-1] else Token("BREAK", "")
        tokens = _tokens(words[index], _Context(before, texts[index + 1 : index + 4], caption))
        size = tokens[0].size if tokens else 1
        if tokens is not None:
            span = words[index]._replace(end=words[index + size - 1].end)
            found.append([token._replace(word=span) for token in tokens])
        index += size
    while found and found[-1] and found[-1][0].terminal in ("BREAK", "AND"):
        found.pop()
    return found


def may_be_adjective(text: str) -> bool:
    named = text in ORDINALS or text in closed.ONE_WORD or text.endswith("most")
    return named or is_adjective(text) or bool(css_colour(text)) or bool(re.fullmatch(r"\d+(?:st|nd|rd|th)", text))


def _tokens(word: Word, context: _Context) -> list[Token] | None:
    """None for a word that means nothing where it stands."""
    text, following = word.text, context.after[0]
    if word.exact and not (context.starting and text in verbs.ALL):
        return [Token("WORD", text)]
    if text in closed.PAUSES:
        repeated = context.last == "BREAK" or following in closed.PAUSES - {","}
        return None if repeated else _joining(text, context)
    if context.last == "WISH" and (text in closed.WISHES or (text == "that" and not is_open(following))):
        return None
    if text == "only" and not (starts_noun_phrase(following) or is_open(following)):
        return None
    if not context.caption and (token := _of_request(text, context)):
        return [token]
    if text in closed.RELATIVES and context.last in ("WORD", "AND") and (token := _relative(context.after)):
        return [token]
    if text in closed.ADVERBS_OF_PLACE and not is_open(following) and context.last != "DET":
        return [Token("ADVERB", text)]
    if text not in closed.ALL:
        return _open(text, context)
    # A caption is only searched for what it counts, so any word may stand in it.
    return _closed(text, context) or [Token("PREP", text)] * context.caption


def _of_request(text: str, context: _Context) -> Token | None:
    """The terminals that only instructions have."""
    following, last = context.after[0], context.last
    if text in ("without", "do not", "don't", "dont", "never") and verb_of(following) in verbs.ALTER:
        return Token("KEEP", f"not {verb_of(following)}", size=2)
    if verb_of(text) in verbs.KEEP and text not in ("left", "leaves", "kept") and last not in ("DET", "AUX"):
        return Token("KEEP", "keep")
    if text in closed.WISHES and (context.starting or not is_auxiliary(text)):
        return Token("WISH", text)
    if text == "not" and last == "AND" and following in closed.DETERMINERS:
        return Token("PREP", "instead of")
    if text == "to" and last != "AUX" and _is_infinitive(context.after):
        return Token("VERBAL", verbs.PHRASAL.get(following, following), "to", 2)
    if text == "by" and verb_form(following) == "ing" and verb_of(following) in verbs.ALL:
        return Token("BREAK", text)
    return _amount(text, context)


def _amount(text: str, context: _Context) -> Token | None:
    """A factor such as "2x", a percentage, or a word of degree."""
    following = context.after[0]
    if following in ("times", "percent", "%") and (re.fullmatch(_DECIMAL, text) or text in NUMBERS):
        return Token("AMOUNT", f"{NUMBERS.get(text, text)}{'x' if following == 'times' else '%'}", size=2)
    if re.fullmatch(f"{_DECIMAL}[%x]", text):
        return Token("AMOUNT", text)
    if text not in closed.DEGREES or context.last in ("DET", "NUM", "BREAK", "OWNS"):
        return None
    in_name = text in ("half", "double", "triple", "way") and context.last == "WORD"
    return None if in_name and not following.startswith(("as ", "it", "the")) else Token("AMOUNT", closed.DEGREES[text])


def _is_infinitive(after: Sequence[str]) -> bool:
    """Whether "to" is followed by a verb, as it is not in "add a cat to bed" or "change it to brown"."""
    verb = after[0]
    if verb in verbs.PHRASAL or verb in verbs.DEPICT or verb in ("add", "make", "say", "read", "spell"):
        return verb not in ("match", "display", "present") or bool(after[1])
    if verb_form(verb) != "base" or css_colour(verb) or not is_open(verb):
        return False
    acts = verb in verbs.ACTIONS and after[1] in closed.PREPOSITIONS
    return acts or starts_noun_phrase(after[1]) or not (may_be_noun(verb) or is_adjective(verb))


def _relative(after: Sequence[str]) -> Token | None:
    """The verb after "that", "which" or "who"."""
    if auxiliaries := next(index for index, word in enumerate([*after, ""]) if not is_auxiliary(word)):
        return Token("VERBAL", "have" if after[auxiliaries - 1] in ("has", "have") else "be", "that", 1 + auxiliaries)
    return Token("VERBAL", verb, "that", 2) if (verb := verb_of(after[0])) else None


def _joining(text: str, context: _Context) -> list[Token]:
    """A conjunction joins clauses, noun phrases or adjectives."""
    before, (first, second, _) = context.before, context.after
    clauses, phrases = Token("BREAK", text), Token("AND", "," if text == "," else "and")
    if text == "but" and before.value in ("all", "everything", "them", "everyone"):
        return [Token("PREP", "except")]
    if text in closed.BREAKS:
        return [clauses, Token("PREP", "except")] if text == "but" and starts_noun_phrase(first) else [clauses]
    adjectives = before.terminal == "WORD" and _describes(before.value) and _describes(first)
    if adjectives and not starts_noun_phrase(second) and (is_open(second) or second in closed.CONJUNCTIONS):
        return [Token("WORD", text), phrases, clauses]
    if context.caption:
        return [phrases]
    verb = verbs.PHRASAL.get(first) or verb_of(first)
    if first in closed.WISHES or verb in verbs.KEEP - {"leave"} or first in ("do not", "don't", "without"):
        return [clauses]
    form = verb_form(first) or "base"
    asks = verb in verbs.OF_OBJECTS | verbs.RESTORE | verbs.KEEP and form in ("base", "ing")
    ordered = verb and is_open(first) and (asks or (form == "base" and starts_noun_phrase(second)))
    return [clauses, phrases] if ordered else [phrases, clauses]


def _closed(text: str, context: _Context) -> list[Token]:
    following, last = context.after[0], context.last
    if text in closed.NEGATIONS:
        return []
    if text in closed.STAYING:
        return [Token("VERBAL", "stay", "ed")]
    if text in ("'s", "'") and last == "WORD":
        return [Token("OWNS", text)]
    if text in ("can", "will") and not (is_auxiliary(following) or verb_form(following) == "base"):
        return [Token("WORD", text)]
    if text in ("has", "have", "had") and following != "been":
        return [Token("VERB", "have", "base"), Token("VERBAL", "have", "base")]
    if is_auxiliary(text):
        return [Token("AUX", text), Token("VERBAL", "be", "base")]
    if text in closed.PREPOSITIONS:
        noun = last == "DET" and text in ("inside", "outside", "nearby")
        return [Token("WORD", text) if noun else Token("PREP", closed.PREPOSITIONS[text])]
    pronoun = [Token("PRON", closed.PRONOUNS[text])] if text in closed.PRONOUNS else []
    if text in closed.DETERMINERS:
        ordered = text == "that" and context.before.value == "make" and following in NUMBERS
        determines = (is_open(following) or following in NUMBERS) and following not in ("a", "an", "look", "appear")
        determines = determines and not ordered
        return [Token("DET", text), *pronoun] if determines or not pronoun else pronoun
    if text in NUMBERS:
        # "The left one" and "the biggest two" end with a word, whereas "give the dog two hats" starts a phrase.
        previous = context.before.value
        stands_in = text == "one" and (previous in MATERIALS or (last == "DET" and previous not in ("another", "only")))
        return [
            Token(
                "WORD" if stands_in or (last == "WORD" and _describes(previous) and previous != "total") else "NUM",
                text,
            )
        ]
    return pronoun or [Token("WORD", text)] * (text == "'")


def _open(text: str, context: _Context) -> list[Token]:
    """Most English verbs are nouns too, so the neighbours decide which is likelier."""
    noun = Token("WORD", text)
    if text.isdecimal():
        return [] if context.last == "NUM" else [Token("NUM", text), noun]
    first, second, _ = context.after
    relative = first == "that" and (verb_of(second) or is_auxiliary(second))
    has_object = starts_noun_phrase(first) and not relative
    listed = verbs.PHRASAL.get(text) or (text if text in verbs.ALL else None)
    verb, form = listed or verb_of(text), "base" if listed else verb_form(text)
    if not verb or not form:
        unlisted = context.starting and has_object and not may_be_adjective(text)
        return [Token("ORDER", text, "base"), noun] if unlisted else [noun]
    if text in _NO_PARTICIPLES and not (has_object and form == "ing"):
        return [noun]
    terminals = {"noun": noun} | {name.lower(): Token(name, verb, form) for name in ("ORDER", "VERB", "VERBAL")}
    after_noun = context.last in ("WORD", "PRON")
    choices = (_after_noun if after_noun else _elsewhere)(text, verb, form, context, has_object)
    return [terminals[name] for name in choices.split()]


def _elsewhere(text: str, verb: str, form: str, context: _Context, has_object: bool) -> str:
    following, participle = context.after[0], form in ("ing", "ed")
    if context.starting:
        if form == "ed":
            return "verbal noun" if following in closed.PREPOSITIONS else "noun"
        likely = has_object or verb in verbs.ALL or following in closed.PREPOSITIONS
        return "order noun" if likely and form != "s" else "noun"
    if context.last == "AUX":
        return (
            "verb verbal noun" if participle or context.before.value in closed.MODALS or verb in verbs.PUT else "noun"
        )
    if context.last == "AND":
        if participle:
            return "noun verbal" if is_open(following) else "verbal"
        return "order noun" if form == "base" and verb in verbs.ALL and not context.caption else "noun"
    leads = context.last in ("VERBAL", "VERB", "PREP", "BREAK") and participle and not is_open(following)
    return "verbal noun" if leads else "noun"


def _after_noun(text: str, verb: str, form: str, context: _Context, has_object: bool) -> str:
    previous, following = context.before.value, context.after[0]
    pronoun = context.last == "PRON"
    if not pronoun and (not may_be_noun(previous) or previous in (",", "and")):
        # It follows an adjective.
        return "noun verbal" if form in ("ing", "ed") else "noun"
    if verb == "lack":
        return "verb"
    if form == "ed" and may_be_noun(text):
        return "noun"
    if form in ("ing", "ed"):
        return "noun verbal" if is_open(following) and (form == "ed" or _describes(previous)) else "verbal verb"
    if form == "base" and verb in verbs.OF_OBJECTS and has_object:
        return "order verb verbal" if pronoun else "noun order verb"
    if is_adjective(text) or text in MEDIA:
        return "noun"
    acts = verb in verbs.ACTIONS or (verb in verbs.REPLACE and following in ("places", "positions"))
    several = not pronoun and is_plural(previous) and previous != "sports"
    followed = has_object or following in closed.PREPOSITIONS or verb in verbs.REPLACE
    if several or not may_be_noun(text) or (form == "s" and (acts or has_object)) or (pronoun and acts):
        return "verb verbal noun"
    if form == "s":
        return "noun verb verbal" if context.caption else "noun"
    if acts and followed:
        # "A fruit stand on the left", but "have a bird perch on the fence".
        return "noun verb verbal" if text in ("stand", "walk", "ride", "run") and not has_object else "verb verbal noun"
    return "noun"


def _describes(text: str) -> bool:
    return is_open(text) and may_be_adjective(text)
