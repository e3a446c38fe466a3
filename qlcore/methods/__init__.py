"""The editing methods. Planning reads this table without importing any of them.

A method is a module with `edit(models, settings, jobs) -> Iterator[tuple[int, Edited | ItemError]]`, which yields
each job's index once, in any order, as its batch finishes.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

from qlcore.edits import Kind
from qlcore.errors import ItemError, Refused, unknown
from qlcore.methods.job import Edited, EditJob
from qlcore.settings import Settings

if TYPE_CHECKING:
    from qlcore.models import Models

DEFAULT_METHOD = "anchored"


@dataclass(frozen=True)
class Method:
    module: str
    settings: tuple[str, ...] = ()
    """The dotted settings, or whole sections, that its pictures depend on."""
    roles: tuple[str, ...] = ()
    """The pack's models that its pictures depend on."""
    adapter_for: tuple[Kind, ...] = ()
    """The kinds of edit for which it needs the picture's fine-tuned adapter."""

    def edit(
        self, models: Models, settings: Settings, jobs: Sequence[EditJob]
    ) -> Iterator[tuple[int, Edited | ItemError]]:
        return import_module(f"{__name__}.{self.module}").edit(models, settings, jobs)


METHODS = {
    "anchored": Method(
        "anchored", ("canvas", "edit", "anchored", "detect"), ("backbone", "detector"), ("class", "scene", "style")
    ),
    "paper": Method("paper", ("canvas", "edit"), ("backbone",), ("class", "scene", "count", "style")),
    "copy": Method("baselines.copy"),
}


def find_method(name: str) -> Method:
    if name not in METHODS:
        raise Refused(unknown("method", name, METHODS))
    return METHODS[name]
