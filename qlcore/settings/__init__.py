"""Every setting, layered: the defaults, then the pack's, a config file's, and `--set`."""

from collections.abc import Iterable, Mapping
from typing import Any

from qlcore.errors import Refused
from qlcore.settings.anchored import AnchoredSettings
from qlcore.settings.baselines import BaselineSettings
from qlcore.settings.detection import DetectSettings, ScoreSettings
from qlcore.settings.editing import CanvasSettings, EditSettings, InpaintSettings
from qlcore.settings.runtime import RuntimeSettings
from qlcore.settings.section import Section, validated
from qlcore.settings.training import AdapterSettings, EarlyStopSettings, FinetuneSettings


class Settings(Section):
    canvas: CanvasSettings = CanvasSettings()
    detect: DetectSettings = DetectSettings()
    adapter: AdapterSettings = AdapterSettings()
    finetune: FinetuneSettings = FinetuneSettings()
    early_stop: EarlyStopSettings = EarlyStopSettings()
    edit: EditSettings = EditSettings()
    inpaint: InpaintSettings = InpaintSettings()
    anchored: AnchoredSettings = AnchoredSettings()
    baselines: BaselineSettings = BaselineSettings()
    score: ScoreSettings = ScoreSettings()
    runtime: RuntimeSettings = RuntimeSettings()


def resolve(*layers: Mapping[str, Any]) -> Settings:
    """Settings from nested or dotted mappings, of which later ones win."""
    merged: dict[str, Any] = {}
    for layer in layers:
        _merge(merged, layer)
    return validated(Settings, merged, "setting")


def parse_assignments(assignments: Iterable[str]) -> dict[str, str | None]:
    """`finetune.steps=300` and the like as a layer. Values stay text until their setting gives them a type."""
    layer: dict[str, str | None] = {}
    for assignment in assignments:
        name, equals, value = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise Refused(f"Cannot read the setting {assignment!r}. Write it as in finetune.steps=300.")
        layer[name] = None if value in ("", "null") else value
    return layer


def _merge(into: dict[str, Any], layer: Mapping[str, Any]) -> None:
    for dotted, value in layer.items():
        name, _, rest = str(dotted).partition(".")
        if rest or isinstance(value, Mapping):
            if not isinstance(into.get(name), dict):
                into[name] = {}
            _merge(into[name], {rest: value} if rest else value)
        else:
            into[name] = value
