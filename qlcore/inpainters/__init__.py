"""Drawing into a mask, behind one interface for every kind of inpainter. Importing this package loads no torch.

A kind is a module with `inpaint(models, settings, requests)` and `loaders(pack)`, named in `pack.INPAINTER_KINDS`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

from PIL import Image

from qlcore.canvas import Size, canvas_size
from qlcore.errors import ItemError
from qlcore.layout import Mask
from qlcore.pack import INPAINTER_KINDS, Pack
from qlcore.settings import Settings

if TYPE_CHECKING:
    from qlcore.adapter.baked import BakedAdapter
    from qlcore.models import Models

INPAINT_SETTINGS = (
    "canvas",
    "inpaint",
    "edit.guidance",
    "edit.adapter_scale",
    "anchored.steps",
    "anchored.guided_share",
    "anchored.adapter_share",
)
"""The settings that an inpainter's pictures depend on."""
AS_DIFFUSERS = {
    "anchored.guided_share": 1,
    "anchored.adapter_share": 1,
    "inpaint.hold": False,
    "inpaint.deep_interval": 1,
}
"""With these, an inpainter of the kind `sdxl` gives the pictures of diffusers' pipeline."""


@dataclass(frozen=True, eq=False)
class InpaintRequest:
    picture: Image.Image
    """RGB, at a size that `inpaint_canvas` gives."""
    mask: Mask
    """Where to draw, at the picture's size."""
    prompt: str
    """What belongs in the mask. Empty: more of what is around it, drawn without guidance."""
    strength: float
    """Share of the denoising steps that are run. At 1, what the picture shows in the mask has no effect."""
    seed: int
    adapter: BakedAdapter | None = None
    verbatim: bool = False
    """Leave out `inpaint.prompt` and `inpaint.negative_prompt`, which would fight a style."""


class Inpainted(NamedTuple):
    picture: Image.Image
    """The model's whole answer, which differs from the request outside the mask too."""
    passes: int
    """Single-row passes of the denoising network."""


def inpaint(models: Models, settings: Settings, requests: Sequence[InpaintRequest]) -> list[Inpainted | ItemError]:
    """An answer for each request, in order. Requests that can share a batch do."""
    return _module(models.pack).inpaint(models, settings, requests)


def inpaint_canvas(pack: Pack, settings: Settings, size: Size) -> Size:
    """The size at which to draw on a picture of `size`. Its shape is only the nearest: crop or pad to it."""
    return canvas_size(size, settings.canvas)


def loaders(pack: Pack) -> tuple[Callable[[Models], Any], ...]:
    """The loaders that `inpaint` may use, for `Models.keep_only`."""
    return _module(pack).loaders(pack) if pack.draws else ()


def takes_adapter(pack: Pack) -> bool:
    return _kind(pack) == "sdxl" and None not in (pack.backbone, pack.ip_adapter, pack.image_encoder)


def inpaint_roles(pack: Pack) -> tuple[str, ...]:
    """The pack's models that an inpainter's pictures depend on."""
    roles = ("backbone", "inpainter") if _kind(pack) == "sdxl" else ("inpainter",)
    return tuple(role for role in roles if pack.model(role))


def _kind(pack: Pack) -> str:
    return pack.inpainter.kind if pack.inpainter else "sdxl"


def _module(pack: Pack) -> ModuleType:
    return import_module(f"{__name__}.{INPAINTER_KINDS[_kind(pack)]}")
