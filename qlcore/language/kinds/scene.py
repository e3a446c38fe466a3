"""Scene edits: "put them on a beach", "change the lawn to a desert", "white background"."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from qlcore.edits import Edit
from qlcore.language import verbs
from qlcore.language.backgrounds import (
    BACKDROP,
    SUPPLIED,
    TRANSPARENT,
    background_in,
    is_scenic,
    place_in,
    plain_background,
)
from qlcore.language.names import is_picture, names_flaw, region_in
from qlcore.language.nouns import class_name
from qlcore.language.orders import Order, splits
from qlcore.language.references import RELATIONS, chosen
from qlcore.language.syntax import NotUnderstood, Part
from qlcore.language.vocabulary import BACKGROUND, COLOUR_NOUNS, GROUND, LANDMARKS, MATERIALS, WEATHER, is_scenery
from qlcore.language.words import word_set

_FIRMLY_TO = word_set("to into as like")
_TO = _FIRMLY_TO | word_set("with for by")
_SHOWING = verbs.DEPICT | word_set("take set shoot locate situate seem")
_ALSO_OBJECTS = word_set("wall water ice track")


def read(order: Order) -> list[Edit]:
    verb, parts = order
    if not parts or verb in verbs.RESIZE:
        raise NotUnderstood
    first, last = parts[0], parts[-1]
    if verb in ("isolate", "extract") and not chosen([first]).label:
        return [_around(place_in(parts[1:]) if parts[1:] else TRANSPARENT, [first])]
    if verb in verbs.RESTORE:
        raise NotUnderstood
    if verb in ("use", "set") and parts[1:] and last.link == "as" and last.head in BACKDROP:
        return [SUPPLIED if is_picture(first) or first.pronoun else background_in(parts[:-1])]
    if verb in verbs.REMOVE or first.link == "without" or "no" in first.determiners:
        return [_removal(parts)]
    # In "make the background white" the noun phrase runs on into what it is to be.
    variants = [parts, *([*split, *parts[1:]] for split in splits([first], lambda words: True))]
    for reader in (_background_named, _background_changed, _objects_put):
        for variant in variants:
            with suppress(NotUnderstood):
                return [reader(verb, variant)]
    raise NotUnderstood


def _removal(parts: Sequence[Part]) -> Edit:
    first, *rest = parts
    if (
        names_flaw(first)
        or first.head not in BACKDROP
        or (rest and rest[0].link not in ("behind", "next to", "from", "of"))
    ):
        raise NotUnderstood
    return _around(TRANSPARENT, [rest[0].bare, *rest[1:]] if rest else [])


def _background_named(verb: str, parts: Sequence[Part]) -> Edit:
    """As in "white background" and "give it a forest backdrop"."""
    subject: Sequence[Part] = []
    if verb in verbs.GIVE | verbs.CHANGE and parts[1:] and (parts[0].definite or is_picture(parts[0])):
        subject, parts = parts[:1], parts[1:]
    elif verb not in verbs.ADD | verbs.DRAW | verbs.CHANGE | {"", "be", "use", "apply", "put", "have"}:
        raise NotUnderstood
    first, *rest = parts
    if rest and rest[0].link in ("behind", "to", "for") and rest[0].definite and not subject:
        subject, rest = [rest[0].bare, *rest[1:]], []
    existing = first.definite and not plain_background([first])
    if first.head not in BACKDROP or first.link not in ("", "with", "to") or existing:
        raise NotUnderstood
    shown = rest if not first.words[1:] and rest and rest[0].link == "of" else [first, *rest]
    return _around(background_in(shown), subject)


def _background_changed(verb: str, parts: Sequence[Part]) -> Edit:
    """As in "change the background to a beach" and "make it look like winter"."""
    first, *rest = _without_colour(parts)
    if first.lead or first.exact or first.indefinite or verb in verbs.ADD | verbs.MOVE - {"shift"}:
        raise NotUnderstood
    between, target = _divided(rest)
    changes = verb in verbs.CHANGE | verbs.REPLACE
    if first.head in BACKGROUND and (first.head != "scene" or changes):
        return place_in(target) if target[0].link in ("in", "on", "at") else background_in(target)
    scenic = is_scenic(target[0], strictly=bool(first.pronoun))
    if is_picture(first) or first.pronoun in ("it", "this", "them") or first.head == "elements":
        if target[0].link in RELATIONS.keys() - {"into", "by"}:
            return place_in(target)
        if (
            scenic
            and target[0].link not in ("for", "by")
            and first.pronoun != "them"
            and verb not in verbs.PUT - {"set"}
        ):
            return background_in(target)
    if not changes or plain_background(target):
        raise NotUnderstood
    head = class_name(first.head)
    behind = any(part.head in BACKDROP for part in between) or "background" in first.words[:-1]
    material = target[0].head in MATERIALS and not target[0].determiners
    if scenic and (behind or is_scenery(head) or head in LANDMARKS or target[0].head in BACKGROUND):
        return background_in(target)
    if head in GROUND - _ALSO_OBJECTS and verb != "make" and not material:
        return background_in(target)
    raise NotUnderstood


def _without_colour(parts: Sequence[Part]) -> Sequence[Part]:
    """With "the background" for "the colour of the background" and the like."""
    first, *rest = parts
    if first.head not in COLOUR_NOUNS:
        return parts
    if first.owner or first.words[1:]:
        return [first.owner or first.with_words(first.words[:-1]), *rest]
    return [rest[0].bare, *rest[1:]] if rest and rest[0].link == "of" else parts


def _divided(parts: Sequence[Part]) -> tuple[Sequence[Part], Sequence[Part]]:
    """What follows the subject, as more about what it is now, and what it is to be."""
    marks = [
        (not part.verb and (part.link not in _FIRMLY_TO or bool(region_in(part.words))), index)
        for index, part in enumerate(parts)
        if part.link in _TO or (part.verb in _SHOWING and part.form in ("to", "base")) or not (index or part.lead)
    ]
    if not marks:
        raise NotUnderstood
    start = 0 if not parts[0].lead else min(marks)[1]
    between, target = parts[:start], list(parts[start:])
    if any(part.link in ("and", ",") and part.phrase and not is_scenery(part.head) for part in between):
        raise NotUnderstood
    # "Look as if it was taken in a desert."
    while target and not target[0].words and target[0].lead not in WEATHER:
        empty = target.pop(0)
        if not (empty.verb in _SHOWING or empty.pronoun or empty.link in ("like", "as if")):
            raise NotUnderstood
    if not target:
        raise NotUnderstood
    if not target[0].words:
        target[0] = Part(words=(target[0].lead,), phrase=target[0].lead)
    return between, target


def _objects_put(verb: str, parts: Sequence[Part]) -> Edit:
    """As in "put the dogs on a beach", or just "on a beach"."""
    first = parts[0]
    if verb in ("", "be") and (first.lead or is_scenic(first)):
        if first.link not in ("", "in", "on", "at") or not (is_scenery(first.head) or first.determiners):
            raise NotUnderstood
        return place_in(parts)
    length = 2 if parts[1:] and parts[1].link == "of" else 1
    if verb not in verbs.PUT | {"be", "make", "get"} or not (first.definite or is_picture(first)) or not parts[length:]:
        raise NotUnderstood
    place = parts[length]
    if place.definite and not is_scenery(place.head):
        # "Put the cup on the table" moves it, whereas "put them on the table" gives all a new ground.
        objects = None if is_picture(first) or first.pronoun else chosen(parts[:length])
        if place.link not in ("on", "in", "at", "to") or (
            objects and (objects.single or objects.which or verb == "move")
        ):
            raise NotUnderstood
    if (verb in ("be", "make") and not is_scenery(place.head)) or (verb == "make" and place.link in ("to", "into")):
        raise NotUnderstood
    return _around(place_in(parts[length:]), parts[:length])


def _around(edit: Edit, subject: Sequence[Part]) -> Edit:
    if not subject or is_picture(subject[0]):
        return edit
    objects = chosen(subject)
    if objects.number:
        raise NotUnderstood
    return replace(edit, **objects.fields)
