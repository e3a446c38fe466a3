"""Count edits: "add a cat next to the dog", "remove the left one", "make it a pack of 6"."""

import re
from collections.abc import Sequence
from dataclasses import replace

from qlcore.edits import Edit, Operation
from qlcore.language import verbs
from qlcore.language.names import is_picture, name_in, names_flaw
from qlcore.language.new_objects import new_objects
from qlcore.language.orders import Order, splits
from qlcore.language.references import PREVIOUS, chosen, each_chosen
from qlcore.language.syntax import NotUnderstood, Part
from qlcore.language.vocabulary import GENERIC, GROUND, GROUPS, PICTURE, STOOD_ON
from qlcore.language.words import NUMBERS, number_value, word_set

_COUNTS = word_set("count number total quantity amount")
_FEWER = word_set("fewer less")
_MORE_OR_FEWER: dict[str, Operation | None] = {
    **dict.fromkeys(["increase", "raise"], "add"),
    **dict.fromkeys(["decrease", "reduce", "lower"], "remove"),
    **dict.fromkeys(["bring", "limit"]),
}
_GONE = word_set("out away from")
_GOING = verbs.VANISH | verbs.REMOVE
_WORN_BY = word_set("wear hold carry have")


def read(order: Order) -> list[Edit]:
    verb, parts = order
    if not parts:
        raise NotUnderstood
    first = parts[0]
    if parts[-1].link == "instead of" and parts[-1].number and not parts[-1].words and parts[1:]:
        parts = parts[:-1]
    if total := _new_total(verb, parts):
        return [total]
    if verb in ("", "be", "make") and (fewer := _fewer(parts[1:] if first.pronoun == "it" else parts)):
        return _removal(fewer)
    if verb in ("", "be") and ("no" in first.determiners or first.link == "without"):
        return _removal([replace(first.bare, words=tuple(word for word in first.words if word != "more")), *parts[1:]])
    if verb == "be" and first.head == "absence" and parts[1:] and parts[1].link == "of":
        return _removal([replace(parts[1].bare, determiners=("the",)), *parts[2:]])
    if verb in ("rid", "clear", "free", "strip") and parts[1:] and parts[1].link == "of":
        return _removal(
            [parts[1].bare, *parts[2:], *[replace(first, link="from", lead="from")] * (not is_picture(first))]
        )
    if verb in ("clear", "wipe") and first.head in STOOD_ON | GROUND:
        raise NotUnderstood
    if verb in verbs.REMOVE:
        return _removal([part for part in parts if part.link not in ("out", "away") or part.phrase])
    gone = [part for part in parts if not part.phrase and (part.link in _GONE or part.verb in _GOING)]
    if gone and verb in ("take", "make", "be", "edit", "get", "cut"):
        return _removal([part for part in parts if part not in gone])
    if verb in ("take", "get") and any(part.lead in ("off", "off of", "out of") for part in parts):
        return _removal(parts)
    if verb in verbs.COPY:
        one = chosen(parts)
        if (one.which and not one.which.previous) or not (one.single or one.number):
            raise NotUnderstood
        return [Edit(kind="count", operation="add", subject=one.label, number=one.number or 1)]
    return [_addition(verb, parts)]


def _removal(parts: Sequence[Part]) -> list[Edit]:
    if parts[0].head in ("instance", "instances", "traces", "signs") and parts[1:] and parts[1].link == "of":
        parts = [parts[1].bare, *parts[2:]]
    if any(_is_flaw(part) for part in parts if part.link in ("", "and", "of") and not part.verb):
        raise NotUnderstood("restoring a picture is no edit of its objects")
    if parts[-1].link == "except" and parts[-1].number and not parts[-1].definite:
        # "Remove all but one."
        label = chosen(parts[:-1]).label or chosen([parts[-1].bare]).label
        if chosen(parts[:-1]).which not in (None, PREVIOUS):
            raise NotUnderstood
        return [Edit(kind="count", operation="set", subject=label, number=parts[-1].number)]
    return [Edit(kind="count", operation="remove", **one.fields) for one in each_chosen(parts)]


def _is_flaw(part: Part) -> bool:
    """Snow and light are things too, but to remove them is nearly always to restore the picture."""
    weather = part.head == "snow" or part.words[-2:] == ("snow", "cover") or part.phrase == "light"
    return names_flaw(part) or (weather and not part.exact)


def _fewer(parts: Sequence[Part]) -> list[Part] | None:
    """What "two fewer dogs" and "one dog less" remove."""
    if len(parts) != 1 or not parts[0].number or not _FEWER & set(parts[0].words):
        return None
    return [replace(parts[0], words=tuple(word for word in parts[0].words if word not in _FEWER))]


def _new_total(verb: str, parts: Sequence[Part]) -> Edit | None:
    first, last = parts[0], parts[-1]
    if verb in verbs.CHANGE and (first.pronoun or is_picture(first)) and parts[1:]:
        stated = parts[1].link in ("", "into", "to")
        return _stated_total([parts[1].bare, *parts[2:]], packed_only=verb != "make") if stated else None
    if verb in ("be", "", "keep", "show"):
        return _stated_total(parts, packed_only=verb == "" and "only" not in first.determiners)
    if last.number is None or last.words or not parts[1:] or last.link not in ("", "to", "by"):
        return None
    if verb in _MORE_OR_FEWER or (verb in verbs.CHANGE and first.head in _COUNTS):
        label = _counted_class(parts[:-1])
        if last.link != "by":
            return _total(label, last.number)
        if (operation := _MORE_OR_FEWER.get(verb)) and last.number:
            return Edit(kind="count", operation=operation, subject=label, number=last.number)
    return None


def _counted_class(parts: Sequence[Part]) -> str | None:
    """Of "the number of dogs", "the dog count" or "the dogs"."""
    first, *rest = parts
    if first.head in _COUNTS and rest and rest[0].link == "of":
        parts = [rest[0].bare, *rest[1:]]
    elif first.head in _COUNTS:
        parts = [first.with_words(first.words[:-1]), *rest] if set(first.words) - _COUNTS else rest
    objects = chosen(parts) if parts else None
    if objects and (objects.number or objects.which not in (None, PREVIOUS)):
        raise NotUnderstood
    return objects.label if objects else None


def _stated_total(parts: Sequence[Part], *, packed_only: bool) -> Edit | None:
    """Of "seven dogs", "a pack of 6" or "a six-pack"."""
    first, *rest = parts
    if rest and first.head in GROUPS | {"total", "box", "bundle"} and rest[0].link == "of" and rest[0].number:
        return _stated_total([rest[0].bare, *rest[1:]], packed_only=False)
    if rest or first.definite or first.lead:
        return None
    if (pack := re.fullmatch(r"(\w+)-pack", first.head)) and (pack[1].isdecimal() or pack[1] in NUMBERS):
        return _total(None, number_value(pack[1]))
    if first.number and first.words == ("pack",):
        return _total(None, first.number)
    if first.number is None or packed_only or set(first.words) & (_FEWER | {"more", "extra", "additional"}):
        return None
    name = name_in(first) if first.words else None
    if name and name.adjectives:
        return None
    return _total(name.label if name and name.label not in GENERIC else None, first.number)


def _total(label: str | None, number: int) -> Edit:
    return Edit(kind="count", operation="set" if number else "remove", subject=label, number=number or None)


def _addition(verb: str, parts: list[Part]) -> Edit:
    first = parts[0]
    if verb in verbs.ADORN | verbs.GIVE | {"make", "be"} and first.definite:
        parts = _given(verb, parts)
    elif verb == "":
        if "more" not in first.words and "another" not in first.determiners:
            raise NotUnderstood
    elif (
        verb not in verbs.ADD | verbs.PUT | verbs.DRAW | {"be", "have"}
        or verb in ("move", "take")
        or (
            verb not in ("add", "insert", "include")
            and (first.definite or (not first.words and "of" in [part.link for part in parts[1:2]]))
        )
    ):
        raise NotUnderstood
    if parts[0].lead or (verb in verbs.DRAW and parts[0].head in PICTURE) or names_flaw(parts[0]):
        raise NotUnderstood
    new = new_objects(parts)
    number = 1 if new.number is None and new.label and not new.several and "more" not in parts[0].words else new.number
    if not number:
        raise NotUnderstood("say how many")
    if new.label in GROUND | {"light"} and not parts[0].determiners and not parts[0].exact:
        raise NotUnderstood(f"{new.label!r} is no object")
    if new.label is None and parts[0].number is None and "another" not in parts[0].determiners:
        raise NotUnderstood
    return Edit(
        kind="count", operation="add", subject=new.label, number=number, description=new.description, where=new.where
    )


def _given(verb: str, parts: list[Part]) -> list[Part]:
    """The words of "add a hat on the dog" for "give the dog a hat" and "enrich the picture with a hat"."""
    if verb in verbs.GIVE and len(parts) == 1:
        parts = next(splits(parts, lambda words: len(words) == 1), parts)
    for index, part in enumerate(parts[1:], 1):
        direct = verb in verbs.GIVE and not part.lead
        through = part.link == "with" and verb not in ("make", "be", "wear", "hold", "have")
        if (
            direct
            or through
            or (verb in ("make", "be") and part.verb in _WORN_BY)
            or (verb == "dress" and part.link == "in")
        ):
            owner = [] if is_picture(parts[0]) else [replace(parts[0], link="on", lead="on"), *parts[1:index]]
            if owner and not parts[0].pronoun and not chosen(parts[:index]).single:
                raise NotUnderstood("say how many")
            return [part.bare, *parts[index + 1 :], *owner]
    raise NotUnderstood
