"""Whether an edit happened: is the result nearer the instruction than the source is?"""

from collections.abc import Sequence

from qlcore.edits import Target
from qlcore.language.captions import describe
from qlcore.layout import Instance


def nearer_in_count(before: Sequence[Instance], after: Sequence[Instance], target: Target) -> bool:
    """For class and count edits, from the judge's objects in the source and in the result.

    CLIP cannot count, and hardly notices two dogs of ten becoming cats. Only the new class is looked at in a class
    edit, since dogs that vanish are no step towards cats.
    """
    labels = {one.label for one in target.drawn or target.erased}

    def distance(found: Sequence[Instance]) -> int:
        return sum(abs(_number(label, found) - _number(label, target.objects)) for label in labels)

    return distance(after) < distance(before)


def contrast(target: Target) -> tuple[str, str]:
    """The objects alone, and the objects with the scene or style that was asked for.

    The texts differ in nothing else, or clearer dogs would pass for a beach.
    """
    plain, edit = describe(one.label for one in target.objects), target.edit
    asked = edit.scene or (edit.style and f"in the style of {edit.style}")
    return plain, f"{plain} {asked}" if asked else target.prompt


def nearer_in_meaning(scores: Sequence[float | None], margin: float) -> bool | None:
    """For scene and style edits, from the CLIP scores of the source and then the result against `contrast`'s texts.

    The result must fit the text with the instruction better than the one without, which a wrong scene does not, and
    must lean that way more than the source did.
    """
    measured = [score for score in scores if score is not None]
    if len(measured) < len(scores):
        return None
    source_plain, source_asked, result_plain, result_asked = measured
    return result_asked - result_plain > max(0, source_asked - source_plain + margin)


def _number(label: str, instances: Sequence[Instance]) -> int:
    return sum(one.label == label for one in instances)
