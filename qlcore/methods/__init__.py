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
from qlcore.methods.request import Edited, EditRequest
from qlcore.pack import EDITOR_PREFIX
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
    arguments: tuple[str, ...] = ()
    """Passed on to a module that serves several methods."""

    def edit(
        self, models: Models, settings: Settings, requests: Sequence[EditRequest]
    ) -> Iterator[tuple[int, Edited | ItemError]]:
        return import_module(f"{__name__}.{self.module}").edit(models, settings, requests, *self.arguments)


METHODS = {
    "anchored": Method(
        "anchored",
        ("canvas", "edit.guidance", "edit.adapter_scale", "anchored", "detect.confidence"),
        ("backbone", "detector"),
        ("class", "scene", "style"),
    ),
    "paper": Method("paper", ("canvas", "edit"), ("backbone",), ("class", "scene", "count", "style")),
    "copy": Method("baselines.copy"),
    "prompt-only": Method("baselines.prompt_only", ("canvas", "edit"), ("backbone",)),
    "sdedit": Method("baselines.sdedit", ("canvas", "edit", "baselines.sdedit"), ("backbone",)),
    "ip-adapter": Method(
        "baselines.ip_adapter", ("canvas", "edit", "adapter.site"), ("backbone", "ip_adapter", "image_encoder")
    ),
    "ledits": Method("baselines.ledits", ("canvas", "edit.steps", "baselines.ledits"), ("backbone",)),
}


def find_method(name: str) -> Method:
    """A method of the table, or `editor:NAME` for one of the pack's instruction editors."""
    if name.startswith(EDITOR_PREFIX):
        return Method("baselines.editor", roles=(name,), arguments=(name,))
    if name not in METHODS:
        raise Refused(f"{unknown('method', name, METHODS)} A pack's instruction editors are {EDITOR_PREFIX}NAME.")
    return METHODS[name]
