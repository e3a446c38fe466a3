"""Layout edits: "move the dog to the left", "make it twice as big", "swap the dog and the cat", "line them up"."""

from collections.abc import Sequence
from dataclasses import replace

from qlcore.edits import Direction, Edit, Operation, Reference, Where
from qlcore.language import verbs
from qlcore.language.names import is_picture, name_in, region_in
from qlcore.language.new_objects import where_in
from qlcore.language.orders import Order, splits
from qlcore.language.references import each_chosen, place_at
from qlcore.language.syntax import NotUnderstood, Part
from qlcore.language.words import word_set

GROWTH = {"slightly": 1.2, "": 1.5, "much": 2.0}
"""The factor on an object's side, by the word of degree. Shrinking divides by it."""
DISTANCES = {"slightly": 0.08, "": None, "much": 0.4, "fully": 1.0}
MOST_SCALE = 10
_LARGER = word_set("bigger larger big large huge")
_SMALLER = word_set("smaller tinier small tiny")
_SIZE_WORDS = _LARGER | _SMALLER | word_set("as_big as_large as_small size original current")
_DIRECTIONS: dict[str, Direction] = {
    **dict.fromkeys(word_set("left leftward leftwards"), "left"),
    **dict.fromkeys(word_set("right rightward rightwards"), "right"),
    **dict.fromkeys(word_set("up upward upwards higher raise lift"), "up"),
    **dict.fromkeys(word_set("down downward downwards lower"), "down"),
}
_FACTORS = {"double": "2x", "triple": "3x", "halve": "0.5x"}
_OF_AMOUNTS = _FACTORS.keys() | word_set("increase decrease reduce raise lower")
_POSITIONS = word_set("position positions place places location locations spots")


def read(order: Order) -> list[Edit]:
    if not order.parts or is_picture(order.parts[0]):
        raise NotUnderstood
    for reader in (_line_up, _swap, _resize, _move):
        try:
            return reader(*order)
        except NotUnderstood as error:
            if error.args:
                raise
    raise NotUnderstood


def _line_up(verb: str, parts: list[Part]) -> list[Edit]:
    row = parts[-1].link in ("in", "into") and parts[-1].head in ("row", "line")
    if row and not set(parts[-1].words[:-1]) <= word_set("straight neat single horizontal tidy"):
        raise NotUnderstood
    if not (verb in ("line", "align") or (row and verb in verbs.PUT | {"rearrange", "organize", "organise", "be"})):
        raise NotUnderstood
    subjects = each_chosen([part for part in parts[: -1 if row else None] if part.link != "up"])
    if len(subjects) > 1 or (subjects[0].number and not parts[0].definite and parts[0].words):
        raise NotUnderstood
    return [Edit(kind="layout", operation="line up", **subjects[0].fields)]


def _swap(verb: str, parts: list[Part]) -> list[Edit]:
    if verb not in verbs.REPLACE - {"replace", "substitute"} or not (parts := _without_positions(parts)):
        raise NotUnderstood
    if "and" in parts[0].words[1:2]:
        # "The left and right dogs."
        first, _, *others = parts[0].words
        noun = name_in(parts[0]).label
        pair = replace(parts[0], words=(first, noun)), replace(parts[0], link="and", words=(*others[:-1], noun))
        parts = [*pair, *parts[1:]]
    joins = [index for index, part in enumerate(parts) if part.link in ("and", "with") and part.definite]
    if joins:
        parts[joins[0]] = replace(parts[joins[0]], link="and")
    elif any(part.link in ("with", "for", "by", "to", "into") for part in parts):
        raise NotUnderstood
    subjects = each_chosen(parts)
    if len(subjects) == 1 and not subjects[0].single:
        return [Edit(kind="layout", operation="swap", **subjects[0].fields)]
    if len(subjects) != 2 or any(one.number for one in subjects):
        raise NotUnderstood
    one, other = (subject.just_one for subject in subjects)
    return [Edit(kind="layout", operation="swap", other=Reference(other.label or one.label, other.which), **one.fields)]


def _without_positions(parts: list[Part]) -> list[Part]:
    """The objects in "the places of the dog and the cat" and "the dog's position with the cat's position"."""
    if parts[0].head in _POSITIONS and parts[1:] and parts[1].link in ("of", "between"):
        parts = [parts[1].bare, *parts[2:]]
    return [
        replace(part.owner, link=part.link, lead=part.lead) if part.head in _POSITIONS and part.owner else part
        for part in parts
        if part.text not in ("around", "places", "positions")
    ]


def _resize(verb: str, parts: list[Part]) -> list[Edit]:
    if verb not in verbs.RESIZE | {"make", "be", "change"}:
        raise NotUnderstood
    parts, sized = _without_size(next(splits(parts, lambda words: set(words) <= _SIZE_WORDS), parts))
    start = len(parts)
    while start > 1 and _about_size(parts[start - 1]):
        start -= 1
    words = {word for part in parts[start:] for word in (*part.words, part.link)}
    # "Double the dogs" and "reduce the dogs" are about their number.
    if not sized and (verb in _OF_AMOUNTS or (verb not in verbs.RESIZE and not words & _SIZE_WORDS)):
        raise NotUnderstood
    up = verb in verbs.GROW or bool(words & (_LARGER | {"up"}))
    down = verb in verbs.SHRINK or bool(words & (_SMALLER | {"down", "as small"}))
    if up and down:
        raise NotUnderstood
    amount = next((part.amount for part in parts[start:] if part.amount), _FACTORS.get(verb, ""))
    compared = words & {"size", "as big", "as large"} and not words & (_LARGER | _SMALLER | {"by"})
    scale = _scale(amount, up=up, down=down, final="to" in words or bool(compared))
    return _each("resize", parts[:start], scale=round(scale, 4))


def _without_size(parts: list[Part]) -> tuple[list[Part], bool]:
    """The objects in "the size of the dog", "the dog's size" and "the dog size", and whether it was one of those."""
    first, *rest = parts
    if first.head in ("size", "scale") and first.owner:
        return [first.owner, *rest], True
    if first.head in ("size", "scale") and rest and rest[0].link == "of":
        return [rest[0].bare, *rest[1:]], True
    return ([first, *rest[1:]], True) if rest and rest[0].text == "size" else (parts, False)


def _scale(amount: str, *, up: bool, down: bool, final: bool) -> float:
    """`final`: the amount is the new size itself, as in "to 50%", and not the change."""
    if amount in GROWTH:
        if not up and not down:
            raise NotUnderstood
        return GROWTH[amount] if up else 1 / GROWTH[amount]
    if amount == "fully":
        raise NotUnderstood
    value = float(amount[:-1]) / (100 if amount.endswith("%") else 1)
    if final or not (up or down):
        scale = value
    elif amount.endswith("%") or value < 1:
        scale = 1 + value if up else 1 - value
    else:
        scale = value if up else 1 / value
    if not 1 / MOST_SCALE <= scale <= MOST_SCALE or scale == 1 or (up and scale < 1) or (down and scale > 1):
        raise NotUnderstood(f"a new size must differ from the old, by at most {MOST_SCALE} times")
    return scale


def _about_size(part: Part) -> bool:
    linked = part.link in ("", "to", "by", "in", "of", "up", "down") and part.verb in ("", "be", "look", "appear")
    return linked and not part.pronoun and part.number is None and set(part.words) <= _SIZE_WORDS


def _move(verb: str, parts: list[Part]) -> list[Edit]:
    # "Put a cat on the left" adds one.
    if verb not in verbs.MOVE and not (verb in verbs.PUT - {"show", "display"} and parts[0].definite):
        raise NotUnderstood
    if verb in ("center", "centre"):
        return _each("move", parts, where=Where(region="middle"))
    parts = next(splits(parts, lambda words: len(words) == 1 and words[0] in _DIRECTIONS), parts)
    start = len(parts)
    while start > 1 and _about_direction(parts[start - 1], verb):
        start -= 1
    words = [verb, *(word for part in parts[start:] for word in (*part.words, part.link))]
    ways = {_DIRECTIONS[word] for word in words if word in _DIRECTIONS}
    if len(ways) == 1 and not (parts[start - 1].link == "to" and start > 1):
        distance = _distance(next((part.amount for part in parts[start:] if part.amount), ""))
        return _each("move", parts[:start], where=Where(direction=ways.pop(), distance=distance))
    if (goal := _goal(parts)) is None:
        if verb not in ("move", "reposition", "relocate"):
            raise NotUnderstood
        return _each("move", parts, where=Where())
    place, *rest = parts[goal:]
    if not region_in(place.words):
        if not place.definite and place.phrase and (parts[0].definite or place.determiners):
            # "On leashes" and "on a bicycle" are no places in the picture.
            raise NotUnderstood
        place = replace(place, link="next to") if place.link == "to" else place
    subject = [part for part in parts[:goal] if not part.amount and (part.phrase or part.verb)]
    return _each("move", subject, where=where_in([place, *rest]))


def _distance(amount: str) -> float | None:
    if amount in DISTANCES:
        return DISTANCES[amount]
    if not amount.endswith("%") or not 0 < float(amount[:-1]) <= 100:
        raise NotUnderstood
    return float(amount[:-1]) / 100


def _goal(parts: Sequence[Part]) -> int | None:
    """Where the words for the new place start. Those before may say which object: "the dog on the left"."""
    places = [index for index in range(1, len(parts)) if parts[index].link != "from" and place_at(parts[index:])]
    for index in places:
        if parts[index].link in ("to", "into") or parts[index].lead in ("onto", "closer to", "nearer to"):
            return index
    if places[1:] and region_in(parts[places[0]].words) and parts[places[0] + 1].link != "of":
        return places[1]
    return places[0] if places else None


def _about_direction(part: Part, verb: str) -> bool:
    linked = part.link in ("", "by", "up", "down", "above") or (part.link == "to" and verb in verbs.MOVE)
    plain = not part.owner and not part.pronoun and part.number is None and not part.verb
    return (
        linked
        and plain
        and set(part.words) <= _DIRECTIONS.keys() | {"more"}
        and not (part.link == "above" and part.phrase)
    )


def _each(
    operation: Operation, parts: Sequence[Part], where: Where | None = None, scale: float | None = None
) -> list[Edit]:
    subjects = (subject.just_one for subject in each_chosen(parts))
    return [Edit(kind="layout", operation=operation, where=where, scale=scale, **one.fields) for one in subjects]
