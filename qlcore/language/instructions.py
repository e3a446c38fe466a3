"""Instructions: from plain words to an Edit, and back.

Each form must match the whole sentence, and every part of it must be understood. Anything else is refused.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from qlcore.edits import Edit
from qlcore.errors import Refused
from qlcore.language.captions import counted
from qlcore.language.nouns import is_plural, plural
from qlcore.language.words import NUMBER, NUMBER_WORDS, PLACE, number_value, plain_class, tidy

EXAMPLES = (
    "turn the dogs into cats",
    "turn them into cats",
    "turn two of them into cats",
    "put them on a beach",
    "add two",
    "remove one dog",
    "make it seven",
    "in the style of a watercolour",
)

_PICTURE = r"(?:the|this) (?:picture|image|photo|scene)"
_WHOLE = rf"(?:it|this|them|everything|{_PICTURE})"
_REDRAW = rf"(?:(?:make|turn|change|convert|render|draw|redraw|paint|repaint|show)(?: {_WHOLE})? )"
_MEDIUM = (
    r"(?:painting|drawing|sketch|cartoon|watercolou?r|illustration|comic|anime|woodcut|engraving|mosaic|poster|art"
    r"|render|black and white|sepia|monochrome|gr[ae]yscale)"
)
_GENERIC = {"object", "animal", "item", "thing"}
_COLOURS = {"black", "white", "grey", "gray", "brown", "red", "yellow", "green", "blue", "pink", "purple", "gold"}
_SELECTION = re.compile(
    rf"(?:(?P<every>all|each|each one|every one|every)(?: of)?(?: |$))?(?:(?:the|these|those) )?"
    rf"(?:(?P<number>{NUMBER}|both)(?: |$))?(?:(?:of )?(?:them(?: all)?|it|everything)|(?:of (?:the )?)?(?P<name>.+))?"
)
# Free text is where a second request would hide: "put them on a beach and add two".
_SECOND_REQUEST = re.compile(
    r"\b(?:add|remove|delete|erase|replace|swap|turn|change|make|put|move|keep|then|but|except|without|instead|style)\b"
    rf"|(?:\band|\bwith|,) (?!an? ){NUMBER}|[.;!?] "
)
_ARRANGEMENT = re.compile(
    r"\b(?:left|right|middle|cent(?:re|er)|corner|top|bottom|front|back|foreground|background|row|rows|line|circle"
    r"|grid|order|pairs|each other|one another|them|it)$"
)
_STOOD_ON = re.compile(r"\b(?:beach|table|desk|street|road|farm|lawn|mountain|hill|island|moon|stage|plate|shelf)$")


class _NotUnderstood(Exception):
    """A form matched, and one of its parts did not."""


class _Selection(NamedTuple):
    subject: str | None
    number: int | None
    one_at_a_time: bool


@lru_cache(maxsize=4096)
def parse_instruction(text: str) -> Edit:
    """Raises Refused, with the accepted forms, for words that are not exactly one edit."""
    words = re.sub(r"^(?:(?:can|could) you )?(?:please,? )?|(?:,? please)?\??$", "", tidy(text))
    for pattern, build in _FORMS:
        if match := re.fullmatch(pattern, words):
            try:
                return build(**match.groupdict())
            except _NotUnderstood:
                continue
    forms = ", ".join(f'"{example}"' for example in EXAMPLES)
    raise Refused(f"Cannot read the instruction {text!r}. Ask for one edit, in one of these forms: {forms}.")


def phrase(edit: Edit) -> str:
    """The plain words for an edit, which parse back to it. They leave out its prompt."""
    every = f"the {plural(edit.subject)}" if edit.subject else "them"
    number = None if edit.number is None else NUMBER_WORDS[edit.number]
    amount = counted(edit.subject, edit.number) if edit.subject else number
    if edit.into:
        chosen = every if number is None else f"{number} of {every}"
        return f"turn {chosen} into {counted(edit.into, 1) if edit.number == 1 else plural(edit.into)}"
    if edit.scene:
        return f"put {every} {edit.scene}"
    if edit.style:
        return f"in the style of {edit.style}"
    if number is None:
        return f"remove {every}"
    return f"{'make it' if edit.operation == 'set' else edit.operation} {amount}"


def reading(edit: Edit) -> str:
    """How an instruction was understood, for people to check."""
    return f"{edit.kind}: {phrase(edit)}"


def with_preposition(place: str) -> str:
    """A place as prompts name it: "a beach" is "on a beach", and "in the snow" stays as it is."""
    if re.fullmatch(PLACE, place):
        return place
    if re.fullmatch(r"night(?: ?time)?|sunset|sunrise|dusk|dawn", place):
        return f"at {place}"
    return f"{'on' if _STOOD_ON.search(place) else 'in'} {place}"


def _class_edit(chosen: str, new: str) -> Edit:
    selection = _select(chosen)
    parts = re.fullmatch(rf"(?:(?P<number>{NUMBER}) )?(?P<name>.+)", new)
    into = plain_class(parts["name"]) if parts else None
    if not parts or not into or into in _COLOURS or re.search(rf"\b{_MEDIUM}$", into):
        raise _NotUnderstood
    if parts["number"]:
        # "Turn the dogs into two cats" would change the count as well.
        understood = number_value(parts["number"]) == (1 if selection.one_at_a_time else selection.number)
    else:
        # A bare singular is as likely a material or a quality, "turn them into stone", unless both sides are bare.
        understood = is_plural(new) or plural(into) == new or (selection.one_at_a_time and bool(plain_class(chosen)))
    if not understood:
        raise _NotUnderstood
    return Edit(kind="class", subject=selection.subject, number=selection.number, into=into)


def _scene_edit(place: str, chosen: str | None = None) -> Edit:
    subject, number, _ = _select(chosen or "them")
    if number or _SECOND_REQUEST.search(place) or _ARRANGEMENT.search(place) or re.search(rf"\b{_MEDIUM}$", place):
        raise _NotUnderstood
    return Edit(kind="scene", subject=subject, scene=with_preposition(re.sub("^onto ", "on ", place)))


def _style_edit(style: str) -> Edit:
    if _SECOND_REQUEST.search(style) or re.search(r"\b(?:them|it|into|not|no|don't|never|use)\b", style):
        raise _NotUnderstood
    return Edit(kind="style", style=style)


def _addition(number: str, name: str | None) -> Edit:
    return Edit(kind="count", operation="add", subject=_subject(name), number=_positive(number))


def _removal(chosen: str) -> Edit:
    subject, number, _ = _select(chosen)
    return Edit(kind="count", operation="remove", subject=subject, number=number)


def _new_count(number: str, name: str | None) -> Edit:
    # "Make it a cat" is not about the count.
    if number in ("a", "an"):
        raise _NotUnderstood
    total = number_value(number)
    return Edit(kind="count", operation="set" if total else "remove", subject=_subject(name), number=total or None)


def _select(words: str) -> _Selection:
    """Which objects words such as "them", "the dogs" or "two of the dogs" mean."""
    parts = _SELECTION.fullmatch(words)
    if not parts:
        raise _NotUnderstood
    number = _positive(parts["number"]) if parts["number"] else None
    singular = words == "it" or parts["every"] not in (None, "all") or not is_plural(parts["name"] or "things")
    return _Selection(_subject(parts["name"]), number, singular if number is None else number == 1)


def _subject(name: str | None) -> str | None:
    if name is None:
        return None
    if not (label := plain_class(name)):
        raise _NotUnderstood
    return None if label in _GENERIC else label


def _positive(words: str) -> int:
    number = {"another": 1, "both": 2}.get(words) or number_value(words)
    if not number:
        raise _NotUnderstood
    return number


_FORMS: tuple[tuple[str, Callable[..., Edit]], ...] = (
    (rf"{_REDRAW}?(?:in|to) the style of (?P<style>.+)", _style_edit),
    (r"(?:change|set) the style to (?P<style>.+)", _style_edit),
    (rf"{_REDRAW}?(?:(?:in|into|to|use) )?(?P<style>.+?)[ -]style", _style_edit),
    (rf"(?:{_REDRAW}(?:(?:look like|into|to|as) )?|as |like )(?P<style>(?:an? )?(?:\S+ )?{_MEDIUM})", _style_edit),
    (r"(?:change|set|switch) the (?:background|scene|setting|backdrop) (?:to|into) (?P<place>.+)", _scene_edit),
    (r"(?:replace|swap) the (?:background|scene|setting|backdrop) (?:with|by|for) (?P<place>.+)", _scene_edit),
    (
        rf"(?:put|place|move|set|show) (?P<chosen>them(?: all)?|it|everything|(?:all|the) .+?) (?P<place>{PLACE})",
        _scene_edit,
    ),
    (
        r"(?:move|take|put) (?P<chosen>them|it|everything|(?:all|the) .+?) (?:to|into) (?P<place>(?:an?|the) .+)",
        _scene_edit,
    ),
    (r"(?P<place>(?:in|on) (?:an?|the) .+|at .+|underwater)", _scene_edit),
    (
        r"(?:set|change|make) the (?:count|number|total)(?: of (?:the )?(?P<name>.+?))?"
        rf"(?: to)? (?P<number>{NUMBER})",
        _new_count,
    ),
    (
        rf"(?:make (?:it|that)|there should be) (?:exactly )?(?P<number>{NUMBER})"
        r"(?: (?P<name>.+?))?(?: in (?:total|all))?",
        _new_count,
    ),
    (
        rf"(?:add|insert) (?:another (?={NUMBER}))?(?P<number>{NUMBER}|another)(?: (?:more|extra|additional|one))?"
        rf"(?: of them| (?P<name>.+?))??(?: more)?(?: to {_PICTURE})?",
        _addition,
    ),
    (rf"(?P<number>{NUMBER}) more(?: (?P<name>.+))?", _addition),
    (rf"(?:remove|delete|erase|take away|take out|get rid of) (?P<chosen>.+?)(?: from {_PICTURE})?", _removal),
    (rf"(?P<chosen>{NUMBER}(?: .+)?) (?:fewer|less)", _removal),
    (r"(?:turn|change|convert|transform|make) (?P<chosen>.+?) (?:into|in to|to) (?P<new>.+)", _class_edit),
    (r"(?:replace|swap|exchange) (?P<chosen>.+?) (?:with|by|for) (?P<new>.+)", _class_edit),
    (r"make (?P<chosen>them(?: all)?|it|\S+ of them) (?P<new>(?:an? )?\S+)", _class_edit),
    (r"(?P<chosen>.+?) ?(?:->|=>|\N{RIGHTWARDS ARROW}) ?(?P<new>.+)", _class_edit),
)
