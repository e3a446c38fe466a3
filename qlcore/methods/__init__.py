"""The editing methods. Planning reads this table without importing any of them.

A method is a module with `edit(models, settings, requests) -> Iterator[tuple[int, Edited | ItemError]]`, which yields
each request's index once, in any order, as its batch finishes.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, get_args

from qlcore import inpainters
from qlcore.adapter import adapter_needs
from qlcore.adapter.site import check_site
from qlcore.diffusion.support import UNetRole, check_supported
from qlcore.edits import Edit, Kind
from qlcore.errors import ItemError, Refused, unknown
from qlcore.isolation import isolated
from qlcore.methods.request import Edited, EditRequest
from qlcore.pack import BUILT_IN, EDITOR_PREFIX, Pack, load_pack
from qlcore.settings import Settings

if TYPE_CHECKING:
    from qlcore.adapter.finetune import Trained, TrainingSample
    from qlcore.models import Models

DEFAULT_METHOD = "anchored"
ADAPTER_ROLES = ("backbone", "ip_adapter", "image_encoder")
ADAPTER_VERSION = 1


@dataclass(frozen=True)
class Needs:
    """What a stage's results depend on, besides the stage before."""

    version: int
    """Raise this when the stage's code gives other results. Stored ones are then made again."""
    settings: tuple[str, ...]
    """Dotted settings, or whole sections."""
    roles: tuple[str, ...]


@dataclass(frozen=True)
class Method:
    module: str
    settings: tuple[str, ...] = ()
    """The dotted settings, or whole sections, that its pictures depend on."""
    roles: tuple[str, ...] = ()
    """The pack's models that it cannot do without."""
    adapter_for: tuple[Kind, ...] = ()
    """The kinds of edit for which it needs the picture's fine-tuned adapter."""
    unet: UNetRole | None = None
    """The UNet that it runs through our own sampler, and for which its adapter is trained."""
    version: int = 1
    """Raise this when the module gives other pictures. Only this method's stored edits are then made again."""
    arguments: tuple[str, ...] = ()
    """Passed on to a module that serves several methods."""

    def needs(self, pack: Pack) -> Needs:
        drawing = inpainters.inpaint_roles(pack) if self.unet == "inpainter" else ()
        return Needs(self.version, self.settings, (*self.roles, *drawing))

    def adapter_needs(self, pack: Pack, settings: Settings) -> Needs | None:
        """None where it never trains an adapter with this pack."""
        if not (self.unet and self._trains(pack)):
            return None
        return Needs(ADAPTER_VERSION, *adapter_needs(pack, settings, self.unet))

    def uses_adapter(self, pack: Pack, edit: Edit) -> bool:
        return any(step.kind in self.adapter_for for step in edit.steps)

    def _trains(self, pack: Pack) -> bool:
        return bool(self.adapter_for)

    def uses_bank(self, pack: Pack, *, supplied: bool) -> bool:
        """Whether it copies labelled objects. `supplied`: the user has named a data set for that."""
        return False

    def lacks(self, pack: Pack, edit: Edit) -> ItemError | None:
        """Why the pack cannot make this edit with this method."""
        roles = (*self.roles, *(ADAPTER_ROLES if self.uses_adapter(pack, edit) else ()))
        if self.unet == "inpainter" and not pack.draws:
            return lacking(pack, "inpainter", "This method")
        missing = next((role for role in roles if not pack.model(role)), None)
        return lacking(pack, missing, "This method") if missing else None

    def check(self, pack: Pack, settings: Settings) -> None:
        """Refuse models that it would run wrongly. It reads their configs, which fetches those of the hub."""
        if not self.unet or not pack.backbone:
            return
        if (self._trains(pack) or "ip_adapter" in self.roles) and all(map(pack.model, ADAPTER_ROLES)):
            check_site(pack, settings, self.unet)
        else:
            check_supported(pack, self.unet)

    def train(
        self,
        models: Models,
        settings: Settings,
        samples: Sequence[TrainingSample],
        on_checkpoint: Callable[[int, bytes], None] | None = None,
        on_steps: Callable[[int], None] | None = None,
        fatal: tuple[type[Exception], ...] = (),
    ) -> Iterator[tuple[int, Trained | ItemError]]:
        """Each sample's index and its adapter for this method. Errors are treated as by `edit`."""
        from qlcore.adapter.finetune import finetune

        unet = self.unet or "backbone"

        def work(indices: list[int]) -> Iterator[tuple[int, Trained | ItemError]]:
            saved = on_checkpoint and (lambda position, data: on_checkpoint(indices[position], data))
            return finetune(models, settings, [samples[index] for index in indices], saved, on_steps, unet)

        return isolated(work, range(len(samples)), fatal)

    def edit(
        self,
        models: Models,
        settings: Settings,
        requests: Sequence[EditRequest],
        fatal: tuple[type[Exception], ...] = (),
    ) -> Iterator[tuple[int, Edited | ItemError]]:
        """An error in one edit fails that edit alone, unless it is `fatal`, or Refused for a model that won't load."""

        def work(batch: list[EditRequest]) -> Iterator[tuple[int, Edited | ItemError]]:
            return import_module(f"{__name__}.{self.module}").edit(models, settings, batch, *self.arguments)

        return isolated(work, requests, fatal)


class _Anchored(Method):
    """It works with whichever of the segmenter, the eraser and the inpainter the pack has."""

    def needs(self, pack: Pack) -> Needs:
        own = super().needs(pack)
        settings = own.settings + (inpainters.INPAINT_SETTINGS if pack.draws else ())
        return Needs(own.version, settings, (*own.roles, *filter(pack.model, ("segmenter", "eraser"))))

    def uses_adapter(self, pack: Pack, edit: Edit) -> bool:
        return self._trains(pack) and any(step.kind in self.adapter_for and not step.background for step in edit.steps)

    def _trains(self, pack: Pack) -> bool:
        return inpainters.takes_adapter(pack)

    def uses_bank(self, pack: Pack, *, supplied: bool) -> bool:
        return supplied or not pack.draws

    def lacks(self, pack: Pack, edit: Edit) -> ItemError | None:
        drawn = [step.kind for step in edit.steps if step.kind in ("scene", "style") and not step.background]
        return lacking(pack, "inpainter", f"A new {drawn[0]}") if drawn and not pack.draws else None


METHODS = {
    "anchored": _Anchored(
        "anchored",
        ("anchored", "detect.confidence"),
        ("detector",),
        ("class", "scene", "style"),
        unet="inpainter",
        version=2,
    ),
    "paper": Method("paper", ("canvas", "edit"), ("backbone",), get_args(Kind), unet="backbone"),
    "copy": Method("baselines.copy"),
    "prompt-only": Method("baselines.prompt_only", ("canvas", "edit"), ("backbone",), unet="backbone"),
    "sdedit": Method("baselines.sdedit", ("canvas", "edit", "baselines.sdedit"), ("backbone",), unet="backbone"),
    "ip-adapter": Method("baselines.ip_adapter", ("canvas", "edit", "adapter.site"), ADAPTER_ROLES, unet="backbone"),
    "inpaint": Method(
        "baselines.inpaint",
        (
            *("canvas", "edit.steps", "edit.guidance", "inpaint.prompt", "inpaint.negative_prompt"),
            *("anchored.class_strength", "anchored.style_strength"),
        ),
        unet="inpainter",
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


def lacking(pack: Pack, role: str, what: str) -> ItemError:
    return ItemError(
        f"{what} needs a model for the role `{role}`, and the pack {pack.name} has none. "
        f"Use a pack that has one, as in --models {_pack_with(role)}."
    )


@cache
def _pack_with(role: str) -> str:
    # The mini pack knows only sprites, and a pack's presets have longer names than it has.
    names = sorted((path.stem for path in BUILT_IN.glob("*.yaml") if path.stem != "mini"), key=len)
    return next((name for name in names if load_pack(name).model(role)), "PACK.yaml")
