"""Class edits: "turn the dogs into cats", "replace the left horse with a small brown donkey"."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from qlcore.edits import Edit
from qlcore.language import verbs
from qlcore.language.colours import ALSO_THINGS, css_colour
from qlcore.language.dictionary import is_adjective
from qlcore.language.kinds import scene
from qlcore.language.kinds.attribute import look_in
from qlcore.language.kinds.style import names_medium
from qlcore.language.names import is_picture, name_in, region_in
from qlcore.language.new_objects import New, new_objects
from qlcore.language.nouns import is_plural, plural
from qlcore.language.orders import Order, splits
from qlcore.language.references import RELATIONS, Chosen, each_chosen
from qlcore.language.syntax import NotUnderstood, Part
from qlcore.language.vocabulary import MATERIALS, is_scenery


def read(order: Order) -> list[Edit]:
    hint = NotUnderstood()
    for old, new in _sides(*order):
        try:
            return _edits(order.verb, old, new)
        except NotUnderstood as error:
            hint = hint if hint.args else error
    raise hint


def _sides(verb: str, parts: list[Part]) -> Iterator[tuple[Sequence[Part], Sequence[Part]]]:
    """The ways to divide the parts into the objects that go and those that come, the likeliest first."""

    def at(index: int) -> tuple[list[Part], list[Part]]:
        return parts[:index], [parts[index].bare, *parts[index + 1 :]]

    for index, part in enumerate(parts):
        if index and part.link == "instead of":
            before, after = at(index)
            if verb in verbs.ADD | verbs.PUT | verbs.DRAW | {"use", "be", "have", ""} and not before[0].definite:
                yield [replace(after[0], determiners=("the",)) if after[0].determiners in (("a",), ("an",)) else after[0], *after[1:]], before  # fmt: skip
            elif verb == "make" and before[0].pronoun and before[1:]:
                yield [replace(after[0], determiners=("the",)), *after[1:]], before[1:]
            return
    if verb == "substitute" and parts[0].indefinite and parts[-1].link == "for" and parts[-1].definite:
        yield [parts[-1].bare], parts[:-1]
        return
    links = ("with", "by", "for", "to", "into") if verb in verbs.REPLACE else ("into", "to", "for", "with")
    if verb not in verbs.REPLACE | verbs.CHANGE and not (
        verb == "" and len(parts) == 2 and not parts[1].lead.isalpha()
    ):
        return
    marks = [
        index for index in range(1, len(parts)) if parts[index].link in links and not region_in(parts[index].words)
    ]
    marks = [index for index in marks if verb in verbs.REPLACE | {"change"} or parts[index].link in ("to", "into")]
    # "Replace the man with the hat with a dog": a definite phrase is likelier to describe what goes.
    marks.sort(key=lambda index: (parts[index].link not in ("to", "into"), parts[index].definite))
    yield from map(at, marks)
    for index, part in enumerate(parts):
        if (index and verb in verbs.CHANGE and part.verb in ("be", "become") and part.phrase) or (
            index and verb == "make" and not part.lead
        ):
            yield at(index)
    if verb == "make":
        for variant in splits(parts[:1], lambda words: is_plural(words[-1])):
            if is_plural(variant[0].head):
                yield variant[:1], [*variant[1:], *parts[1:]]


def _edits(verb: str, old: Sequence[Part], new: Sequence[Part]) -> list[Edit]:
    if old[1:] and old[-1].link == "from" and old[-1].indefinite:
        old = old[:-1]
    first = new[0]
    if (is_picture(old[0]) and not old[1:]) or (first.definite and verb not in verbs.REPLACE):
        raise NotUnderstood
    # "Turn them into cats on a beach" asks for the beach as well.
    setting = next((index for index, part in enumerate(new) if part.link in RELATIONS and is_scenery(part.head) and not part.definite), len(new))  # fmt: skip
    after = [scene.place_in(new[setting:])] if new[setting:] else []
    drawn = new_objects(new[:setting], placed=False)
    if (names_medium(first) and verb not in verbs.REPLACE) or (
        first.words and name_in(first).adjectives[-1:] == ("cartoon",)
    ):
        raise NotUnderstood
    if not first.determiners and first.number is None and not drawn.several and not first.exact:
        # A bare singular is as likely a quality or a material: "turn them into stone", "make it pop".
        quality = (css_colour(first.head) or is_adjective(first.head) or first.head in MATERIALS) and not (first.head in ALSO_THINGS | {"glass"} or (verb in verbs.REPLACE and not css_colour(first.head)))  # fmt: skip
        if quality or (verb == "make" and plural(first.head) != first.head):
            raise NotUnderstood
    return [*(_edit(verb, subject, drawn, first) for subject in each_chosen(old)), *after]


def _edit(verb: str, subject: Chosen, drawn: New, words: Part) -> Edit:
    into = drawn.label or subject.label
    if not into or (into == subject.label and not drawn.description and not drawn.label) or drawn.number == 0:
        raise NotUnderstood
    expected = 1 if subject.single else subject.number or (subject.which and subject.which.count)
    total = drawn.number if drawn.number not in (None, expected) else None
    if total and verb in ("turn", "make"):
        raise NotUnderstood("it would change the count as well")
    if drawn.number is None and not drawn.several and not subject.single and verb == "turn" and plural(into) != into:
        raise NotUnderstood
    description = drawn.description
    if into == subject.label and description and not total:
        adjectives = name_in(words).adjectives
        only_adjectives = description.removesuffix(f" {into}") == " ".join(adjectives)
        if only_adjectives and (look := look_in(adjectives)):
            colour, material = look
            material = None if colour and colour == css_colour(material or "") else material
            return Edit(kind="attribute", colour=colour, material=material, **subject.fields)
        if not drawn.label:
            description = " ".join([*adjectives, into, description.removeprefix(" ".join(adjectives)).strip()]).strip()
    return Edit(kind="class", into=into, description=description, total=total, **subject.fields)
