"""Attribute edits: "make the car red", "give the bench a blue tint", "turn the cups into glass"."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from qlcore.edits import Edit
from qlcore.language import verbs
from qlcore.language.colours import ALSO_THINGS, SHADES, css_colour
from qlcore.language.names import is_picture
from qlcore.language.orders import Order, splits
from qlcore.language.references import each_chosen
from qlcore.language.syntax import NotUnderstood, Part
from qlcore.language.vocabulary import COLOUR_NOUNS, MATERIAL_NOUNS, MATERIALS
from qlcore.language.words import word_set

_ASPECTS = COLOUR_NOUNS | MATERIAL_NOUNS | {"appearance"}
_COATS = verbs.PAINT | {"grace"}
_COVERINGS = word_set("fur body feathers plumage exterior paintwork fabric upholstery wool")
_QUALITIES = SHADES | word_set("polished rough smooth new clear transparent real natural brushed")
_VERBS = (
    verbs.PAINT | verbs.CHANGE | verbs.BUILD | verbs.REPLACE | verbs.GIVE | {"apply", "use", "choose", "add", "be", ""}
)


def read(order: Order) -> list[Edit]:
    verb, parts = order
    if verb in ("darken", "lighten") and parts and parts[-1].link == "to":
        verb = "paint"
    if verb not in _VERBS | _COATS:
        raise NotUnderstood
    # "In colour" and the empty verbs of "make it look as if it were red" say nothing more.
    parts = [part for part in parts if not (part.link == "in" and part.words in (("color",), ("colour",)))]
    parts = parts[:-1] if parts and parts[-1].link == "instead of" and look_in(parts[-1].words) else parts
    for variant in (parts, *splits(parts, lambda words: look_in(words) is not None)):
        with suppress(NotUnderstood):
            return _in_either_order(verb, _with_shades_joined(variant))
    raise NotUnderstood


def _in_either_order(verb: str, parts: Sequence[Part]) -> list[Edit]:
    if len(parts) < 2:
        raise NotUnderstood
    first, second, *rest = parts
    if look_in(first.words) and not first.definite:
        # "Apply a blue tint to the car", "choose blue for the car", "blue shall be the car's colour".
        applied = second.link in ("to", "for", "on") and (first.head in _ASPECTS or verb in ("use", "choose"))
        stated = not second.lead and not first.determiners and (second.head in _ASPECTS or verb in _COATS)
        if applied or stated or (second.head in _ASPECTS and not rest):
            return _edits("paint", [second.bare, *rest], first.bare)
    if verb in ("add", "grace"):
        raise NotUnderstood
    return _edits(verb, parts[:-1], parts[-1])


def look_in(words: Sequence[str]) -> tuple[str | None, str | None] | None:
    """The colour and the material that the words name, if they do nothing else. "Gold" is given as both."""
    words = [word for word in words if word not in _ASPECTS and word != ","]
    colour = css_colour(" ".join(words))
    if not words or words[-1] not in MATERIALS:
        return (colour, None) if colour else None
    before = [word for word in words[:-1] if word not in _QUALITIES and word not in MATERIALS]
    if before and not css_colour(" ".join(before)):
        return None
    return css_colour(" ".join(before)) if before else colour, MATERIALS[words[-1]]


def _edits(verb: str, subject: Sequence[Part], look: Part) -> list[Edit]:
    if not (found := look_in(look.words)) or look.exact or look.owner or look.number:
        raise NotUnderstood
    subject = list(subject)
    while (
        subject[1:]
        and not subject[-1].words
        and (subject[-1].verb in verbs.BECOME | verbs.CHANGE | {"have"} or subject[-1].link in ("like", "as if"))
    ):
        subject.pop()
    if subject[1:] and subject[-1].link == "from" and look_in(subject[-1].words):
        subject.pop()
    subject, aspect = _without_aspect(subject)
    named = aspect or (look.head if look.head in _ASPECTS else "")
    links = {"", "to", "into", "made of"} | ({"with", "for", "by"} if named or verb in verbs.PAINT else set())
    links |= {"in", "from", "of"} if verb in verbs.PAINT | verbs.BUILD | {"make", "render", "redo", "be"} else set()
    if look.link not in links | {"like"} or look.verb not in verbs.BECOME | verbs.PAINT | {"", "have"}:
        raise NotUnderstood
    # "An orange" is a fruit, and "give the man a glass" adds one.
    a_thing = look.head in ALSO_THINGS or look.head in MATERIALS
    if not named and (
        verb in verbs.GIVE | verbs.REPLACE - {"switch"} | {"use", "apply"} or (look.determiners and a_thing)
    ):
        raise NotUnderstood
    if not named and look.head in ALSO_THINGS - {"orange", "chocolate"} and look.link in ("to", "into"):
        raise NotUnderstood
    if is_picture(subject[0]) or (verb in ("", "be") and not subject[0].definite) or (not verb and look.verb):
        raise NotUnderstood
    colour, material = found
    if colour and material and colour == css_colour(material):
        solid = look.link in ("into", "made of", "from", "of") or named in MATERIAL_NOUNS or verb in verbs.BUILD
        colour, material = (None, material) if solid and named not in COLOUR_NOUNS else (colour, None)
    return [Edit(kind="attribute", colour=colour, material=material, **one.fields) for one in each_chosen(subject)]


def _without_aspect(parts: Sequence[Part]) -> tuple[list[Part], str]:
    """The objects in "the colour of the car", "the car's colour" and "the car colour", and that word."""
    first, *rest = parts
    if first.exact or first.head not in _ASPECTS | _COVERINGS:
        return list(parts), ""
    aspect = first.head if first.head in _ASPECTS else ""
    others = [word for word in first.words[:-1] if word not in ("new", "main", "overall")]
    if rest and rest[0].link == "of" and (not others or look_in(others)):
        inner = [rest[0].bare, *rest[1:]]
    elif others and first.head == "surface":
        return list(parts), ""
    elif others:
        inner = [replace(first, words=tuple(others)), *rest]
    elif first.owner:
        inner = [first.owner, *rest]
    elif {"its", "their"} & set(first.determiners) or aspect:
        inner = [Part(pronoun="them", phrase="them"), *rest]
    else:
        return list(parts), ""
    objects, deeper = _without_aspect(inner)
    return objects, aspect or deeper


def _with_shades_joined(parts: Sequence[Part]) -> list[Part]:
    """With "a shade of blue" as one phrase."""
    joined: list[Part] = []
    for part in parts:
        if (
            joined
            and part.link == "of"
            and joined[-1].head in _ASPECTS | {"coat"}
            and not joined[-1].definite
            and look_in(part.words)
        ):
            joined[-1] = replace(joined[-1], words=(*joined[-1].words[:-1], *part.words, "shade"))
        else:
            joined.append(part)
    return joined
