"""A model pack: a small YAML file that names every model and that set's default settings."""

import re
from pathlib import Path
from typing import Any, Literal, Self

import yaml
from pydantic import Field, field_validator, model_validator

from qlcore.detectors.kinds import KINDS
from qlcore.errors import Refused, unknown
from qlcore.settings import resolve
from qlcore.settings.section import Section, validated

BUILT_IN = Path(__file__).with_name("packs")
EDITOR_PREFIX = "editor:"
"""`editor:NAME` is both the method and the role of the pack's instruction editor NAME."""
LORA_SUFFIX = ":lora"
"""`ROLE:lora` is the role of the LoRA of an editor or of the inpainter."""
INPAINTER_KINDS = {"sdxl": "sdxl", "diffusers": "any_pipeline"}
"""Each kind's module in `qlcore.inpainters`."""

Options = dict[str, bool | int | float | str]


class ModelRef(Section):
    """A model in a hub repository or in a folder."""

    hub: str | None = Field(None, pattern=r"^\w+([.-]\w+)*/\w+([.-]\w+)*$")
    """Such as `facebook/detr-resnet-50`."""
    revision: str | None = None
    """The hub repository's commit. Without one, the files must be fetched before they can be fingerprinted."""
    folder: Path | None = None
    """Written relative to the pack's file. Once loaded it is absolute, or else relative to the built-in packs."""
    path: str = ""
    """The file or sub-folder within the repository or folder."""
    variant: Literal["fp16"] | None = None
    """Fetch only the weight files of this variant."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.hub is None) == (self.folder is None):
            raise ValueError("give either hub or folder")
        return self

    @property
    def pinned(self) -> bool:
        return bool(self.hub and re.fullmatch(r"[0-9a-f]{40}", self.revision or ""))

    def __str__(self) -> str:
        return f"{self.hub or BUILT_IN / str(self.folder)}/{self.path}".rstrip("/")


class DetectorRef(ModelRef):
    kind: str
    image_size: int = Field(640, ge=32, multiple_of=32)
    """Side of a YOLO model's input. The other kinds carry their own."""
    threshold: float = Field(0.5, gt=0, lt=1)
    """The model's own score at which a detection is to be believed. Scores are rescaled so that this reads 0.5."""

    @field_validator("kind")
    @classmethod
    def _known_kind(cls, kind: str) -> str:
        if kind not in KINDS:
            raise ValueError(unknown("kind of detector", kind, KINDS).rstrip("."))
        return kind


class PipelineRef(ModelRef):
    """A model in the folder layout of a diffusers pipeline."""

    lora: ModelRef | None = None
    scheduler: str | None = None
    """A diffusers class to use in place of the pipeline's own."""
    scheduler_options: Options = Field(default_factory=dict)
    """Changes to the scheduler's config, such as `timestep_spacing: trailing`."""
    arguments: Options = Field(default_factory=dict)
    """Passed to the pipeline's call."""


class EditorRef(PipelineRef):
    """A diffusers pipeline that edits a picture by an instruction."""

    size: int = Field(512, ge=64, le=2048, multiple_of=16)
    """Side of the square on which it works. Other shapes get about the same area."""
    prompt: str = Field("{instruction}", pattern=r"\{instruction\}")
    diptych: bool = False
    """It inpaints the right half of a canvas whose left half is the source."""


class InpainterRef(PipelineRef):
    """A model that draws into a mask."""

    kind: str = "sdxl"
    """`sdxl`: the folder's `unet`, run with the backbone's other parts. `diffusers`: the folder's whole pipeline."""
    pipeline: str | None = None
    """For the kind `diffusers`, the class to run. Unset: the inpainting class that diffusers picks for the folder."""

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if self.kind not in INPAINTER_KINDS:
            raise ValueError(unknown("kind of inpainter", self.kind, INPAINTER_KINDS).rstrip("."))
        if self.kind == "sdxl" and (self.pipeline or self.arguments):
            raise ValueError("pipeline and arguments need `kind: diffusers`")
        return self


class Pack(Section):
    """Each field that holds a model is a role."""

    name: str
    needs_gpu: bool = False
    """Without a usable GPU, refuse the run unless `runtime.device` is `cpu`."""
    backbone: ModelRef | None = None
    ip_adapter: ModelRef | None = None
    image_encoder: ModelRef | None = None
    segmenter: ModelRef | None = None
    """A SAM checkpoint, which makes a mask from a box. None: the detector's masks."""
    eraser: ModelRef | None = None
    """LaMa as an ONNX file, which fills a hole. None: PatchMatch, which needs no weights."""
    inpainter: InpainterRef | None = None
    """Draws into a mask. None: the backbone, if there is one."""
    detector: DetectorRef
    """Finds layouts and guides repair."""
    judge: DetectorRef
    """Scores results, and does nothing else."""
    open_detector: DetectorRef | None = None
    """Stands in for `detector` on classes that it does not know."""
    open_judge: DetectorRef | None = None
    """Stands in for `judge` on classes that it does not know."""
    reward: ModelRef | None = None
    """The ImageReward checkpoint."""
    reward_tokenizer: ModelRef | None = None
    editors: dict[str, EditorRef] = Field(default_factory=dict)
    settings: dict[str, Any] = Field(default_factory=dict)

    @property
    def draws(self) -> bool:
        return bool(self.inpainter or self.backbone)

    @property
    def self_judged(self) -> bool:
        """Whether a model that guides repair also judges, which flatters the scores."""
        guides = {str(ref) for ref in (self.detector, self.open_detector) if ref}
        return any(str(judge) in guides for judge in (self.judge, self.open_judge) if judge)

    def model(self, role: str) -> Any:
        """The entry for a role, or None where the pack has none."""
        if role.endswith(LORA_SUFFIX):
            owner = self.model(role.removesuffix(LORA_SUFFIX))
            return owner and owner.lora
        if not role.startswith(EDITOR_PREFIX):
            return getattr(self, role)
        name = role.removeprefix(EDITOR_PREFIX)
        if name not in self.editors:
            problem = unknown("editor", name, self.editors)
            raise Refused(f"{problem} The pack {self.name} needs an entry for it under `editors`.")
        return self.editors[name]

    def roles(self) -> list[str]:
        """The roles that it fills, without the editors."""
        return [role for role, entry in self if isinstance(entry, ModelRef)]


def load_pack(name: str) -> Pack:
    """A built-in pack by name, or a pack file by path."""
    pack = validated(Pack, _entries(name), "pack entry")
    if (pack.reward is None) != (pack.reward_tokenizer is None):
        raise Refused(f"The pack {name} needs both reward and reward_tokenizer, or neither.")
    if pack.inpainter and pack.inpainter.kind == "sdxl" and not pack.backbone:
        raise Refused(
            f"The inpainter of the pack {name} takes its text encoders and VAE from a backbone, and there is none. "
            "Add one, or give the inpainter `kind: diffusers`."
        )
    if pack.eraser and not pack.eraser.path.endswith(".onnx"):
        raise Refused(f"The eraser of the pack {name} must be an ONNX file, named as in `path: lama_fp32.onnx`.")
    return pack


def _entries(name: str) -> dict[str, Any]:
    built_in = {path.stem: path for path in BUILT_IN.glob("*.yaml")}
    path = built_in.get(name, Path(name))
    if not path.is_file():
        is_path = path.suffix or len(path.parts) > 1
        raise Refused(f"The pack file {name} does not exist." if is_path else unknown("pack", name, built_in))
    try:
        entries = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise Refused(f"The pack file {name} is not valid YAML: {error}") from None
    if not isinstance(entries, dict):
        raise Refused(f"The pack file {name} must map roles to models, as in `backbone: {{folder: sdxl}}`.")
    # Built-in folders stay relative, because a worker may have the package installed elsewhere.
    if name not in built_in:
        _make_folders_absolute(entries, path.parent)
    entries.setdefault("name", path.stem)
    if "base" not in entries:
        return entries
    base = str(entries.pop("base"))
    if base not in built_in:
        raise Refused(unknown("base pack", base, built_in))
    inherited = _entries(base)
    if "backbone" in entries and _stands_in_for_backbone(inherited.get("inpainter")):
        del inherited["inpainter"]
    settings = resolve(inherited.get("settings", {}), _mapping(entries, "settings")).model_dump(
        mode="json", exclude_unset=True
    )
    editors = inherited.get("editors", {}) | _mapping(entries, "editors")
    return inherited | entries | {"settings": settings, "editors": editors}


def _stands_in_for_backbone(inpainter: dict[str, Any] | None) -> bool:
    """Whether it is just the inpainting twin of the base's backbone. Inherited, it would hide a pack's own backbone."""
    return inpainter is not None and inpainter.get("kind", "sdxl") == "sdxl" and "lora" not in inpainter


def _mapping(entries: dict[str, Any], key: str) -> dict[str, Any]:
    if not isinstance(value := entries.get(key) or {}, dict):
        raise Refused(f"Bad pack entry {key}={value!r}: it must map names to values.")
    return value


def _make_folders_absolute(entries: dict[str, Any], origin: Path) -> None:
    for key, value in entries.items():
        if key == "folder" and value is not None:
            entries[key] = (origin / Path(str(value)).expanduser()).resolve()
        elif isinstance(value, dict):
            _make_folders_absolute(value, origin)
