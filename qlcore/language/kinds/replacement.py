"""Class edits: "turn the dogs into cats", "replace the left horse with a small brown donkey"."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from qlcore.edits import Edit
from qlcore.language import verbs
from qlcore.language.backgrounds import place_in
from qlcore.language.colours import ALSO_THINGS, css_colour
from qlcore.language.dictionary import is_adjective
from qlcore.language.kinds.attribute import look_in
from qlcore.language.names import name_in, names_medium, region_in
from qlcore.language.new_objects import New, new_objects
from qlcore.language.nouns import is_plural, plural
from qlcore.language.orders import Order, splits
from qlcore.language.references import RELATIONS, Chosen, each_chosen
from qlcore.language.syntax import NotUnderstood, Part
from qlcore.language.vocabulary import MATERIALS, is_scenery

Sides = tuple[Sequence[Part], Sequence[Part]]
"""The words for the objects that go, and for those that come."""


def read(order: Order) -> list[Edit]:
    hint = NotUnderstood()
    for old, new in _sides(*order):
        try:
            return _edits(order.verb, old, new)
        except NotUnderstood as error:
            hint = hint if hint.args else error
    raise hint


def _sides(verb: str, parts: list[Part]) -> Iterator[Sides]:
    """The ways to divide the parts, the likeliest first."""
    links = [part.link for part in parts]
    if "instead of" in links[1:]:
        yield from _instead(verb, *_at(parts, links.index("instead of", 1)))
    elif verb == "substitute" and links[-1:] == ["for"] and parts[0].indefinite and parts[-1].definite:
        yield [parts[-1].bare], parts[:-1]
    elif not verb:
        arrows = [index for index, part in enumerate(parts) if part.link == "into" and not part.lead[0].isalpha()]
        yield from (_at(parts, index) for index in arrows if index)
    elif verb in verbs.REPLACE | verbs.CHANGE:
        wanted = ("to", "into", "with", "by", "for") if verb in verbs.REPLACE | {"change"} else ("to", "into")
        marks = [
            index for index, part in enumerate(parts) if index and part.link in wanted and not region_in(part.words)
        ]
        # "Replace the man with the hat with a dog": a definite phrase is likelier to describe what goes.
        marks.sort(key=lambda index: (links[index] not in ("to", "into"), parts[index].definite))
        marks += [
            index
            for index, part in enumerate(parts)
            if index and (part.verb in ("be", "become") or (verb == "make" and not part.lead))
        ]
        yield from (_at(parts, index) for index in marks)
        for old, new in splits(parts[:1] if verb == "make" else [], lambda words: is_plural(words[-1])):
            if is_plural(old.head):
                yield [old], [new, *parts[1:]]


def _at(parts: Sequence[Part], index: int) -> Sides:
    return parts[:index], [parts[index].bare, *parts[index + 1 :]]


def _instead(verb: str, new: Sequence[Part], old: Sequence[Part]) -> Iterator[Sides]:
    """As in "use a spoon instead of the fork" and "make it a dog, not a cat"."""
    new = new[:-1] if new[-1].link == "," else new
    if old[0].determiners in (("a",), ("an",)):
        old = [replace(old[0], determiners=("the",)), *old[1:]]
    if verb == "make" and new[1:] and new[0].pronoun:
        yield old, new[1:]
    elif verb in verbs.ADD | verbs.PUT | verbs.DRAW | {"use", "be", "have", ""} and new and not new[0].definite:
        yield old, new


def _edits(verb: str, old: Sequence[Part], new: Sequence[Part]) -> list[Edit]:
    if old[1:] and old[-1].link == "from" and old[-1].indefinite:
        old = old[:-1]
    first = new[0]
    if verb not in verbs.REPLACE and (first.definite or names_medium(first)):
        raise NotUnderstood
    # "Turn them into cats on a beach" asks for the beach as well.
    scenes = [index for index, part in enumerate(new) if part.link in RELATIONS and is_scenery(part.head)]
    end = next((index for index in scenes if not new[index].definite), len(new))
    drawn = new_objects(new[:end], placed=False)
    bare = not first.determiners and first.number is None and not drawn.several and not first.exact
    if bare and not _is_class(first.head, verb):
        raise NotUnderstood
    changes = [_edit(verb, subject, drawn, first) for subject in each_chosen(old)]
    return [*changes, place_in(new[end:])] if new[end:] else changes


def _is_class(word: str, verb: str) -> bool:
    """A bare singular is as likely a quality or a material: "turn them into stone", "make it pop"."""
    if verb == "make":
        return plural(word) == word
    if word in ALSO_THINGS or word == "glass":
        return True
    return not css_colour(word) and (verb in verbs.REPLACE or not (is_adjective(word) or word in MATERIALS))


def _edit(verb: str, subject: Chosen, drawn: New, words: Part) -> Edit:
    into, description = drawn.label or subject.label, drawn.description
    if not into or not (drawn.label or description) or drawn.number == 0:
        raise NotUnderstood
    expected = 1 if subject.single else subject.number or (subject.which and subject.which.count)
    total = drawn.number if drawn.number not in (None, expected) else None
    if total and verb in ("turn", "make"):
        raise NotUnderstood("it would change the count as well")
    if verb == "turn" and drawn.number is None and not (drawn.several or subject.single or plural(into) == into):
        raise NotUnderstood
    if into == subject.label and description and not total:
        adjectives = name_in(words).adjectives
        rest = description.removeprefix(" ".join(adjectives)).removeprefix(f" {into}").strip()
        # "A blue one" is the same object in another colour, but "a chocolate cake" is another cake.
        if not rest and not set(adjectives) & ALSO_THINGS - {"orange"} and (look := look_in(adjectives)):
            colour, material = look
            material = None if colour and colour == css_colour(material or "") else material
            return Edit(kind="attribute", colour=colour, material=material, **subject.fields)
        description = description if drawn.label else " ".join([*adjectives, into, rest]).strip()
    return Edit(kind="class", into=into, description=description, total=total, **subject.fields)
