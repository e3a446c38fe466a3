"""Clauses of any mood as plain orders: "the dog should be removed" is "remove the dog"."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from qlcore.language import verbs
from qlcore.language.dictionary import participle
from qlcore.language.names import is_picture, names_flaw, region_in
from qlcore.language.nouns import class_name
from qlcore.language.references import RELATIONS
from qlcore.language.syntax import Clause, NotUnderstood, Part
from qlcore.language.vocabulary import BACKGROUND, PICTURE, VIRTUES
from qlcore.language.words import word_set

_SEEN = word_set("be depict show see picture feature appear")
_SEEN_WORDS = word_set("present visible")
_GOOD = word_set("natural realistic lively interesting complete appealing inviting cozy cosy better more dynamic")


class Order(NamedTuple):
    verb: str
    """Its base form. Empty for "white background"; "be" for "there should be" and "I want"."""
    parts: list[Part]


def order_in(clause: Clause) -> Order:
    fronted = _fronted(clause)
    subject = clause.before[len(fronted) :]
    parts = without_picture([*subject, *clause.parts]) if clause.mood != "statement" else []
    places = without_picture([Part(), *fronted])[1:]
    if clause.mood == "order":
        if subject:
            raise NotUnderstood
        return Order(clause.verb, parts + places)
    if clause.mood == "fragment":
        return Order("be" if clause.wished else "", parts + places)
    order = _from_statement(clause, without_picture(subject), without_picture([Part(), *clause.parts])[1:])
    return Order(order.verb, order.parts + places)


def without_purpose(order: Order) -> Order:
    """Less an ending that only says what the edit is for: "to add some charm", "for a livelier scene"."""
    for index, part in enumerate(order.parts):
        after_comma = order.parts[index - 1].link == "," and part.form == "ing"
        if index and (part.form == "to" or part.link == "for" or after_comma) and is_purpose(order.parts[index:]):
            return Order(order.verb, _trimmed(order.parts[:index]))
    return order


def is_purpose(parts: Sequence[Part]) -> bool:
    """Whether the parts name only virtues and the picture that is to have them."""
    if any(part.verb in verbs.RESTORE | verbs.REMOVE | verbs.RESIZE or names_flaw(part) for part in parts):
        return False
    return all(
        class_name(part.head) in VIRTUES | PICTURE
        or (part.head in BACKGROUND and part.definite)
        or set(part.words) <= _GOOD
        or (part.link == "for" and part.determiners in (("my",), ("our",)))
        or (part.link == "of" and index > 0 and class_name(parts[index - 1].head) in VIRTUES)
        for index, part in enumerate(parts)
    ) and any(part.phrase for part in parts)


def splits(parts: Sequence[Part], is_ending: Callable[[Sequence[str]], bool]) -> Iterator[list[Part]]:
    """The parts with their last words made a phrase of their own, as "red" is in "make the dog red"."""
    for index, part in enumerate(parts):
        for size in range(0 if part.number else 1, len(part.words)):
            if is_ending(part.words[size:]):
                ending = Part(words=part.words[size:], phrase=" ".join(part.words[size:]))
                yield [*parts[:index], part.with_words(part.words[:size]), ending, *parts[index + 1 :]]


def _fronted(clause: Clause) -> tuple[Part, ...]:
    """The words of place before the subject or the verb."""
    before = clause.before
    if not before or not before[0].lead:
        return ()
    end = next(
        (index for index, part in enumerate(before) if part.phrase and part.link in ("", ",") and not part.verb),
        len(before),
    )
    return before[:end]


def _from_statement(clause: Clause, subject: list[Part], rest: list[Part]) -> Order:
    verb, passive = clause.verb, clause.form == "ed" or clause.verb in ("put", "set")
    subject = [subject[0].bare, *subject[1:]] if subject else []
    if not subject and verb == "be":
        # "To the left of the man is a ship."
        return Order("add", rest)
    if not subject or not (clause.wished or passive):
        raise NotUnderstood
    if subject[0].pronoun == "there" and verb == "be":
        return Order("be", rest)
    placed = any(part.link in RELATIONS and part.definite for part in rest[1:])
    if subject[0].pronoun == "it" and verb == "be" and placed and rest[0].indefinite and not rest[0].lead:
        # "It could be a lamp next to the sofa."
        return Order("be", rest)
    if verb in verbs.STAY or (rest and rest[0].verb == "stay") or verb in verbs.KEEP:
        return Order("keep", subject + rest)
    if (verb in verbs.VANISH and not any(part.link == "to" for part in rest)) or verb in verbs.REMOVE:
        return Order("remove", subject + rest)
    if passive and verb in verbs.ALL:
        return Order(verb, subject + rest)
    if subject[0].indefinite and not (verb == "be" and rest and not rest[0].lead):
        return Order("be", subject + _as_description(verb, rest))
    if verb in verbs.BECOME | {"stand", "sit"}:
        placed = bool(rest) and rest[0].link in RELATIONS.keys() | {"to"} and rest[0].link != "into" and verb != "turn"
        return Order("put" if placed else "make", subject + rest)
    if is_picture(subject[0]) and verb == "lack" and rest:
        return Order("remove", [replace(rest[0], determiners=("the",)), *rest[1:]])
    if is_picture(subject[0]) and verb in ("have", "show", "contain", "include", "feature"):
        return Order("be", rest)
    return Order(verb, subject + rest)


def _as_description(verb: str, rest: list[Part]) -> list[Part]:
    """With "a dog sitting by the door" for "let a dog sit by the door"."""
    if verb == "join" and rest and is_picture(rest[0]):
        return rest[1:]
    if verb in ("be", "appear"):
        return rest
    direct = bool(rest) and not rest[0].lead
    return [replace(rest[0] if direct else Part(), verb=verb, form="ing", lead=participle(verb)), *rest[direct:]]


def without_picture(parts: Sequence[Part]) -> list[Part]:
    """Less "in the image" and the like, which go without saying."""
    kept: list[Part] = []
    for part in parts:
        scenery = part.head in ("scenery", "setting") and part.words == (part.head,) and part.definite
        if kept and part.link in (*RELATIONS, "to", "from", "of") and (is_picture(part) or scenery):
            last = kept[-1]
            if part.lead in ("out of", "off", "off of"):
                kept.append(Part(link="out", lead="out"))
            elif not last.phrase and last.verb in _SEEN:
                kept.pop()
            elif last.head in _SEEN_WORDS:
                kept[-1:] = [last.with_words(last.words[:-1])] if last.words[1:] else []
            elif region_in(last.words) and last.head in ("left", "right"):
                # "To the left of the picture" is a place, whereas "to the left" is a direction.
                kept[-1] = replace(last, words=(*last.words, "side"))
        else:
            kept.append(part)
    return _trimmed(kept)


def _trimmed(parts: list[Part]) -> list[Part]:
    while parts and parts[-1].link in (",", "and") and not parts[-1].phrase:
        parts = parts[:-1]
    return parts
