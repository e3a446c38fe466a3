"""The classes of an export: the source's, under their own ids and names, and after them any that edits added."""

from collections.abc import Iterable, Sequence
from typing import Any

from qlcore.errors import Refused
from qlcore.inputs import Dataset
from qlcore.inputs.dataset import Category


class Classes:
    def __init__(self, listed: Sequence[Category], added: Sequence[Category] = ()) -> None:
        self.all, self.added = [*listed, *added], list(added)
        # Of two with one name the later counts: Roboflow puts a class of the project's name before the real ones.
        self._by_label = {one.label: one for one in self.all}
        self._known = {(str(one.id), one.label) for one in self.all}

    def __getitem__(self, label: str) -> Category:
        return self._by_label[label]

    def id_of(self, label: str, written: Any = None) -> Any:
        """The id that a record has `written`, if that is still right."""
        return written if (str(written), label) in self._known else self[label].id


def classes_for(datasets: Sequence[Dataset], used: Iterable[str], form: str) -> Classes:
    """Raises Refused if the data sets give one id to different classes."""
    given = [one for dataset in datasets for one in dataset.classes]
    numbered = list({(str(one.id), one.name): one for one in given if one.id is not None}.values())
    for dataset in datasets:
        ids, names = (
            {(str(one.id), one.name)[side] for one in dataset.classes if one.id is not None} for side in (0, 1)
        )
        own = {(str(one.id), one.name) for one in dataset.classes}
        for one in numbered:
            if (str(one.id), one.name) not in own and (str(one.id) in ids or one.name in names):
                other = next(other for other in datasets if one in other.classes)
                raise Refused(
                    f"{dataset.source} and {other.source} number their classes differently, as with {one.name!r}. "
                    f"Export one at a time, with --where \"starts_with(location, '{dataset.root}')\"."
                )
    if len({str(one.id) for one in numbered}) < len(numbered):  # The files of one COCO set may disagree.
        numbered = []
    if all(str(one.id).isdecimal() for one in numbered):
        numbered.sort(key=lambda one: int(str(one.id)))
    if form == "yolo" and all(dataset.format != "yolo" for dataset in datasets):
        # YOLO's classes count from 0 without a gap.
        numbered = [one.model_copy(update={"id": number}) for number, one in enumerate(numbered)]
    labels = {one.label for one in numbered}
    named = sorted({one.label: one for one in given if one.label not in labels}.values(), key=lambda one: one.name)
    new = [Category(name=label, label=label) for label in sorted(set(used) - {one.label for one in given})]
    last = max((int(str(one.id)) for one in given + numbered if str(one.id).isdecimal()), default=-(form != "coco"))
    first = len(numbered) if form == "yolo" and all(dataset.format != "yolo" for dataset in datasets) else last + 1
    rest = [one.model_copy(update={"id": number}) for number, one in enumerate(named + new, first)]
    return Classes(numbered + rest[: len(named)], rest[len(named) :])
