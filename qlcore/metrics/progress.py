"""Whether an edit happened: is the result nearer the instruction than the source is?"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from PIL import Image

from qlcore.colours import colour_share
from qlcore.detectors.overlap import overlaps
from qlcore.edits import Target
from qlcore.faults import pair
from qlcore.language.captions import describe
from qlcore.layout import Instance
from qlcore.metrics.pixels import background_replaced, only_edits_changed, replaced, shows

COLOURED = 0.4
"""At least this share of a recoloured object must have the colour. Eyes, windows and tyres need not."""


class Progress(NamedTuple):
    happened: bool | None
    judged: bool = True


@dataclass(frozen=True, kw_only=True)
class Evidence:
    source: Image.Image
    result: Image.Image
    """On white."""
    alpha: Image.Image | None
    before: Sequence[Instance]
    """The judge's objects in the source."""
    after: Sequence[Instance]
    known: Collection[str]
    """The counted classes that the judge can find."""


def progress(evidence: Evidence, target: Target, meanings: Sequence[bool | None]) -> Progress:
    """`meanings` holds CLIP's verdict on each step that `contrasts` gives texts for."""
    steps = target.steps or (target,)
    parts = [Progress(meaning) for meaning in meanings]
    if {"class", "count"} & {step.edit.kind for step in steps}:
        parts.append(_objects_changed(evidence, target))
    for step in steps:
        # What a later step changes again cannot be seen in the result.
        pairs = [(old, new) for old, new in zip(step.erased, step.drawn, strict=False) if new in target.objects]
        if step.edit.kind == "layout":
            parts += [_moved(evidence, old, new) for old, new in pairs if old.box != new.box]
        elif step.edit.kind == "attribute" and step.edit.colour:
            parts += [_recoloured(evidence, new, step.edit.colour) for _, new in pairs]
    if background := next((step.edit.background for step in reversed(steps) if step.edit.kind == "scene"), None):
        shown = evidence.alpha if background == "transparent" else evidence.result
        parts.append(Progress(shown is not None and background_replaced(evidence.source, shown, target, background)))
    verdicts = [part.happened for part in parts]
    happened = False if False in verdicts else None if None in verdicts else True
    return Progress(happened, all(part.judged for part in parts))


def _objects_changed(evidence: Evidence, target: Target) -> Progress:
    """CLIP cannot count, and hardly notices two dogs of ten becoming cats.

    Only the new objects are looked at in a class edit, since dogs that vanish are no step towards cats.
    """
    seen = dict(zip(target.kept + target.erased, pair(target.kept + target.erased, evidence.before), strict=True))
    changed = target.drawn or target.erased
    # The judge cannot tell that an object has gone if it never saw it there.
    unseen = [one for one in target.erased if not seen[one]] + [
        one for one in target.drawn if one.label not in evidence.known
    ]
    if not all(replaced(evidence.source, evidence.result, one) for one in unseen):
        return Progress(False, False)
    if all(one in unseen for one in changed):
        return Progress(only_edits_changed(evidence.source, evidence.result, target) or None, False)
    labels = {one.label for one in changed}

    def distance(found: Sequence[Instance]) -> int:
        return sum(abs(_number(label, found) - _number(label, target.objects)) for label in labels)

    wanted = target.kept + changed
    was, now = (pair(wanted, found)[len(target.kept) :] for found in (evidence.before, evidence.after))
    appeared = any(
        bool(new) and not old if target.drawn else bool(old) and not new for old, new in zip(was, now, strict=True)
    )
    return Progress(appeared or distance(evidence.after) < distance(evidence.before))


def _moved(evidence: Evidence, old: Instance, new: Instance) -> Progress:
    [was], [now] = pair([old], evidence.before), pair([new], evidence.after)
    if was and now:
        [[to_old, to_new]], [[was_old, was_new]] = overlaps([now], [old, new]), overlaps([was], [old, new])
        if to_new > to_old and was_old > was_new:
            return Progress(True)
    arrived = shows(evidence.source, old, evidence.result, new)
    return Progress(arrived and replaced(evidence.source, evidence.result, old), bool(was))


def _recoloured(evidence: Evidence, one: Instance, colour: str) -> Progress:
    before, after = (colour_share(picture, one, colour) for picture in (evidence.source, evidence.result))
    return Progress(after >= COLOURED and 1 - after < 0.75 * (1 - before), one.label in evidence.known)


def contrasts(target: Target) -> list[tuple[str, str]]:
    """For each step that only CLIP can judge: the objects alone, and with the scene, style or material asked for.

    The texts differ in nothing else, or clearer dogs would pass for a beach.
    """
    edits = [step.edit for step in target.steps or (target,)]
    plain = describe(one.label for one in target.objects)
    scenes = [edit for edit in edits if edit.kind == "scene"][-1:]
    asked = [edit.scene for edit in scenes if not edit.background]
    asked += [edit.style and f"in the style of {edit.style}" for edit in edits if edit.kind == "style"]
    asked += [f"made of {edit.material}" for edit in edits if edit.material]
    return [(plain, f"{plain} {words}" if words else target.prompt) for words in asked]


def nearer_in_meaning(scores: Sequence[float | None], margin: float) -> bool | None:
    """From the CLIP scores of the source and then the result against a pair of texts from `contrasts`.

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
