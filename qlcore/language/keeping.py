"""What an instruction says must stay: "keeping the fence as it is", "without changing the lighting"."""

from collections.abc import Sequence

from qlcore.edits import Reference
from qlcore.language.names import is_picture
from qlcore.language.nouns import class_name
from qlcore.language.references import chosen
from qlcore.language.syntax import NotUnderstood, Part
from qlcore.language.vocabulary import BACKGROUND, GENERIC, PICTURE, is_abstract
from qlcore.language.words import word_set

SURROUNDINGS = Reference("background")
"""Every edit but a new scene keeps these."""
_STATES = word_set(
    "same visible recognizable recognisable consistent natural realistic sharp clear identical constant normal"
)
_OF_A_PERSON = word_set("face hair hairstyle body clothes clothing outfit look features")


def kept_in(parts: Sequence[Part]) -> list[Reference]:
    """The objects among what is to be kept. The rest, such as lighting and layout, is kept in any case."""
    groups: list[list[Part]] = []
    for part in parts:
        words = list(part.words)
        while words and words[-1] in _STATES:
            words.pop()
        if part.verb == "stay":
            part = part.bare
        part = part.with_words(words)
        if not (part.words or part.pronoun) or (part.link == "in" and is_abstract(part.head)):
            continue
        if part.link in ("and", ",") or not groups or not part.lead:
            groups.append([part.bare])
        else:
            groups[-1].append(part)
    return [reference for group in groups for reference in _reference(group)]


def _reference(parts: Sequence[Part]) -> list[Reference]:
    first, *rest = parts
    if first.exact:
        return [chosen(parts).reference]
    if first.head in BACKGROUND - PICTURE:
        return [SURROUNDINGS]
    others = {"other", "remaining", "surrounding", "rest"} & set(first.words)
    general = first.pronoun or is_picture(first) or class_name(first.head) in GENERIC - {"one"} or first.head in PICTURE
    if general or others:
        return []
    if is_abstract(first.head) or first.head in _OF_A_PERSON or first.head in ("light", "number", "arrangement"):
        return []
    objects = chosen([first, *rest])
    if objects.number:
        raise NotUnderstood
    return [objects.reference]
