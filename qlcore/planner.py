"""From an instruction and a picture's layout to the layout that the result must have."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from qlcore.boxes import area, intersections
from qlcore.edits import Edit, Target
from qlcore.errors import ItemError
from qlcore.language.captions import counted, describe
from qlcore.layout import Instance, Layout
from qlcore.limits import MAX_OBJECTS
from qlcore.placement import place as find_room
from qlcore.placement import supports

Changes = tuple[list[Instance], list[Instance]]
"""What is erased, and what is drawn."""


def plan_target(
    layout: Layout, edit: Edit, seed: int, place: str | None = None, picture: Image.Image | None = None
) -> Target:
    """The same for every method. `place` is the caption's; the seed picks among equally good plans."""
    rng = np.random.default_rng(seed)
    # A class that the instruction names is counted even where the caption leaves it out.
    named = {edit.subject, edit.into} - {instance.label for instance in layout.objects}
    source = [*layout.objects, *(other for other in layout.others if other.label in named)]
    bystanders = tuple(other for other in layout.others if other.label not in named)
    subjects = [instance for instance in source if instance.label == edit.subject] if edit.subject else layout.objects
    if not source or not (subjects or edit.operation == "add"):
        wanted = counted(edit.subject, None) if edit.subject else "objects"
        raise ItemError(f"The picture has no {wanted} to edit: its layout is {_describe(source)}.")

    erased: list[Instance] = []
    drawn: list[Instance] = []
    if edit.kind == "class":
        erased, drawn = _change_class(edit, subjects, source, rng)
    elif edit.kind == "count":
        erased, drawn = _change_count(edit, subjects, source, bystanders, rng)
    kept = [instance for instance in source if not any(instance is gone for gone in erased)]
    setting = edit.scene or place, edit.style and f"in the style of {edit.style}"
    return Target(
        edit=edit,
        kept=tuple(kept),
        drawn=tuple(drawn),
        erased=tuple(erased),
        bystanders=bystanders,
        target_class=(drawn or erased or subjects)[0].label,
        prompt=edit.prompt or _describe(kept + drawn, *setting),
        source_prompt=_describe(source, place),
    )


def _change_class(
    edit: Edit, subjects: Sequence[Instance], source: Sequence[Instance], rng: np.random.Generator
) -> Changes:
    assert edit.into is not None
    candidates = [instance for instance in subjects if instance.label != edit.into]
    if not candidates:
        raise ItemError(f"Nothing to change: the picture already shows {_describe(subjects)}.")
    erased = _choose(candidates, edit.number, source, "change", rng)
    return erased, [Instance(edit.into, instance.box) for instance in erased]


def _change_count(
    edit: Edit,
    subjects: Sequence[Instance],
    source: Sequence[Instance],
    bystanders: Sequence[Instance],
    rng: np.random.Generator,
) -> Changes:
    labels = sorted({instance.label for instance in subjects})
    if edit.number is None:
        return list(subjects), []
    if len(labels) > 1:
        example = f"add {counted(labels[0], 2)}"
        raise ItemError(f"The picture shows {_describe(subjects)}. Name the class to count, as in {example!r}.")
    change = {"add": edit.number, "remove": -edit.number}.get(str(edit.operation), edit.number - len(subjects))
    if change == 0:
        raise ItemError(f"Nothing to change: the picture already shows {_describe(subjects)}.")
    if change < 0:
        return _choose(subjects, -change, source, "remove", rng), []
    if len(source) + change > MAX_OBJECTS:
        raise ItemError(f"Cannot add {change} to {len(source)} objects: the limit is {MAX_OBJECTS} in a picture.")
    label = edit.subject or labels[0]
    neighbours = [instance.box for instance in subjects or source]
    obstacles = [other.box for other in (*source, *bystanders) if not supports(other.box, neighbours)]
    boxes = find_room(neighbours, obstacles, change, rng)
    if len(boxes) < change:
        raise ItemError(f"No room to add {counted(label, change)}: {len(boxes) or 'none'} would fit without overlap.")
    return [], [Instance(label, box) for box in boxes]


def _choose(
    candidates: Sequence[Instance], number: int | None, source: Sequence[Instance], verb: str, rng: np.random.Generator
) -> list[Instance]:
    """`number` of the candidates, or all. Those that overlap others least can be changed most cleanly."""
    if number is None:
        return list(candidates)
    if number > len(candidates):
        raise ItemError(f"Cannot {verb} {number}: the picture has only {_describe(candidates)}.")
    boxes = [instance.box for instance in candidates]
    crowding = intersections(boxes, [instance.box for instance in source]).sum(1) / [area(box) for box in boxes]
    order = np.lexsort((rng.random(len(boxes)), crowding.round(2)))
    return [candidates[index] for index in sorted(order[:number])]


def _describe(instances: Sequence[Instance], *setting: str | None) -> str:
    return " ".join(filter(None, [describe(instance.label for instance in instances), *setting]))
