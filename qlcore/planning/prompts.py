"""A target in words, for the models that draw."""

from collections import Counter
from collections.abc import Sequence

from qlcore.edits import Edit
from qlcore.language.captions import counted
from qlcore.language.colours import colour_words
from qlcore.language.phrasing import described
from qlcore.planning.contents import Contents


def looks_after(edit: Edit, label: str) -> str | None:
    """The words for an object that the edit draws or recolours, if it gives any."""
    if edit.kind != "attribute":
        return edit.description
    colour, material = edit.colour and colour_words(edit.colour), edit.material and f"made of {edit.material}"
    return " ".join(filter(None, [colour, label, material]))


def prompt_for(contents: Contents, setting: Sequence[str | None]) -> str:
    """Such as "two dogs and one small brown donkey on a beach"."""
    groups: Counter[tuple[str, str | None]] = Counter()
    for instance in contents.objects:
        looks = contents.appearance.get(instance)
        groups[instance.label, looks if looks and isinstance(looks, str) else None] += 1
    objects = [
        described(label, count, looks) if looks else counted(label, count) for (label, looks), count in groups.items()
    ]
    return " ".join(filter(None, [" and ".join(objects) or "nothing", *setting]))
