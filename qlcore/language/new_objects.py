"""What an instruction asks to be drawn, and where: "a small brown donkey to the left of the fence"."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from qlcore.edits import Reference, Where
from qlcore.language import verbs
from qlcore.language.names import is_worn, joined_name, name_in, names_flaw, region_in
from qlcore.language.references import Place, anchors_in, place_at
from qlcore.language.syntax import NotUnderstood, Part, written
from qlcore.language.vocabulary import (
    GENERIC,
    GROUPS,
    MEDIA,
    PAIRS,
    PICTURE,
    SURROUNDING,
    is_abstract,
    is_scenery,
)
from qlcore.language.words import word_set

_MORE = word_set("more extra additional new other single further second third")
_VAGUE = word_set("some several many few a_few much any")
_HOLDERS = PICTURE | MEDIA | word_set("box bowl plate basket bag tray vase bouquet jar carton crate statue sculpture")
"""Of "a box of six eggs" there is one, whereas "a gathering of six birds" is six."""
_DESCRIBING = word_set("with made_of of without like , and")


class New(NamedTuple):
    label: str | None
    """None: more of what the picture has."""
    number: int | None
    """None: the words give none."""
    several: bool
    description: str | None
    where: Where | None


def new_objects(parts: Sequence[Part], *, placed: bool = True) -> New:
    """Unless they are `placed`, they take the place of others, and any words of place only describe them."""
    if not parts or not parts[0].phrase or parts[0].pronoun or parts[0].owner:
        raise NotUnderstood
    first, *rest = parts
    if first.head in ("presence", "essence", "addition") and rest and rest[0].link == "of":
        first, *rest = rest
    number = (
        first.number if first.number is not None else 1 if {"a", "an", "another"} & set(first.determiners) else None
    )
    if set(first.determiners) & _VAGUE and (first.head.endswith("s") or not first.words):
        raise NotUnderstood("say how many")
    pair = first.head in PAIRS and "wine" not in first.words and not (rest and rest[0].link == "of")
    pair = pair and (first.phrase.startswith("a pair of") or (placed and number is None))
    number = 1 if pair else number
    words = [word for word in first.words if word not in _MORE]
    if words[1:] and words[-1] in ("presence", "companion", "figure") and words[-2] not in ("action", "stick"):
        words.pop()
    first = replace(first, words=tuple(words), exact=first.exact if words[-1:] == [first.head] else None)
    if rest and rest[0].link == "of" and (not words or words == ["one"]):
        first, rest = replace(first, words=rest[0].words, exact=rest[0].exact), rest[1:]
    elif rest and rest[0].link == "of" and rest[0].words and not (rest[0].definite or rest[0].indefinite):
        if first.head in GROUPS - {"bunch", "stack", "pile", "pack", "set"} and not first.exact:
            raise NotUnderstood("say how many")
        first, rest = joined_name(first, rest[0]), rest[1:]
    elif rest and rest[0].link == "of" and rest[0].number and first.head not in _HOLDERS:
        return new_objects([rest[0].bare, *rest[1:]], placed=placed)

    name = name_in(first) if first.words else None
    if name and pair and first.head == "glasses" and not first.exact:
        name = name._replace(label="eyeglass")
    label = name.label if name and name.label not in GENERIC else None
    start = next((index for index in range(len(rest)) if placed and _starts_place(rest[index:])), len(rest))
    looks, places = list(rest[:start]), list(rest[start:])
    # "A cat on the sofa, wearing a hat."
    end = next((index for index, part in enumerate(places) if _starts_looks(places, index)), len(places))
    looks, places = looks + places[end:], places[:end]
    if places and places[0].verb:
        looks.append(places[0])
        places[0] = replace(places[0].bare, link="on" if places[0].verb in ("ride", "climb") else "next to")
    after = written([part for index, part in enumerate(looks) if _describes(part, looks[:index])])
    adjectives = " ".join(name.adjectives).replace(" ,", ",") if name else ""
    description = " ".join(filter(None, [adjectives, label, after])) if adjectives or after else None
    return New(label, number, bool(name and name.several), description, where_in(places) if places else None)


def where_in(parts: Sequence[Part]) -> Where:
    """Raises NotUnderstood unless all the parts go to name one place."""
    where = Where()
    parts = [part for part in parts if part.phrase or (part.link not in (",", "") and not part.amount)]
    while parts:
        if not (place := place_at(parts)):
            raise NotUnderstood
        parts = parts[place.length :]
        further = place_at(parts) if parts and not is_worn(parts[0]) else None
        # "Next to the cup on the left" is about the cup, unless a comma has come between.
        if place.anchor and not is_scenery(place.anchor[0].head) and parts and not _stands_on(place, further):
            place, parts = place._replace(anchor=[*place.anchor, *parts]), []
        where = _with(where, place)
    if where == Where():
        raise NotUnderstood
    return where


def _stands_on(place: Place, further: Place | None) -> bool:
    """Whether the two places are a support and a neighbour, as in "on the table next to the cup"."""
    return bool(further and further.relation and (place.relation in ("on", "in")) != (further.relation in ("on", "in")))


def _with(where: Where, place: Place) -> Where:
    if place.region:
        if not (region := region_in([*place.region.split(), *(where.region or "").split()])):
            raise NotUnderstood
        where = replace(where, region=region)
    if not place.relation:
        return where
    anchors = anchors_in(place.anchor, exactly=True)
    relation, head = place.relation, place.anchor[0].head
    if _ground(anchors) and (relation in ("on", "in") or place.anchor[0].head in ("greenery", "grass", "vegetation")):
        relation = "in" if head in SURROUNDING else "on"
    if not where.relation:
        return replace(where, relation=relation, anchors=anchors)
    assert where.anchors
    if where.relation in ("on", "in") and not where.on and (relation not in ("on", "in") or _ground(where.anchors)):
        return replace(where, relation=relation, anchors=anchors, on=where.anchors[0])
    if relation in ("on", "in") and not where.on:
        return replace(where, on=anchors[0])
    raise NotUnderstood("it names more places than one object can be in")


def _ground(anchors: Sequence[Reference]) -> bool:
    return is_scenery(anchors[0].label or "")


def _starts_place(parts: Sequence[Part]) -> bool:
    """A place is given by what the picture has. "A man on a bicycle" only describes the man."""
    part = parts[0]
    if part.verb:
        return part.definite and part.verb != "wear" and part.form != "to" and not is_abstract(part.head)
    if not (place := place_at(parts)):
        return False
    own = part.link in ("in", "on") and {"its", "his", "her", "their"} & set(part.determiners)
    worn = is_worn(part) and not part.definite
    return bool(
        place.region
        or part.link == "to"
        or not (place.anchor[0].indefinite or worn or (own and part.head in ("mouth", "hand")))
    )


def _starts_looks(parts: Sequence[Part], index: int) -> bool:
    part = parts[index]
    return index > 0 and parts[index - 1].link == "," and (part.form in ("ing", "ed") or part.link == "with")


def _describes(part: Part, before: Sequence[Part]) -> bool:
    """Whether the part is to be in the description. Raises NotUnderstood if it may be another request."""
    if part.link in ("and", ",") and part.phrase and not any(one.link == "with" or one.verb for one in before):
        raise NotUnderstood
    if part.link in ("and", ",") and (part.definite or (part.number or 0) > 1):
        raise NotUnderstood
    if part.verb in verbs.RESTORE - {"open", "close", "write"} or part.verb in verbs.REMOVE | verbs.REPLACE:
        raise NotUnderstood
    if part.amount or (part.form == "to" and part.phrase) or (part.link == "without" and names_flaw(part)):
        raise NotUnderstood
    if not (part.verb or part.link in _DESCRIBING or place_at([part]) or (part.link and not part.phrase)):
        raise NotUnderstood
    if not part.lead or (part.link in ("to", "into", "from", "except", "instead of") and "toward" not in part.lead):
        raise NotUnderstood
    return bool(part.phrase) or part.verb not in (
        "be",
        "place",
        "position",
        "locate",
        "situate",
        "join",
        "scale",
        "size",
    )
