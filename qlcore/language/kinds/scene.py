"""Scene edits: "put them on a beach", "change the lawn to a desert", "white background"."""

from collections.abc import Sequence
from dataclasses import replace

from qlcore.edits import Edit
from qlcore.language import verbs
from qlcore.language.colours import SHADES, css_colour, hex_colour
from qlcore.language.dictionary import may_be_noun
from qlcore.language.kinds.style import names_medium
from qlcore.language.names import is_picture, names_flaw, region_in
from qlcore.language.nouns import class_name, is_plural
from qlcore.language.orders import Order, splits
from qlcore.language.phrasing import with_preposition
from qlcore.language.references import RELATIONS, chosen
from qlcore.language.syntax import NotUnderstood, Part, written
from qlcore.language.vocabulary import (
    BACKGROUND,
    COLOUR_NOUNS,
    GROUND,
    LANDMARKS,
    NO_PLACES,
    SETTING_WORDS,
    TIMES,
    WEATHER,
    WORN,
    is_abstract,
    is_scenery,
)
from qlcore.language.words import word_set

_BACKDROP = word_set("background backdrop bg")
_SEASONS = word_set("winter spring summer autumn fall day daytime evening morning underwater indoors outdoors")
_SUPPLIED = word_set("new given supplied provided attached")
_TO = word_set("to into with for by as like")
_FILLING = verbs.DEPICT | word_set("take set shoot locate situate seem")


def read(order: Order) -> list[Edit]:
    verb, parts = order
    if not parts or verb in verbs.RESTORE | verbs.RESIZE:
        raise NotUnderstood
    first = parts[0]
    if verb in verbs.REMOVE or first.link == "without" or "no" in first.determiners:
        return [_removal(parts)]
    for reader in (_background_named, _background_changed, _objects_put):
        for variant in (parts, *splits(parts[:1], lambda words: True)):
            try:
                return [reader(verb, [*variant, *parts[1:]] if variant is not parts else parts)]
            except NotUnderstood:
                continue
    raise NotUnderstood


def place_in(parts: Sequence[Part]) -> Edit:
    """Of words with their preposition, such as "on a beach" or "against a white background"."""
    first = parts[0]
    if first.words in (("underwater",), ("indoors",), ("outdoors",)) and not first.lead and not parts[1:]:
        return Edit(kind="scene", scene=first.head)
    if first.link not in RELATIONS.keys() | {"to", "during"} or first.link == "between":
        raise NotUnderstood
    if (plain := _plain(parts)) and (first.head in _BACKDROP or first.link == "on"):
        return plain
    head = class_name(first.head)
    loose = not first.determiners and not is_scenery(first.head) and (is_plural(first.head) or first.number)
    if (
        not first.words
        or loose
        or head in NO_PLACES | WORN - {"glass"}
        or region_in(first.words)
        or first.head == "other"
    ):
        raise NotUnderstood
    _check_free_text(parts)
    if first.link in ("to", "into"):
        return Edit(kind="scene", scene=with_preposition(written([first.bare, *parts[1:]])))
    return Edit(kind="scene", scene=written([replace(first, lead="on") if first.lead == "onto" else first, *parts[1:]]))


def _removal(parts: Sequence[Part]) -> Edit:
    first, *rest = parts
    if first.head not in _BACKDROP or first.exact or (rest and rest[0].link not in ("behind", "next to", "from", "of")):
        raise NotUnderstood
    return _around(Edit(kind="scene", background="transparent"), [rest[0].bare, *rest[1:]] if rest else [])


def _background_named(verb: str, parts: Sequence[Part]) -> Edit:
    """As in "white background" and "give it a forest backdrop"."""
    subject: Sequence[Part] = []
    if verb in verbs.GIVE | verbs.CHANGE and parts[1:] and (parts[0].definite or is_picture(parts[0])):
        subject, parts = parts[:1], parts[1:]
    elif verb not in verbs.ADD | verbs.DRAW | verbs.CHANGE | {"", "be", "use", "apply", "put", "have"}:
        raise NotUnderstood
    first, *rest = parts
    if rest and rest[0].link in ("behind", "to", "for") and rest[0].definite and not subject:
        subject, rest = [rest[0].bare, *rest[1:]], []
    if first.head not in _BACKDROP or first.link not in ("", "with", "to") or (first.definite and not _plain([first])):
        raise NotUnderstood
    if subject and subject[0].head in BACKGROUND:
        raise NotUnderstood
    if not first.words[1:] and rest and rest[0].link == "of":
        return _around(_new_background(rest), subject)
    return _around(_new_background([first, *rest]), subject)


def _background_changed(verb: str, parts: Sequence[Part]) -> Edit:
    """As in "change the background to a beach" and "make it look like winter"."""
    first, *rest = parts
    if first.head in COLOUR_NOUNS and first.owner:
        first = first.owner
    elif first.head in COLOUR_NOUNS and first.words[1:]:
        first = first.with_words(first.words[:-1])
    elif first.head in COLOUR_NOUNS and rest and rest[0].link == "of":
        first, *rest = rest[0].bare, *rest[1:]
    if first.lead or first.exact or not rest or first.indefinite or verb in verbs.ADD | verbs.MOVE - {"shift"}:
        raise NotUnderstood
    marks = [index for index, part in enumerate(rest) if part.link in _TO or (part.verb in _FILLING and part.form in ("to", "base"))]  # fmt: skip
    firm = [
        index for index in marks if rest[index].link not in ("with", "by", "for") and not region_in(rest[index].words)
    ]
    start = 0 if not rest[0].lead else min(firm or marks, default=0)
    between, target = rest[:start], rest[start:]
    if any(part.link in ("and", ",") and part.phrase and not is_scenery(part.head) for part in between):
        raise NotUnderstood
    while target and not target[0].words and (target[0].verb in _FILLING or target[0].pronoun or target[0].link in ("like", "as if")):  # fmt: skip
        target = target[1:]
    if target and not target[0].words and target[0].lead in WEATHER:
        target = [Part(words=(target[0].lead,), phrase=target[0].lead), *target[1:]]
    if not target or not (
        not target[0].lead or target[0].link in _TO or target[0].verb or start < len(rest) - len(target)
    ):
        raise NotUnderstood

    behind = any(part.head in _BACKDROP for part in between) or "background" in first.words[:-1]
    whole = is_picture(first) or first.pronoun in ("it", "this", "them") or first.head == "elements"
    if first.head in BACKGROUND and not (first.head == "scene" and not verb in verbs.CHANGE | verbs.REPLACE):  # noqa: E713
        return place_in(target) if target[0].link in ("in", "on", "at") else _new_background(target)
    if whole and target[0].link in RELATIONS.keys() - {"into", "by"}:
        return place_in(target)
    scenic = _is_scenic(target[0], strictly=bool(first.pronoun))
    if whole and scenic and first.pronoun != "them" and verb not in verbs.PUT - {"set"}:
        return _new_background(target)
    if verb not in verbs.CHANGE | verbs.REPLACE or _plain(target):
        raise NotUnderstood
    spreads = class_name(first.head) in GROUND and (scenic or (verb != "make" and not _is_quality(target[0])))
    if spreads or (scenic and (behind or is_scenery(first.head) or class_name(first.head) in LANDMARKS)):
        return _new_background(target)
    raise NotUnderstood


def _objects_put(verb: str, parts: Sequence[Part]) -> Edit:
    """As in "put the dogs on a beach", or just "on a beach"."""
    first = parts[0]
    if verb in ("", "be") and (first.link in ("in", "on", "at") or first.head in _SEASONS):
        if not is_scenery(first.head) and not first.determiners:
            raise NotUnderstood
        return place_in(parts)
    if verb not in verbs.PUT | {"be", "make"} or not (first.definite or is_picture(first)) or not parts[1:]:
        raise NotUnderstood
    place = parts[1]
    subject = None if is_picture(first) else chosen([first])
    if place.definite and not is_scenery(place.head):
        # "Put the cup on the table" moves it, whereas "put them on the table" gives all a new ground.
        everything = not subject or first.pronoun or (not subject.single and not subject.which and verb != "move")
        if not everything or place.link not in ("on", "in", "at", "to"):
            raise NotUnderstood
    if (verb in ("be", "make") and not is_scenery(place.head)) or (verb == "make" and place.link in ("to", "into")):
        raise NotUnderstood
    return _around(place_in(parts[1:]), [first])


def _around(edit: Edit, subject: Sequence[Part]) -> Edit:
    if not subject or is_picture(subject[0]):
        return edit
    objects = chosen(subject)
    if objects.number:
        raise NotUnderstood("a new scene is around all objects")
    return replace(edit, **objects.fields)


def _new_background(parts: Sequence[Part]) -> Edit:
    """Of the words for what the background is to be, without a preposition."""
    first = parts[0].bare
    if plain := _plain([first, *parts[1:]]):
        return plain
    if first.head in ("one", "image", "picture", "photo") and parts[1:] and parts[1].link == "of":
        return _new_background(parts[1:])
    if first.words and set(first.words) <= WEATHER | {"and"} and not parts[1:]:
        return Edit(kind="scene", scene=f"in {first.phrase} weather")
    named = [word for word in first.words if word not in BACKGROUND | {"different", "new", "another", "other", "else"}]
    if (not named and not parts[1:]) or (not _is_scenic(first) and (_is_quality(first) or is_abstract(first.head))):
        raise NotUnderstood("say what the background is to show")
    if (names_flaw(first) and not set(first.words) & WEATHER and not is_scenery(first.head)) or "blurred" in first.words or "blurry" in first.words:  # fmt: skip
        raise NotUnderstood
    _check_free_text([first, *parts[1:]])
    return Edit(kind="scene", scene=with_preposition(written([first, *parts[1:]])))


def _plain(parts: Sequence[Part]) -> Edit | None:
    """A background that nothing draws: a colour, transparency, or the user's picture."""
    words = [word for word in parts[0].words if word not in _BACKDROP | COLOUR_NOUNS | {"one", "studio", ","}]
    if parts[1:] or not parts[0].words:
        return None
    if words in (["transparent"], ["transparency"], ["fully", "transparent"]):
        return Edit(kind="scene", background="transparent")
    if parts[0].head in _BACKDROP and parts[0].definite and set(words) <= _SUPPLIED and (words or {"this", "my"} & set(parts[0].determiners)):  # fmt: skip
        return Edit(kind="scene", background="picture")
    colour = css_colour(" ".join(words)) or ("white" if words and set(words) <= {"blank", "plain", "clean"} & (SHADES | {"blank"}) and "blank" in words else None)  # fmt: skip
    return Edit(kind="scene", background=hex_colour(colour)) if colour else None


def _is_scenic(part: Part, *, strictly: bool = False) -> bool:
    """Whether the phrase names a place, a time or weather. `strictly` leaves out what may be an object, as a castle."""
    if part.head in SETTING_WORDS:
        return any(word in WEATHER or is_scenery(word) for word in part.words[:-1])
    if part.exact:
        return False
    if part.head in WEATHER | TIMES | _SEASONS or class_name(part.head) in GROUND | BACKGROUND:
        return True
    return not strictly and is_scenery(part.head)


def _is_quality(part: Part) -> bool:
    """Whether the phrase is no noun, as "darker" is not."""
    from qlcore.language.vocabulary import MATERIALS

    return not part.words or not may_be_noun(part.head) or part.head in ("dark", "light", "plain", "clear", "more") or (part.head in MATERIALS and not part.determiners)  # fmt: skip


def _check_free_text(parts: Sequence[Part]) -> None:
    """The words go to the model as they are, so no other request may hide in them."""
    if names_medium(parts[0]) or parts[0].pronoun or parts[0].amount:
        raise NotUnderstood
    for part in parts[1:]:
        counted = part.link in ("and", ",", "with") and part.number is not None
        second = part.link in ("and", ",") and part.definite and not is_scenery(part.head)
        if counted or second or not part.lead or part.link in ("except", "instead of", "without", "into", "to"):
            raise NotUnderstood
        if (
            names_medium(part)
            or part.form == "to"
            or (part.verb in verbs.OF_OBJECTS - verbs.PAINT and part.form != "ed")
        ):
            raise NotUnderstood
