"""Style edits: "in the style of Monet", "turn it into an oil painting", "give it the soft look of watercolour"."""

from collections.abc import Sequence

from qlcore.edits import Edit
from qlcore.language import verbs
from qlcore.language.names import is_picture
from qlcore.language.nouns import class_name
from qlcore.language.orders import Order
from qlcore.language.syntax import NotUnderstood, Part, written
from qlcore.language.vocabulary import AGED, MEDIA, PICTURE, STYLE_SUFFIXES, STYLE_WORDS, is_abstract
from qlcore.language.words import word_set

_OF_ART = word_set("art artistic image picture photo visual painting overall drawing")
_WHOLE = word_set("portrait landscape artwork painting drawing illustration")
_WITH_BARE_STYLE = word_set("use apply make add give adopt create generate be") | {""}
_LEADING = word_set("with of and , through in into to like as as_if from by") | {""}
_FOLLOWING = word_set("with of and , by from like made_of on in")


def read(order: Order) -> list[Edit]:
    verb, parts = order
    if verb in verbs.REMOVE | verbs.RESTORE | verbs.RESIZE | verbs.KEEP or not parts:
        raise NotUnderstood
    for index, part in enumerate(parts):
        before, after = parts[:index], parts[index + 1 :]
        plain = part.head in STYLE_WORDS | {"manner"} and set(part.words[:-1]) <= _OF_ART
        if plain and after and after[0].link == "of" and (index or part.link or not _has_target(after)):
            style = _free_text([after[0].bare, *after[1:]])
        elif plain and not index and part.definite and after and after[0].link in ("to", "into", "with"):
            style = _free_text([after[0].bare, *after[1:]]).removesuffix(" style")
        elif style := _style_in(part, verb, first=not index) or "":
            if any(_style_in(later, verb, first=False) for later in after) and part.definite and not index:
                continue
            if not all(later.link in _FOLLOWING or later.form in ("ing", "ed") for later in after):
                raise NotUnderstood
            if any(later.link in ("on", "in") and not _style_in(later, verb, first=False) and later.determiners for later in after):  # fmt: skip
                raise NotUnderstood
            style = _free_text([Part(phrase=style), *after])
        else:
            continue
        _check_leading(before)
        return [Edit(kind="style", style=style)]
    raise NotUnderstood


def names_medium(part: Part) -> bool:
    return not part.exact and class_name(part.head) in MEDIA | STYLE_WORDS


def _style_in(part: Part, verb: str, *, first: bool) -> str | None:
    """The words for the style that a noun phrase names, if it does."""
    words = list(part.words)
    if not words or part.exact:
        return None
    if first and not part.lead and not part.determiners and verb not in _WITH_BARE_STYLE:
        return None
    if part.head in STYLE_WORDS or part.head.endswith("-style"):
        named = part.phrase.removesuffix(part.head.rpartition("-")[2]).rstrip(" -").removesuffix("'s")
        return named if words[1:] or part.owner or "-" in part.head else None
    suffixed = False
    while words[1:] and (words[-1] in STYLE_SUFFIXES | PICTURE or words[-1] == "masterpiece"):
        suffixed = suffixed or words[-1] not in PICTURE
        words.pop()
    stem = words[-1].removesuffix("-inspired").removesuffix("-like").removesuffix("-style")
    if stem in AGED and len(words) < len(part.words):
        return part.phrase
    plural_ok = part.link in ("of", "like") and class_name(stem) in MEDIA
    if (stem not in MEDIA and not plural_ok and stem != words[-1].removesuffix("-style") + "!") and not words[-1].endswith("-style"):  # fmt: skip
        return None
    # A painting may also be a thing to add, move or replace.
    a_thing = verb in verbs.ADD | verbs.PUT | verbs.REPLACE | verbs.MOVE | {"be", "give"} and verb != "show"
    if stem == "masterpiece" or (not suffixed and ((a_thing and part.link not in ("of", "like", "as", "in")) or (first and part.definite and not part.lead))):  # fmt: skip
        return None
    return part.phrase if part.head in PICTURE - {"scene"} else part.with_words(words).phrase


def _check_leading(parts: Sequence[Part]) -> None:
    """Before the style may come the picture and praise of the style, but no object of the picture."""
    for index, part in enumerate(parts):
        harmless = not part.words or is_picture(part) or is_abstract(part.head) or part.head == "masterpiece"
        whole = not index and part.head in _WHOLE and part.words == (part.head,)
        praise = index > 0 and (part.link in ("and", "with", "in", "into") and (not part.determiners or parts[index + 1 :] == [] or parts[index + 1].link in ("and", "of")))  # fmt: skip
        if not (harmless or whole or praise) or part.number is not None or part.link not in _LEADING | {"on"}:
            raise NotUnderstood
        if part.pronoun in ("there", "me") or part.verb in verbs.REMOVE | verbs.RESTORE:
            raise NotUnderstood
        if part.head in ("background", "foreground", "text", "part", "area") or (
            part.owner and not is_picture(part.owner)
        ):
            raise NotUnderstood


def _has_target(parts: Sequence[Part]) -> bool:
    return any(part.link in ("to", "into") for part in parts)


def _free_text(parts: Sequence[Part]) -> str:
    """Words that go to the model as they are. Raises NotUnderstood where another request may hide in them."""
    for part in parts[1:]:
        listed = part.link in ("and", ",", "with") and (part.number is not None or (part.definite and part.link != "with"))  # fmt: skip
        if listed or part.pronoun or part.link in ("to", "into", "except", "instead of") or part.form == "to":
            raise NotUnderstood
        if part.verb in verbs.OF_OBJECTS - verbs.PAINT and part.form != "ed":
            raise NotUnderstood
    if not (text := written(parts)) or parts[0].pronoun:
        raise NotUnderstood
    return text
