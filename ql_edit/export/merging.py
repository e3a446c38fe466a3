"""One description for all the data sets that an export draws on."""

from collections.abc import Sequence
from typing import Any

from qlcore.inputs import Dataset


def merged(datasets: Sequence[Dataset]) -> Dataset:
    """Runs may each have read a part of one data set. Of several data sets, only what they share is kept."""
    newest = datasets[-1]
    shapes = {one.shape for one in datasets if one.classes}
    if any((one.root, one.format) != (newest.root, newest.format) for one in datasets):
        settings = next(({"yaml": one.details["yaml"]} for one in datasets if "yaml" in one.details), {})
        classes = tuple(category for one in datasets for category in one.classes)
        shape = shapes.pop() if len(shapes) == 1 else "box"
        return Dataset(format="table", source="", root="", classes=classes, shape=shape, details=settings)
    details: dict[str, Any] = {}
    for key, value in (item for one in datasets for item in one.details.items()):
        if key in ("files", "splits"):
            value = details.get(key, {}) | value
        details[key] = max(value, details.get(key, 0)) if key.startswith("last_") else value
    parts = {
        name: tuple(part for one in datasets for part in getattr(one, name)) for name in ("splits", "files", "classes")
    }
    shape = next((one.shape for one in reversed(datasets) if one.shape != "box"), "box")
    return newest.model_copy(update={**parts, "details": details, "shape": shape})
