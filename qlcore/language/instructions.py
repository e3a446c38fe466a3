"""Instructions: from plain words to an Edit.

`syntax` finds the clauses, `orders` puts each as a plain order, and a reader in `kinds` must then use every part of it.
Anything else is refused.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import TypeVar

from qlcore.edits import Edit, Reference, Where, chain
from qlcore.errors import Refused
from qlcore.language import verbs
from qlcore.language.keeping import SURROUNDINGS, kept_in
from qlcore.language.kinds import READERS, count, scene, style
from qlcore.language.names import is_picture, names_medium
from qlcore.language.new_objects import where_in
from qlcore.language.orders import Order, is_purpose, order_in, without_picture, without_purpose
from qlcore.language.phrasing import phrase, reading
from qlcore.language.references import PREVIOUS, each_chosen
from qlcore.language.syntax import Clause, NotUnderstood, Part, readings
from qlcore.language.words import tidy

__all__ = ["EXAMPLES", "parse_instruction", "parse_place", "parse_reference", "phrase", "reading"]

EXAMPLES = (
    "turn the dogs into cats",
    "put them on a beach",
    "white background",
    "add two to the left of the dog",
    "remove the biggest dog",
    "make it seven",
    "make the car red",
    "move the left dog up",
    "in the style of a watercolour",
)
MOST_STEPS = 8

T = TypeVar("T")


@lru_cache(maxsize=4096)
def parse_instruction(text: str, known: frozenset[str] = frozenset(), *, boxed: bool = False) -> Edit:
    """Raises Refused, with the accepted forms, for words that are not understood in full.

    The user's `known` classes are taken as they stand, so that "red apple" can be a class. Where the place is
    given apart from the words, they are `boxed`, and "move the dog" is enough.
    """
    hint = ""
    for clauses in readings(tidy(text), known):
        try:
            steps = _steps(clauses)
            if not boxed and any(step.where == Where() for step in steps):
                raise NotUnderstood("say where to")
            return chain(steps)
        except NotUnderstood as error:
            hint = hint or (f": {error}" if error.args else "")
    forms = ", ".join(f'"{example}"' for example in EXAMPLES)
    raise Refused(f"Cannot read the instruction {text!r}{hint}. Write it like {forms}, or give it in columns.")


def parse_reference(text: str, known: frozenset[str] = frozenset()) -> tuple[Reference, ...]:
    """Of words for objects, as a column holds them: "the dog on the left and the cats". Raises Refused."""
    return _fragment(text, known, lambda parts: tuple(one.reference for one in each_chosen(parts)), "the left dog")


def parse_place(text: str, known: frozenset[str] = frozenset()) -> Where:
    """Of words for a place, as a column holds them: "to the left of the dog". Raises Refused."""
    return _fragment(text, known, lambda parts: where_in(without_picture([Part(), *parts])[1:]), "next to the dog")


def _fragment(text: str, known: frozenset[str], read: Callable[[Sequence[Part]], T], example: str) -> T:
    for clause, *more in readings(tidy(text), known):
        with suppress(NotUnderstood):
            if clause.mood == "fragment" and not more:
                return read(clause.parts)
    raise Refused(f"Cannot read {text!r}. Write it like {example!r}.")


def _steps(clauses: Sequence[Clause]) -> list[Edit]:
    steps: list[Edit] = []
    kept: list[Reference] = []
    for clause in _with_places_joined(clauses):
        order = Order("keep", list(clause.parts)) if clause.mood == "keeping" else order_in(clause)
        if order.verb == "keep":
            if only := _only(order, alone=len(clauses) == 1 and clause.verb == "keep"):
                steps.append(only)
            else:
                kept += kept_in(order.parts)
        elif _introduces(order) and clause is not clauses[-1]:
            continue
        elif not (steps and clause.form == "ing" and is_purpose(order.parts) and order.verb not in verbs.REMOVE):
            steps = _joined(steps, order)
    if not steps:
        raise NotUnderstood
    if len(steps) > MOST_STEPS:
        raise NotUnderstood(f"it asks for more than {MOST_STEPS} edits")
    if SURROUNDINGS in kept and any(step.kind == "scene" for step in steps):
        raise NotUnderstood("it both keeps and changes the background")
    spared = tuple(reference for reference in kept if reference != SURROUNDINGS)
    return [_settled(step, steps[:index], spared) for index, step in enumerate(steps)]


def _with_places_joined(clauses: Sequence[Clause]) -> list[Clause]:
    """With "on the left, add a cat" as one clause."""
    joined: list[Clause] = []
    for clause in clauses:
        last = joined[-1] if joined else None
        if last and last.mood == "fragment" and last.parts[0].lead and clause.mood != "keeping" and not _is_style(last):
            joined[-1] = replace(clause, before=(*last.parts, *clause.before))
        else:
            joined.append(clause)
    return joined


def _is_style(clause: Clause) -> bool:
    return any(map(names_medium, clause.parts))


def _introduces(order: Order) -> bool:
    """Whether the words only lead to the edit, as "edit the picture" does before "by adding a dog"."""
    harmless = order.verb not in verbs.RESTORE | verbs.REMOVE | verbs.RESIZE | verbs.PAINT | verbs.MOVE | verbs.COPY
    return harmless and len(order.parts) == 1 and (is_picture(order.parts[0]) or order.parts[0].pronoun == "this")


def _only(order: Order, *, alone: bool) -> Edit | None:
    """What "keep only the dog" and "leave just two" remove."""
    parts = order.parts
    said = bool(parts) and "only" in parts[0].determiners
    if alone and parts and parts[0].number and not parts[0].definite:
        return count.read(Order("keep", parts))[0]
    if alone and said:
        return Edit(kind="count", operation="remove", keep=tuple(one.reference for one in each_chosen(parts)))
    if said:
        raise NotUnderstood
    return None


def _joined(steps: list[Edit], order: Order) -> list[Edit]:
    """The steps with the order's. A removal and what is put in its place are one class edit."""
    last = steps[-1] if steps else None
    vacated = [part for part in order.parts if part.text in ("in place", "in its place", "in their place")]
    refers = order.verb in verbs.REPLACE and order.parts[:1] and order.parts[0].pronoun in ("it", "them")
    if last and last.background == "transparent" and order.parts[1:] and order.parts[0].pronoun == "it":
        # In "remove the background and make it white" it is the background, but in "... and put it on a beach" not.
        behind = [Part(words=("background",), phrase="background")] if order.verb not in verbs.PUT else order.parts[:1]
        with suppress(NotUnderstood):
            return [*steps[:-1], *scene.read(Order(order.verb, [*behind, *order.parts[1:]]))]
    if last and (vacated or refers) and last.operation == "remove":
        new = [part for part in order.parts if part not in vacated]
        new = new[1:] if refers else [replace(new[0], link="with", lead="with"), *new[1:]] if new else []
        one = (last.which and last.which.count == 1) or last.number == 1 or not refers or order.parts[0].pronoun == "it"
        pronoun = "it" if one else "them"
        change, *more = _edits(Order("replace", [Part(pronoun=pronoun, phrase=pronoun), *new]))
        return [*steps[:-1], replace(change, subject=last.subject, which=last.which, number=last.number), *more]
    return steps + _edits(order)


def _edits(order: Order, depth: int = 0) -> list[Edit]:
    """Raises NotUnderstood unless one reader takes the whole order, or each of the requests that share its verb."""
    hint = NotUnderstood()
    shorter = without_purpose(order)
    for variant in (order, shorter) if shorter != order else (order,):
        for reader in READERS:
            try:
                return reader(variant)
            except NotUnderstood as error:
                hint = hint if hint.args else error
    verb, parts = shorter
    if parts[1:] and parts[1].form == "to" and _introduces(Order(verb, parts[:1])):
        # "Edit the photo to remove the car."
        return _edits(Order(parts[1].verb, [parts[1].bare, *parts[2:]]), depth + 1)
    for index in range(1, len(parts) if depth < MOST_STEPS else 0):
        part = parts[index]
        styled = part.link == "in" and part.head.endswith("style")
        if styled or (part.link in ("and", ",") and part.phrase):
            try:
                first = _edits(Order(verb, parts[:index]), MOST_STEPS)
            except NotUnderstood:
                continue
            if styled:
                return first + style.read(Order("", parts[index:]))
            rest = _edits(Order(verb, [part.bare, *parts[index + 1 :]]), depth + 1)
            # "Add a dog and a cat on the sofa" puts both there.
            shared = rest[0].where if first[0].operation == rest[0].operation == "add" else None
            return [replace(first[0], where=first[0].where or shared), *first[1:], *rest]
    raise hint


def _settled(step: Edit, before: Sequence[Edit], spared: tuple[Reference, ...]) -> Edit:
    """With what is to be kept, and with "it" and "them" resolved."""
    step = replace(step, keep=(*(step.keep or ()), *spared) or None)
    if step.which != PREVIOUS:
        return step
    last = next((edit for edit in reversed(before) if edit.kind not in ("scene", "style") or edit.subject), None)
    if (
        not last
        or step.kind == "scene"
        or (
            not last.subject
            and not last.which
            and last.operation != "add"
            and (not last.number or last.kind == "count")
        )
    ):
        return replace(step, which=None)
    if last.kind == "scene":
        return replace(step, subject=last.subject, which=None)
    if last.operation in ("remove", "set"):
        if last.operation == "remove" and not last.number:
            raise NotUnderstood("it goes on to edit what it has removed")
        return replace(step, subject=last.subject, which=None)
    return step
