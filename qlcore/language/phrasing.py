"""Edits in plain words, which read back as the same edits."""

import re
from collections.abc import Sequence

from qlcore.edits import Edit, Reference, Region, Relation, Where, Which
from qlcore.language.captions import counted
from qlcore.language.colours import colour_words, css_colour, hex_colour
from qlcore.language.nouns import plural
from qlcore.language.vocabulary import STOOD_ON, TIMES, is_scenery
from qlcore.language.words import NUMBER_WORDS, ORDINALS, PLACE


def phrase(edit: Edit) -> str:
    """The plain words for an edit and those that follow it. They leave out its prompt."""
    return ", then ".join(_step(step) + _keeping(step) for step in edit.steps)


def reading(edit: Edit) -> str:
    """How an instruction was understood, for people to check: each edit's kind and its plain words."""
    return "; ".join(f"{step.kind}: {phrase(step)}" for step in edit.steps)


def mention(reference: Reference, *, singular: bool = False) -> str:
    """Such as "the dogs" or "the second dog from the left"."""
    which = reference.which or Which()
    if reference.label is None and which in (Which(), Which(previous=True)):
        return "those" if which.previous else "them"
    label = reference.label or "one"
    rank = which.rank and (ORDINALS[which.rank - 1] if which.rank <= len(ORDINALS) else f"{which.rank}th")
    number = NUMBER_WORDS[which.count] if (which.count or 0) > 1 and which.count else None
    trailing = which.looks and re.match(r"(?:in|with|on|made|that|which|who|wearing|holding|\w+ing) ", which.looks)
    before = [number, rank, which.size, which.colour and colour_words(which.colour), not trailing and which.looks]
    name = label if which.count == 1 or (not reference.which and (singular or is_scenery(label))) else plural(label)
    side = which.side and (f"from the {which.side}" if which.rank else _region(which.side))
    after = [
        trailing and which.looks,
        side,
        which.relation and _relation(which.relation, which.anchors or (), singular=True),
    ]
    return " ".join(str(word) for word in ["the", *before, name, *after] if word)


def place_words(where: Where) -> str:
    """Such as "to the left of the dog". Empty for anywhere."""
    if where.box:
        return f"in the box {[round(value, 3) for value in where.box]}"
    if where.direction:
        way = where.direction if where.direction in ("up", "down") else f"to the {where.direction}"
        return way + (f" by {where.distance * 100:g}%" if where.distance else "")
    region, on = where.region and _region(where.region), f"on {mention(where.on)}" if where.on else None
    return " ".join(filter(None, [region, on, where.relation and _relation(where.relation, where.anchors or ())]))


def scene_words(edit: Edit) -> str | None:
    """Where a scene edit puts the objects, as a prompt says it."""
    if edit.background in (None, "picture"):
        return edit.scene
    return f"on a {'white' if edit.background == 'transparent' else colour_words(edit.background)} background"


def described(label: str, count: int | None, description: str) -> str:
    """Such as "two small brown donkeys", from the description of one."""
    before, found, after = f" {description} ".partition(f" {label} ")
    number, _, name = counted(label, count).partition(" ") if count is not None else ("", "", plural(label))
    return " ".join(f"{number} {before} {name} {after if found else ''}".split())


def with_preposition(place: str) -> str:
    """A place as prompts name it: "a beach" is "on a beach", and "in the snow" stays as it is."""
    if re.fullmatch(PLACE, place):
        return place
    if place in TIMES:
        return f"at {place}"
    return f"{'on' if re.split('[ -]', place)[-1] in STOOD_ON else 'in'} {place}"


def _step(edit: Edit) -> str:
    every = mention(Reference(edit.subject, edit.which))
    number = None if edit.number is None else NUMBER_WORDS[edit.number]
    chosen = every if number is None else f"{number} of {every}"
    where = place_words(edit.where) if edit.where else ""
    if edit.into:
        count = edit.total or (1 if edit.number == 1 or (edit.which and edit.which.count == 1) else None)
        new = described(edit.into, count, edit.description or edit.into)
        return f"replace {chosen} with {new}" if edit.total else f"turn {chosen} into {new}"
    if edit.background == "transparent":
        return "remove the background" + (f" behind {every}" if edit.subject else "")
    if edit.background:
        look = "the given" if edit.background == "picture" else f"a {_colour(edit.background)}"
        return f"put {every} on {look} background"
    if edit.scene:
        return f"put {every} {edit.scene}"
    if edit.style:
        return f"in the style of {edit.style}"
    if edit.kind == "attribute":
        look = " ".join(filter(None, [edit.colour and _colour(edit.colour), edit.material]))
        return f"change the {'material' if edit.material else 'colour'} of {chosen} to {look}"
    if edit.scale:
        return f"resize {chosen} to {edit.scale * 100:g}%"
    if edit.operation == "line up":
        return f"arrange {chosen} in a row"
    if edit.where and edit.operation == "move" and edit.where.region and not edit.where.relation:
        side = " side" if edit.where.region in ("left", "right") else ""
        return f"move {chosen} to {where.partition(' ')[2]}{side}"
    if edit.kind == "layout":
        where = re.sub("^(on|in) (?=the )", r"\1to ", where) if edit.where and edit.where.relation else where
        return f"{edit.operation} {chosen} {f'and {mention(edit.other)}' if edit.other else where}".strip()
    if number is None or edit.which:
        return f"remove {chosen}"
    amount = described(edit.subject, edit.number, edit.description or edit.subject) if edit.subject else number
    return f"{'make it' if edit.operation == 'set' else edit.operation} {amount} {where}".strip()


def _keeping(edit: Edit) -> str:
    return f", keeping {' and '.join(map(mention, edit.keep))}" if edit.keep else ""


def _colour(colour: str) -> str:
    """By its name only where that is exact."""
    words = colour_words(colour)
    return words if hex_colour(css_colour(words) or "#010203") == hex_colour(colour) else colour


def _region(region: Region) -> str:
    if " " in region:
        return f"in the {region} corner"
    special = {"middle": "in the middle", "front": "in the foreground", "back": "in the background"}
    return special.get(region) or (f"on the {region}" if region in ("left", "right") else f"at the {region}")


def _relation(relation: Relation, anchors: Sequence[Reference], *, singular: bool = False) -> str:
    lead = f"to the {relation}" if relation in ("left of", "right of") else relation
    return f"{lead} {' and '.join(mention(anchor, singular=singular) for anchor in anchors)}"
