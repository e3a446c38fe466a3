"""Words for what is to be around the objects: "on a beach", "a snowy forest", "a plain white background"."""

from collections.abc import Sequence
from dataclasses import replace

from qlcore.edits import Edit
from qlcore.language import verbs
from qlcore.language.colours import css_colour, hex_colour
from qlcore.language.dictionary import may_be_noun
from qlcore.language.function_words import ADVERBS_OF_PLACE
from qlcore.language.names import names_flaw, names_medium, region_in
from qlcore.language.nouns import class_name, is_plural
from qlcore.language.phrasing import with_preposition
from qlcore.language.references import RELATIONS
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

BACKDROP = word_set("background backdrop bg")
TRANSPARENT = Edit(kind="scene", background="transparent")
SUPPLIED = Edit(kind="scene", background="picture")
_SEASONS = word_set("winter spring summer autumn fall day daytime evening morning") | ADVERBS_OF_PLACE
_GIVEN = word_set("new given supplied provided attached")
_UNSPECIFIC = BACKGROUND | word_set("different new another other else one clear")


def place_in(parts: Sequence[Part]) -> Edit:
    """Of words with their preposition, such as "on a beach" or "against a white background"."""
    first, *rest = parts
    if first.head == "middle" and rest and rest[0].link == "of" and rest[0].indefinite:
        return background_in(rest)
    if first.text in ADVERBS_OF_PLACE and not rest:
        return Edit(kind="scene", scene=first.head)
    if first.link not in RELATIONS.keys() | {"to", "during"} or first.link == "between" or not first.words:
        raise NotUnderstood
    if (plain := plain_background(parts)) and (first.head in BACKDROP or first.link == "on"):
        return plain
    head = class_name(first.head)
    scenery = is_scenery(first.head) or head in LANDMARKS
    # "On leashes", "in hats".
    each_its_own = not first.determiners and not scenery and (is_plural(first.head) or first.number)
    if each_its_own or head in NO_PLACES | WORN - {"glass"} or region_in(first.words) or head == "other":
        raise NotUnderstood
    _check_free_text(parts)
    if first.link in ("to", "into"):
        return Edit(kind="scene", scene=with_preposition(written([first.bare, *rest])))
    return Edit(kind="scene", scene=written([replace(first, lead="on") if first.lead == "onto" else first, *rest]))


def background_in(parts: Sequence[Part]) -> Edit:
    """Of the words for what the background is to be, without a preposition."""
    first, *rest = parts = [parts[0].bare, *parts[1:]]
    if plain := plain_background(parts):
        return plain
    if first.head in ("one", "image", "picture", "photo") and rest and rest[0].link == "of":
        return background_in(rest)
    if first.words and set(first.words) <= WEATHER | {"and"} and not rest:
        return Edit(kind="scene", scene=f"in {first.phrase} weather")
    weather = is_scenic(first) or first.head in ("fog", "mist")
    if (set(first.words) <= _UNSPECIFIC and not rest) or not (weather or _names_thing(first)):
        raise NotUnderstood("say what the background is to show")
    if {"blurred", "blurry"} & set(first.words) or (names_flaw(first) and not weather):
        raise NotUnderstood
    _check_free_text(parts)
    return Edit(kind="scene", scene=with_preposition(written(parts)))


def plain_background(parts: Sequence[Part]) -> Edit | None:
    """A background that nothing draws: a colour, transparency, or the user's picture."""
    first, *rest = parts
    if rest or not first.words:
        return None
    words = [word for word in first.words if word not in BACKDROP | COLOUR_NOUNS | {"one", "studio", ","}]
    if words in (["transparent"], ["transparency"]):
        return TRANSPARENT
    pointed_at = words or {"this", "my"} & set(first.determiners)
    if first.head in BACKDROP and first.definite and set(words) <= _GIVEN and pointed_at:
        return SUPPLIED
    colour = css_colour(" ".join(words))
    return Edit(kind="scene", background=hex_colour(colour)) if colour else None


def is_scenic(part: Part, *, strictly: bool = False) -> bool:
    """Whether the phrase names a place, a time or weather. `strictly` leaves out what may be an object, as a castle."""
    if part.head in SETTING_WORDS:
        return any(word in WEATHER or is_scenery(word) for word in part.words[:-1])
    if part.exact:
        return False
    if part.head in WEATHER | TIMES | _SEASONS or class_name(part.head) in GROUND | BACKGROUND:
        return True
    return not strictly and is_scenery(part.head)


def _names_thing(part: Part) -> bool:
    quality = part.head in ("dark", "light", "plain", "clear", "more")
    return bool(part.words) and may_be_noun(part.head) and not quality and not is_abstract(part.head)


def _check_free_text(parts: Sequence[Part]) -> None:
    """The words go to the model as they are, so no other request may hide in them."""
    if any(map(names_medium, parts)) or parts[0].pronoun or parts[0].amount:
        raise NotUnderstood
    for part in parts[1:]:
        counted = part.link in ("and", ",", "with") and part.number is not None
        second = part.link in ("and", ",") and part.definite and not is_scenery(part.head)
        asks = part.form == "to" or (part.verb in verbs.OF_OBJECTS - verbs.PAINT and part.form != "ed")
        if (
            counted
            or second
            or asks
            or not part.lead
            or part.link in ("except", "instead of", "without", "into", "to", "for")
        ):
            raise NotUnderstood
