"""What one edit erases and draws."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from qlcore.boxes import area
from qlcore.edits import Edit, Reference
from qlcore.errors import ItemError
from qlcore.language.captions import counted, describe
from qlcore.language.classes import classes_meant
from qlcore.language.nouns import class_name
from qlcore.language.phrasing import mention
from qlcore.layout import Instance
from qlcore.planning.additions import add
from qlcore.planning.arrangement import arrange
from qlcore.planning.contents import Changes, Contents
from qlcore.planning.selection import Absent, choose, select


def subjects_of(contents: Contents, edit: Edit) -> list[Instance]:
    """The objects that the edit may act on, less those that it is to keep. None is right only for an addition."""
    editable = [instance for instance in contents.everything if contents.may_edit(instance)]
    if edit.operation in ("add", "set") and edit.subject:
        label = new_label(contents, edit.subject, edit.description)
        return [instance for instance in _counted_first(contents, editable) if instance.label == label]
    if not (contents.labelled or contents.everything):
        raise ItemError("The detector finds no object. Give the picture a caption that names its objects, or boxes.")
    subjects = select(contents, Reference(edit.subject, edit.which), _counted_first(contents, editable))
    if edit.kind in ("scene", "style"):
        labels = {instance.label for instance in subjects}
        if edit.which and len(subjects) < sum(instance.label in labels for instance in contents.objects):
            raise ItemError(
                f"A new scene is around all objects, not only {mention(Reference(edit.subject, edit.which))}."
            )
        return subjects
    spared = spared_by(contents, edit)
    if not (subjects := [instance for instance in subjects if instance not in spared]):
        raise ItemError("Nothing to change: the instruction keeps every object that it names.")
    return subjects


def one_for_one(edit: Edit, subjects: list[Instance]) -> list[tuple[Edit, list[Instance]]]:
    """The edit with its subjects. "Replace the dogs with a cat" is two: the largest changes, and the others go."""
    if edit.total is None:
        return [(edit, subjects)]
    if edit.number and edit.number > len(subjects):
        raise ItemError(f"Cannot change {edit.number}: the picture has only {_words(subjects)}.")
    subjects = sorted(subjects, key=lambda instance: -area(instance.box))[: edit.number]
    change = replace(edit, number=None, total=None), subjects[: edit.total]
    if (missing := edit.total - len(subjects)) > 0:
        more = Edit(kind="count", operation="add", subject=edit.into, number=missing, description=edit.description)
        return [change, (more, [])]
    removal = Edit(kind="count", operation="remove", subject=edit.subject), subjects[edit.total :]
    return [change, removal] if missing else [change]


def spared_by(contents: Contents, edit: Edit) -> list[Instance]:
    """The objects that the edit is told to keep."""
    spared = []
    for reference in edit.keep or ():
        try:
            spared += select(contents, reference, [instance for instance in contents.everything if not instance.crowd])
        except Absent:
            # Other edits leave alone whatever they are not about, whether or not it was detected.
            if edit.kind == "scene":
                raise Absent(f"Cannot keep {mention(reference)}: no such thing was found in the picture.") from None
    return spared


def new_label(contents: Contents, name: str, description: str | None) -> str:
    """The class of a new object: as the picture's own objects of that kind are labelled, or else as named."""
    present = {instance.label for instance in contents.everything if contents.may_edit(instance)}
    if description and class_name(description) in present:
        return class_name(description)
    labels, exactly = classes_meant(name, present)
    return min(labels) if exactly and len(labels) == 1 else name


def changes(contents: Contents, edit: Edit, subjects: Sequence[Instance], rng: np.random.Generator) -> Changes:
    match edit.kind:
        case "class":
            return _change_class(contents, edit, subjects, rng)
        case "count":
            return _change_count(contents, edit, subjects, rng)
        case "layout":
            return arrange(contents, edit, subjects, rng)
        case "attribute":
            erased = choose(subjects, edit.number, contents.objects, rng, verb="change")
            return erased, [replace(instance) for instance in erased]
    return [], []


def _change_class(contents: Contents, edit: Edit, subjects: Sequence[Instance], rng: np.random.Generator) -> Changes:
    assert edit.into is not None
    into = new_label(contents, edit.into, edit.description)
    # A dog can become "a spotted dog", but only if the instruction is about dogs.
    redrawn = edit.description and all(instance.label == into for instance in subjects)
    candidates = [instance for instance in subjects if redrawn or instance.label != into]
    if not candidates:
        raise ItemError(f"Nothing to change: the picture already shows {_words(subjects)}.")
    erased = choose(candidates, edit.number, contents.objects, rng, verb="change")
    return erased, [Instance(into, instance.box) for instance in erased]


def _change_count(contents: Contents, edit: Edit, subjects: Sequence[Instance], rng: np.random.Generator) -> Changes:
    labels = sorted({instance.label for instance in subjects})
    if edit.number is None:
        return list(subjects), []
    if len(labels) > 1 and not edit.subject:
        example = f"add {counted(labels[0], 2)}"
        raise ItemError(f"The picture shows {_words(subjects)}. Name the class to count, as in {example!r}.")
    change = {"add": edit.number, "remove": -edit.number}.get(str(edit.operation), edit.number - len(subjects))
    if change == 0:
        raise ItemError(f"Nothing to change: the picture already shows {_words(subjects)}.")
    if change > 0:
        label = labels[0] if labels else new_label(contents, str(edit.subject), edit.description)
        return [], add(contents, label, change, edit.where, rng)
    # A smaller hole is filled better. Sizes within a factor of two count as equal, and the seed chooses among them.
    areas = np.array([area(instance.box) for instance in subjects])
    sizes = np.floor(np.log2(areas / areas.min())).tolist()
    return choose(subjects, -change, contents.objects, rng, verb="remove", then_by=sizes), []


def _counted_first(contents: Contents, editable: Sequence[Instance]) -> list[Instance]:
    """A class of the caption is just the objects that the caption counts, whatever more the detector saw."""
    counted_labels = {instance.label for instance in contents.objects}
    return [one for one in editable if one in contents.objects or one.label not in counted_labels]


def _words(instances: Sequence[Instance]) -> str:
    return describe(instance.label for instance in instances)
