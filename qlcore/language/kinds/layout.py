"""Layout edits: "move the dog to the left", "make it twice as big", "swap the dog and the cat", "line them up"."""

from collections.abc import Sequence
from dataclasses import replace

from qlcore.edits import Direction, Edit, Operation, Where, Which
from qlcore.language import verbs
from qlcore.language.names import is_picture, region_in
from qlcore.language.new_objects import where_in
from qlcore.language.nouns import plural
from qlcore.language.orders import Order, splits
from qlcore.language.references import PREVIOUS, Chosen, each_chosen, place_at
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
    if verb not in verbs.REPLACE - {"replace", "substitute"}:
        raise NotUnderstood
    said = parts[0].head in _POSITIONS and not parts[0].owner and parts[1:] and parts[1].link in ("of", "between")
    parts = [parts[1].bare, *parts[2:]] if said else list(parts)
    for index, part in enumerate(parts):
        if part.head in _POSITIONS and (part.owner or part.words[1:]):
            said, parts[index] = True, replace(part.owner or part.with_words(part.words[:-1]), link=part.link, lead=part.lead)  # fmt: skip
    parts = [part for part in parts if part.phrase or part.lead != "around"]
    if "and" in parts[0].words[1:2]:
        # "The left and right dogs."
        first, _, *others = parts[0].words
        noun = (parts[0].exact or parts[0].head.removesuffix("s"),)
        parts[:1] = [
            replace(parts[0], words=(first, *noun)),
            replace(parts[0], link="and", words=(*others[:-1], *noun)),
        ]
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
    one, other = map(_just_one, subjects)
    other = other._replace(label=other.label or one.label)
    return [Edit(kind="layout", operation="swap", other=other.reference, **one.fields)]


def _resize(verb: str, parts: list[Part]) -> list[Edit]:
    if verb not in verbs.RESIZE | {"make", "be", "change"}:
        raise NotUnderstood
    parts = next(splits(parts, lambda words: set(words) <= _SIZE_WORDS), parts)
    sized = parts[0].head in ("size", "scale")
    if sized and parts[0].owner:
        parts = [parts[0].owner, *parts[1:]]
    elif sized and parts[1:] and parts[1].link == "of":
        parts = [parts[1].bare, *parts[2:]]
    elif parts[1:] and parts[1].words == ("size",) and not parts[1].lead and not parts[1].determiners:
        sized, parts = True, [parts[0], *parts[2:]]
    if verb in ("increase", "decrease", "reduce", "raise", "lower", "double", "triple", "halve") and not sized:
        raise NotUnderstood
    start = len(parts)
    while start > 1 and _about_size(parts[start - 1]):
        start -= 1
    ending = parts[start:]
    words = {word for part in ending for word in (*part.words, part.link)}
    up, down = verb in verbs.GROW or bool(words & (_LARGER | {"up"})), verb in verbs.SHRINK or bool(words & (_SMALLER | {"down", "as small"}))  # fmt: skip
    amount = next((part.amount for part in ending if part.amount), {"double": "2x", "triple": "3x", "halve": "0.5x"}.get(verb, ""))  # fmt: skip
    if (up and down) or (verb in ("make", "be", "change") and not words & _SIZE_WORDS and not sized):
        raise NotUnderstood
    scale = _scale(amount, up=up, down=down, final="to" in words or bool(words & {"size", "as big", "as large"} and "by" not in words and not words & (_LARGER | _SMALLER)))  # fmt: skip
    return _each("resize", parts[:start], scale=round(scale, 4))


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
    if verb not in verbs.MOVE | verbs.PUT - {"show", "display"} or (verb not in verbs.MOVE and not parts[0].definite and parts[0].words):  # fmt: skip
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
        amount = next((part.amount for part in parts[start:] if part.amount), "")
        if amount not in DISTANCES and not (amount.endswith("%") and 0 < float(amount[:-1]) <= 100):
            raise NotUnderstood
        distance = DISTANCES[amount] if amount in DISTANCES else float(amount[:-1]) / 100
        return _each("move", parts[:start], where=Where(direction=ways.pop(), distance=distance))
    places = [index for index in range(1, len(parts)) if parts[index].link != "from" and place_at(parts[index:])]
    goals = [
        index for index in places if parts[index].link in ("to", "into") or parts[index].lead.endswith(("onto", "r to"))
    ]
    if not places:
        if verb not in ("move", "reposition", "relocate"):
            raise NotUnderstood
        return _each("move", parts, where=Where())
    # In "put the dog on the left next to the cat", the first place says which dog.
    start = goals[0] if goals else places[1] if places[1:] and region_in(parts[places[0]].words) and parts[places[0] + 1].link != "of" else places[0]  # fmt: skip
    goal = parts[start]
    if goal.link == "to" and not region_in(goal.words):
        parts = [*parts[:start], replace(goal, link="next to"), *parts[start + 1 :]]
    subject = [part for part in parts[:start] if not part.amount and (part.phrase or part.verb)]
    return _each("move", subject, where=where_in(parts[start:]))


def _about_direction(part: Part, verb: str) -> bool:
    linked = part.link in ("", "by", "up", "down", "above") or (part.link == "to" and verb in verbs.MOVE)
    plain = not part.owner and not part.pronoun and part.number is None and not part.verb
    return linked and plain and set(part.words) <= _DIRECTIONS.keys() | {"more"} and not (part.link == "above" and part.phrase)  # fmt: skip


def _each(
    operation: Operation, parts: Sequence[Part], where: Where | None = None, scale: float | None = None
) -> list[Edit]:
    subjects = map(_just_one, each_chosen(parts))
    return [Edit(kind="layout", operation=operation, where=where, scale=scale, **one.fields) for one in subjects]


def _just_one(subject: Chosen) -> Chosen:
    """To move "the dog" where there are several would be a guess."""
    vague = subject.which or subject.number or not subject.single or not subject.label or subject.which == PREVIOUS
    return subject if vague or plural(str(subject.label)) == subject.label else subject._replace(which=Which(count=1))
