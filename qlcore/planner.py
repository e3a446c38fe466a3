"""From an instruction and a picture's layout to the layout that the result must have."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

from qlcore.edits import Edit, Target
from qlcore.language.phrasing import place_words, scene_words
from qlcore.layout import Instance, Layout
from qlcore.occlusion import holds
from qlcore.planning.changes import changes, one_for_one, spared_by, subjects_of
from qlcore.planning.contents import Contents
from qlcore.planning.prompts import looks_after, prompt_for
from qlcore.planning.room import obstacles

Setting = tuple[str | None, str | None]
"""The words for a picture's place and its style."""


def plan_target(
    layout: Layout, edit: Edit, seed: int, place: str | None = None, picture: Image.Image | None = None
) -> Target:
    """The same for every method. `place` is the caption's; the seed picks among equally good plans.

    The picture is needed to choose objects by their colour and to find ground for new ones. Raises ItemError.
    """
    rng = np.random.default_rng(seed)
    contents = Contents(
        objects=tuple(instance for instance in layout.objects if not instance.crowd),
        others=(*layout.others, *(instance for instance in layout.objects if instance.crowd)),
        labelled=layout.labelled,
        picture=picture,
    )
    targets = []
    setting: Setting = place, None
    for step in edit.steps:
        before = setting
        setting = scene_words(step) or setting[0], f"in the style of {step.style}" if step.style else setting[1]
        for part, subjects in one_for_one(step, subjects_of(contents, step)):
            target, contents = _plan_step(contents, part, subjects, rng, (before, setting))
            targets.append(target)
    return _net_effect(edit, targets) if targets[1:] else replace(targets[0], edit=edit)


def _plan_step(
    contents: Contents,
    edit: Edit,
    subjects: Sequence[Instance],
    rng: np.random.Generator,
    settings: tuple[Setting, Setting],
) -> tuple[Target, Contents]:
    """The edit's target, and what the picture holds after it."""
    before, after = settings
    # A class that the instruction names is counted even where the caption leaves it out.
    named = {edit.into, *(instance.label for instance in subjects)}
    spared = spared_by(contents, edit) if edit.kind == "scene" else []
    contents = _counting(contents, named | {instance.label for instance in spared})
    erased, drawn = changes(contents, edit, subjects, rng)
    contents = _counting(contents, {instance.label for instance in erased})

    kept = tuple(instance for instance in contents.objects if not _among(instance, erased))
    bystanders = tuple(instance for instance in contents.others if not _among(instance, erased))
    if edit.kind != "attribute":
        # What an erased object holds goes where it goes, and is no longer counted.
        held = tuple(one for one in kept if any(holds(outer, one) for outer in erased))
        kept, bystanders = tuple(one for one in kept if not _among(one, held)), bystanders + held
    if edit.background and kept:
        # The table goes with the room when cups are put on white.
        beside = [obstacles(instance, bystanders) for instance in kept]
        bystanders = tuple(one for one in bystanders if one in spared or all(one in others for others in beside))
    appearance = dict(contents.appearance)
    for index, instance in enumerate(drawn):
        if edit.kind == "layout":
            appearance[instance] = contents.appearance.get(erased[index], erased[index])
        else:
            appearance[instance] = looks_after(edit, instance.label) or ""
    result = replace(contents, objects=(*kept, *drawn), others=bystanders, latest=tuple(drawn), appearance=appearance)
    where = place_words(edit.where) if edit.where and edit.kind == "count" and not edit.where.box else None
    target = Target(
        edit=edit,
        kept=kept,
        drawn=tuple(drawn),
        erased=tuple(erased),
        bystanders=bystanders,
        target_class=(drawn or erased or subjects)[0].label,
        prompt=edit.prompt or prompt_for(result, [where, *after]),
        source_prompt=prompt_for(contents, before),
    )
    return target, result


def _counting(contents: Contents, labels: set[str | None] | set[str]) -> Contents:
    new = labels - {instance.label for instance in contents.objects}
    joining = tuple(one for one in contents.others if one.label in new and contents.may_edit(one))
    others = tuple(instance for instance in contents.others if not _among(instance, joining))
    return replace(contents, objects=contents.objects + joining, others=others)


def _net_effect(edit: Edit, steps: Sequence[Target]) -> Target:
    """Source objects that become others come first in `erased` and `drawn`, in pairs."""
    origins: dict[int, Instance | None] = {}
    gone = []
    for step in steps:
        gone += [instance for instance in step.erased if id(instance) not in origins]
        for index, instance in enumerate(step.drawn):
            former = step.erased[index] if step.erased else None
            origins[id(instance)] = former and origins.get(id(former), former)
    last = steps[-1]
    drawn = sorted((one for one in last.objects if id(one) in origins), key=lambda one: origins[id(one)] is None)
    replaced = [origin for instance in drawn if (origin := origins[id(instance)])]
    return replace(
        last,
        edit=edit,
        kept=tuple(instance for instance in last.objects if id(instance) not in origins),
        drawn=tuple(drawn),
        erased=(*replaced, *(instance for instance in gone if not _among(instance, replaced))),
        target_class=next((step for step in steps[::-1] if step.drawn or step.erased), last).target_class,
        prompt=edit.prompt or last.prompt,
        source_prompt=steps[0].source_prompt,
        steps=tuple(steps),
    )


def _among(instance: Instance, instances: Sequence[Instance]) -> bool:
    """By identity: a recoloured object equals what it was."""
    return any(instance is other for other in instances)
