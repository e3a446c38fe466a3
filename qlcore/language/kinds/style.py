"""Style edits: "in the style of Monet", "turn it into an oil painting", "give it the soft look of watercolour"."""

from collections.abc import Sequence
from contextlib import suppress

from qlcore.edits import Edit
from qlcore.language import verbs
from qlcore.language.dictionary import is_adjective
from qlcore.language.names import is_picture
from qlcore.language.nouns import class_name
from qlcore.language.orders import Order
from qlcore.language.syntax import NotUnderstood, Part, written
from qlcore.language.vocabulary import AGED, MEDIA, PICTURE, STYLE_SUFFIXES, STYLE_WORDS, is_abstract, is_scenery
from qlcore.language.words import word_set

_OF_ART = word_set("art artistic image picture photo visual painting overall drawing")
_WHOLE = word_set("portrait landscape artwork painting drawing illustration")
_WITH_BARE_STYLE = word_set("use apply make add give adopt create generate be") | {""}
_LEADING = word_set("with of and , through in into to like as as_if from by on") | {""}
_OF_THINGS = (verbs.ADD | verbs.PUT | verbs.REPLACE | verbs.MOVE | {"be", "give"}) - {"show"}
_PARTS = word_set("background foreground text part area")
_FOLLOWING = word_set("with of and , by from like made_of on in")


def read(order: Order) -> list[Edit]:
    verb, parts = order
    if verb in verbs.REMOVE | verbs.RESTORE | verbs.RESIZE | verbs.KEEP:
        raise NotUnderstood
    if len(parts) in (2, 3) and parts[-1].head == "style" and parts[-1].link == "by":
        # "In the starry night by Van Gogh style."
        _check_leading(parts[:-2])
        return [Edit(kind="style", style=_free_text([parts[-2].bare, parts[-1]]).removesuffix(" style"))]
    for index, part in enumerate(parts):
        if style := _named_after(part, parts[index + 1 :], first=not index):
            _check_leading(parts[:index])
            return [Edit(kind="style", style=style)]
    for index, part in enumerate(parts):
        becomes = part.link == "like" or (part.link in ("into", "to", "as") and is_picture(parts[0]))
        # "A Pixar movie", "a stained glass window".
        work = part.phrase if becomes and not part.definite and not MEDIA.isdisjoint(part.words[:-1]) else None
        if style := _style_in(part, verb, first=not index) or work:
            with suppress(NotUnderstood):
                _check_leading(parts[:index])
                _check_following(parts[index + 1 :], verb)
                return [Edit(kind="style", style=_free_text([Part(phrase=style), *parts[index + 1 :]]))]
            break
    return [Edit(kind="style", style=_evoked(verb, parts))]


def _evoked(verb: str, parts: Sequence[Part]) -> str:
    """All the words after the picture, where they name a style and no object: "into a neon world of cyberpunk"."""
    if not parts or verb in verbs.ADD | verbs.REPLACE | verbs.MOVE or not any(map(_evokes, parts)):
        raise NotUnderstood
    whole = is_picture(parts[0]) or parts[0].head == "viewer"
    if not (whole or parts[0].head in PICTURE or is_abstract(parts[0].head)) or _names_object(parts[0]):
        raise NotUnderstood
    words = [part for part in parts[whole:] if part.phrase or part.verb]
    for part in words:
        of_picture = part.definite and not is_abstract(part.head) and not is_scenery(part.head)
        if of_picture or part.number is not None or part.head in _PARTS or part.verb in verbs.RESTORE | verbs.REMOVE:
            raise NotUnderstood
    return written([words[0].bare, *words[1:]])


def _evokes(part: Part) -> bool:
    inspired = [word.removesuffix("-inspired") for word in part.words if word.endswith("-inspired")]
    named = not MEDIA.isdisjoint(part.words) and (part.head in MEDIA | PICTURE or is_abstract(part.head))
    return not part.exact and ((named and part.link != "") or not MEDIA.isdisjoint(inspired))


def _named_after(part: Part, after: Sequence[Part], *, first: bool) -> str | None:
    """The style in "the style of Monet" and "change the style to cubism"."""
    if part.head not in STYLE_WORDS | {"manner"} or not set(part.words[:-1]) <= _OF_ART or not after:
        return None
    subject = first and not part.link
    if after[0].link == "of" and not (subject and _has_target(after)):
        return _free_text([after[0].bare, *after[1:]])
    if subject and part.definite and after[0].link in ("to", "into", "with"):
        return _free_text([after[0].bare, *after[1:]]).removesuffix(" style")
    return None


def _style_in(part: Part, verb: str, *, first: bool) -> str | None:
    """The words for the style that a noun phrase names, if it does."""
    direct = first and not part.lead
    if not part.words or part.exact or (direct and not part.determiners and verb not in _WITH_BARE_STYLE):
        return None
    if part.head in STYLE_WORDS or part.head.endswith("-style"):
        named = part.phrase.removesuffix(part.head.rpartition("-")[2]).rstrip(" -").removesuffix("'s")
        return named if part.words[1:] or part.owner or "-" in part.head else None
    words = list(part.words)
    while words[1:] and words[-1] in STYLE_SUFFIXES | PICTURE | {"masterpiece"}:
        words.pop()
    suffixes = set(part.words[len(words) :])
    stem = words[-1].removesuffix("-inspired").removesuffix("-like")
    if stem in AGED and suffixes:
        return part.phrase
    medium = stem in MEDIA or stem.endswith("-style") or (part.link in ("of", "like") and class_name(stem) in MEDIA)
    # A painting may also be a thing to add, move or replace.
    a_thing = (verb in _OF_THINGS and part.link not in ("of", "like", "as", "in")) or (direct and part.definite)
    if not medium or stem == "masterpiece" or (a_thing and suffixes <= PICTURE):
        return None
    return part.phrase if suffixes <= PICTURE - {"scene"} else " ".join(words).replace(" ,", ",")


def _check_leading(parts: Sequence[Part]) -> None:
    """Before the style may come the picture and praise of the style, but no object of the picture."""
    for index, part in enumerate(parts):
        if not index and _names_object(part):
            raise NotUnderstood
        harmless = not part.words or part.head in PICTURE | {"masterpiece"} or is_abstract(part.head)
        whole = not index and part.head in _WHOLE and not part.words[1:]
        leads_on = not parts[index + 1 :] or parts[index + 1].link in ("and", "of")
        praise = index > 0 and part.link in ("and", "with", "in", "into") and (leads_on or not part.determiners)
        if not (harmless or whole or praise) or part.number is not None or part.link not in _LEADING:
            raise NotUnderstood
        local = part.head in _PARTS or (part.owner and not is_picture(part.owner))
        if local or part.pronoun in ("there", "me") or part.verb in verbs.REMOVE | verbs.RESTORE:
            raise NotUnderstood


def _names_object(part: Part) -> bool:
    """As "the dog look" does, where a verb was taken for the last noun."""
    return part.definite and not all(
        word in PICTURE or is_abstract(word) or is_adjective(word) for word in part.words[:-1]
    )


def _check_following(parts: Sequence[Part], verb: str) -> None:
    """After the style may come more about it, but not where it is to hang."""
    for part in parts:
        placed = part.link in ("on", "in") and part.determiners and not _style_in(part, verb, first=False)
        if placed or not (part.link in _FOLLOWING or part.form in ("ing", "ed")):
            raise NotUnderstood


def _has_target(parts: Sequence[Part]) -> bool:
    return any(part.link in ("to", "into") for part in parts)


def _free_text(parts: Sequence[Part]) -> str:
    """Words that go to the model as they are. Raises NotUnderstood where another request may hide in them."""
    for part in parts[1:]:
        listed = part.link in ("and", ",", "with") and (
            part.number is not None or (part.definite and part.link != "with")
        )
        if listed or part.pronoun or part.link in ("to", "into", "except", "instead of") or part.form == "to":
            raise NotUnderstood
        if part.verb in verbs.OF_OBJECTS - verbs.PAINT and part.form != "ed":
            raise NotUnderstood
    if not (text := written(parts)) or parts[0].pronoun:
        raise NotUnderstood
    return text
