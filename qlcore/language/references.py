"""Which objects a phrase means: "two of the dogs", "the second cup from the left", "the one next to the chair"."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, cast

from qlcore.edits import Reference, Region, Relation, Which
from qlcore.language import verbs
from qlcore.language.colours import SHADES, css_colour
from qlcore.language.names import PARTS_OF_PICTURE, Name, is_picture, is_worn, joined_name, name_in, region_in
from qlcore.language.nouns import class_name, plural
from qlcore.language.syntax import NotUnderstood, Part, written
from qlcore.language.tokens import may_be_adjective
from qlcore.language.vocabulary import GENERIC, GROUPS, PRAISE, WORN, is_scenery
from qlcore.language.words import NUMBERS, ORDINALS, word_set

RELATIONS: dict[str, Relation] = {
    **{name: cast(Relation, name) for name in ("on", "in", "above", "below", "next to", "in front of", "behind")},
    **{"between": "between", "into": "in", "by": "next to", "at": "next to", "outside": "next to"},
}
_FROM_SIDE: dict[str | None, Relation] = {
    "left": "left of",
    "right": "right of",
    "top": "on",
    "bottom": "below",
    "front": "in front of",
    "back": "behind",
    "middle": "on",
}
_SIZES = {
    word: size
    for size, words in {
        "largest": "big bigger biggest large larger largest huge",
        "smallest": "small smaller smallest little littlest tiny tiniest",
        "tallest": "tall taller tallest",
        "shortest": "short shorter shortest",
    }.items()
    for word in word_set(words)
}
_EMPTY_VERBS = word_set("be locate situate position place")
_POSES = word_set("stand sit lie lay rest park perch hang lean")
"""Before a place, these say no more than the place does."""
_VAGUE = word_set("some several many few a_few much")
PREVIOUS = Which(previous=True)


class Chosen(NamedTuple):
    label: str | None
    which: Which | None
    number: int | None
    """How many of those that fit, where the words leave the choice open."""
    single: bool
    """The words speak of one object at a time."""
    keep: tuple[Reference, ...] | None = None

    @property
    def fields(self) -> dict[str, Any]:
        """Those of an Edit."""
        return {"subject": self.label, "which": self.which, "number": self.number, "keep": self.keep}

    @property
    def reference(self) -> Reference:
        return Reference(self.label, self.which)

    @property
    def just_one(self) -> "Chosen":
        """With "the dog" as one dog. Elsewhere it is every dog, but to move it or stand by it would be a guess."""
        if self.which or self.number or not self.single or not self.label or plural(self.label) == self.label:
            return self
        return self._replace(which=Which(count=1))


class Place(NamedTuple):
    """One phrase of place: a region, or a relation to the objects that `anchor` names."""

    region: Region | None
    relation: Relation | None
    anchor: list[Part]
    length: int
    """How many parts it takes."""


def each_chosen(parts: Sequence[Part]) -> list[Chosen]:
    """Of a list such as "the dog and the cat on the left"."""
    excepts = next((index for index, part in enumerate(parts) if part.link == "except"), len(parts))
    if excepts < len(parts):
        spared = each_chosen([parts[excepts].bare, *parts[excepts + 1 :]])
        if any(one.number or one.keep for one in spared):
            raise NotUnderstood
        found = each_chosen(parts[:excepts])
        return [one._replace(keep=tuple(_of_same_class(other, one) for other in spared)) for one in found]
    groups: list[list[Part]] = [[]]
    for part in parts:
        last = groups[-1][-1] if groups[-1] else Part()
        inner = last.link == "between" or ((last.link in ("with", "in") or last.verb) and not part.definite)
        if part.link in ("and", ",") and part.phrase and groups[-1] and not inner:
            groups.append([part.bare])
        else:
            groups[-1].append(part)
    # "The cat and the dog from the sofa" are both on it.
    shared = groups[-1][1:] if groups[-1][1:] and groups[-1][1].link == "from" else []
    return [chosen(group if group[1:] else group + shared) for group in groups]


def chosen(parts: Sequence[Part]) -> Chosen:
    """Raises NotUnderstood unless all the parts go to say which objects."""
    if not parts or parts[0].lead or not parts[0].phrase:
        raise NotUnderstood
    first, rest = _whole_name(parts)
    if is_picture(first) and not rest:
        raise NotUnderstood
    if set(first.determiners) & _VAGUE or first.number == 0:
        raise NotUnderstood("say how many")
    if first.pronoun:
        if rest or first.pronoun not in ("it", "this", "them", "these", "those", "everything", "everyone"):
            raise NotUnderstood
        label = "person" if first.pronoun == "everyone" else None
        return Chosen(
            label, None if first.pronoun.startswith("every") else PREVIOUS, None, first.pronoun in ("it", "this")
        )
    number = 2 if "both" in first.determiners else first.number
    number = 1 if number is None and {"a", "an", "another"} & set(first.determiners) else number
    each = bool({"each", "every"} & set(first.determiners))
    if first.words and all(map(_selects, first.words)):
        first = replace(first, words=(*first.words, "one"))
    name = name_in(first) if first.words else Name("one", (), number != 1)
    if name.label in GENERIC and rest and rest[0].link == "of" and not (first.definite and name.adjectives):
        whole = chosen([rest[0].bare, *rest[1:]])
        return whole._replace(number=None if each else number, single=each or number == 1)
    if name.label in GENERIC and rest and rest[0].link == "of":
        name, rest = name._replace(label=chosen([rest[0].bare]).label or "one"), rest[1:]
    if not first.words and not number and first.determiners != ("all",):
        raise NotUnderstood

    which = _described(_modified(Which(), rest, first.owner), name.adjectives)
    label = None if name.label in GENERIC else name.label
    every = each or bool({"all", "any", "no"} & set(first.determiners))
    if which == Which() or (first.indefinite and not which.rank):
        single = number == 1 or (number is None and not name.several and "all" not in first.determiners)
        return Chosen(label, None if which == Which() else which, number, single or each)
    count = which.count or number or (None if name.several or every else 1)
    return Chosen(label, replace(which, count=count), None, count == 1 or each)


def place_at(parts: Sequence[Part]) -> Place | None:
    """The phrase of place that the parts start with, if they do."""
    part = parts[0]
    if part.link in ("in front of", "behind", "above", "below") and not part.phrase:
        regions: dict[str, Region] = {"in front of": "front", "behind": "back", "above": "top", "below": "bottom"}
        return Place(regions[part.link], None, [], 1)
    if part.head in ("camera", "viewer") and part.lead.endswith(("est to", "est from")):
        return Place("back" if part.link == "far from" else "front", None, [], 1)
    if not part.phrase or not (part.link in RELATIONS or part.link in ("to", "from", "")):
        return None
    region = None if part.exact else region_in(part.words)
    edge = part.words and set(part.words) <= PARTS_OF_PICTURE | {"inside", "surface"}
    if (region or edge) and not part.verb:
        owned = [part.owner] if part.owner else [parts[1].bare] if parts[1:] and parts[1].link == "of" else []
        if not owned and {"its", "his", "her", "their"} & set(part.determiners):
            owned = [Part(pronoun="it", phrase="it")]
        length = 1 + (bool(owned) and parts[1:2] != [] and parts[1].link == "of")
        if not owned:
            return Place(region, None, [], 1) if region else None
        if is_scenery(owned[0].head) and not owned[0].exact and part.link != "to":
            return Place(region, "on", owned, length)
        relation = _FROM_SIDE.get(region) or {"inside": "in", "side": "next to"}.get(part.head, "on")
        return Place(None, cast(Relation, relation), owned, length)
    if not part.link:
        return None
    anchor = [part.bare]
    while len(anchor) < len(parts) and parts[len(anchor)].link == "of":
        anchor.append(parts[len(anchor)])
    if part.link == "between" and len(anchor) < len(parts) and parts[len(anchor)].link == "and":
        anchor.append(parts[len(anchor)])
    return Place(None, RELATIONS.get(part.link, "on"), anchor, len(anchor))


def anchors_in(parts: Sequence[Part], *, exactly: bool = False) -> tuple[Reference, ...]:
    """Scenery is taken by its name alone, since no detector finds it. `exactly`: "the dog" means one."""
    if is_scenery(parts[0].head) and not parts[0].exact:
        if parts[1:] and any(part.link != "of" for part in parts[1:]):
            raise NotUnderstood
        return (Reference(class_name(parts[0].head)),)
    if exactly and {"each", "every", "both"} & set(parts[0].determiners):
        raise NotUnderstood("say how many")
    return tuple((one.just_one if exactly else one).reference for one in each_chosen(parts))


def _whole_name(parts: Sequence[Part]) -> tuple[Part, list[Part]]:
    """The first noun phrase with any "of" that belongs to its name, and the parts after it."""
    first, *rest = parts
    if not first.words or not rest or rest[0].link != "of" or first.head in ("one", "ones"):
        return first, rest
    if first.head in GROUPS and not first.exact:
        return replace(rest[0].bare, determiners=("the",), words=first.words[:-1] + rest[0].words), rest[1:]
    if rest[0].words and not rest[0].definite and not rest[0].indefinite:
        return joined_name(first, rest[0]), rest[1:]
    return first, rest


def _described(which: Which, adjectives: Sequence[str]) -> Which:
    sides, looks = [], []
    for index, word in enumerate(adjectives):
        shade = word in SHADES and index + 1 < len(adjectives) and css_colour(adjectives[index + 1])
        if word in PRAISE or word in (",", "and") or shade:
            continue
        if word in NUMBERS or word.isdecimal():
            which = replace(which, count=NUMBERS.get(word) or int(word))
        elif rank := _rank(word):
            which = replace(which, rank=rank)
        elif word == "last" or region_in([word]) or word == "far":
            sides.append("right" if word == "last" else word)
        elif word in _SIZES:
            which = replace(which, size=cast(Any, _SIZES[word]))
        elif colour := css_colour(word):
            shaded = index and adjectives[index - 1] in SHADES and css_colour(f"{adjectives[index - 1]} {word}")
            if which.colour:
                looks.append(word)
            which = replace(which, colour=which.colour or shaded or colour)
        elif word in ("other", "remaining", "same", "next", "only"):
            raise NotUnderstood
        else:
            looks.append(word)
    if sides and not (side := region_in([*sides, *(which.side or "").split()])):
        raise NotUnderstood
    side = side if sides else which.side
    # People count from the left.
    side = side or ("left" if which.rank and not which.size else None)
    rank = None if which.rank == 1 else which.rank
    return replace(which, side=side, rank=rank, looks=" ".join(filter(None, [*looks, which.looks])) or None)


def _modified(which: Which, parts: Sequence[Part], owner: Part | None) -> Which:
    """With what follows the noun: places, things held or worn, and poses."""
    if owner:
        which = replace(which, relation="with", anchors=(chosen([owner]).reference,))
    while parts:
        part = parts[0]
        worn = is_worn(part)
        leads_away = part.link in ("to", "into") and not region_in(part.words)
        place = None if worn or leads_away else place_at(parts)
        if place and not (place.relation and which.relation):
            which, parts = _placed(which, place, parts[place.length :])
        else:
            which, parts = _with_part(which, part, described=bool(worn or place), last=not parts[1:]), parts[1:]
    return which


def _placed(which: Which, place: Place, rest: Sequence[Part]) -> tuple[Which, Sequence[Part]]:
    """With a place, and the parts that are left. A further place belongs to the nearest noun, unless it is scenery."""
    if place.region:
        if not (side := region_in([*place.region.split(), *(which.side or "").split()])):
            raise NotUnderstood
        which = replace(which, side=side)
    if not place.anchor:
        return which, rest
    further, rest = ([], rest) if is_scenery(place.anchor[0].head) else (rest, [])
    return replace(which, relation=place.relation, anchors=anchors_in([*place.anchor, *further])), rest


def _with_part(which: Which, part: Part, *, described: bool, last: bool) -> Which:
    if not part.phrase and (part.link == "," or part.verb in _EMPTY_VERBS or (part.verb in _POSES and not last)):
        return which
    if part.verb == "be" and part.words and all(map(may_be_adjective, part.words)):
        return _described(which, part.words)
    if part.words and not which.relation:
        if part.link == "of" or part.verb in ("hold", "ride", "carry"):
            return replace(which, relation="on" if part.verb == "ride" else "with", anchors=anchors_in([part.bare]))
        if part.link == "with" and class_name(part.head) not in WORN and _is_thing(part):
            return replace(which, relation="with", anchors=(Reference(name_in(part).label),))
    describes = described or part.link in ("with", "and", "made of", "of") or part.form in ("ing", "ed", "that")
    if not describes or part.pronoun or part.verb in verbs.REMOVE | verbs.REPLACE:
        raise NotUnderstood
    return replace(which, looks=" ".join(filter(None, [which.looks, written([part])])))


def _is_thing(part: Part) -> bool:
    try:
        return not name_in(part).adjectives
    except NotUnderstood:
        return False


def _of_same_class(spared: Chosen, among: Chosen) -> Reference:
    """In "all the dogs but the left one", the one is a dog."""
    return Reference(spared.label or among.label, spared.which)


def _selects(word: str) -> bool:
    """Whether the word can stand for an object without a noun, as in "the biggest" and "the second"."""
    superlative = word in _SIZES and word.endswith(("est", "er"))
    sided = word.endswith("most") or word in ("last", "nearest", "closest", "farthest", "furthest")
    return superlative or sided or bool(_rank(word)) or (word in NUMBERS and word != "one")


def _rank(word: str) -> int | None:
    if word in ORDINALS:
        return ORDINALS.index(word) + 1
    return int(match[1]) if (match := re.fullmatch(r"([1-9]\d?)(?:st|nd|rd|th)", word)) else None
