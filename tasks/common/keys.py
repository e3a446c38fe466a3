"""Content keys. Each is a hash of just what its thing depends on, so that all else can change without redoing it."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Any

from qlcore import metrics
from qlcore.edits import Edit
from qlcore.methods import Method
from qlcore.settings import resolve
from tasks.common.shard import Known, Setup


@dataclass(frozen=True)
class Needs:
    """What a stage's results depend on, besides the stage before."""

    version: int
    """Raise this when the stage's code gives other results. Stored ones are then made again."""
    settings: tuple[str, ...]
    roles: tuple[str, ...]


LAYOUT = Needs(1, ("detect",), ("detector",))
ADAPTER = Needs(1, ("canvas", "adapter", "finetune"), ("backbone", "ip_adapter", "image_encoder"))
SCORE = Needs(metrics.VERSION, metrics.SETTINGS, metrics.ROLES)
EDIT_VERSION = 1


def content_key(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def roles_of(methods: Iterable[Method | None]) -> set[str]:
    """The models that a run of these methods uses."""
    return {role for method in methods for needs in _all_needs(method) for role in needs.roles}


def settings_of(method: Method | None, values: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the dotted settings that a method's scored results depend on."""
    return _within([name for needs in _all_needs(method) for name in needs.settings], values)


class Keys:
    """The keys of one pack and one set of settings."""

    def __init__(self, setup: Setup, methods: Mapping[str, Method | None]) -> None:
        self._fingerprints = setup.fingerprints
        self._values = dict(dotted(setup.settings.model_dump(mode="json")))
        self._layout, self._adapter, self._score = (self._digest(needs) for needs in (LAYOUT, ADAPTER, SCORE))
        self._edit = {name: _key(name, self._digest(_edit_needs(method))) for name, method in methods.items()}
        usual = dict(dotted(resolve(setup.pack.settings).model_dump(mode="json")))
        self.variants: dict[str, dict[str, str]] = {}
        """For each method, the `variant` and `label` that set its results apart in the leaderboard."""
        for name, method in methods.items():
            values = settings_of(method, self._values)
            changed = [f"{key}={str(value).lower()}" for key, value in sorted(values.items()) if value != usual[key]]
            variant = _key(name, [self._digest(needs) for needs in _all_needs(method)])
            self.variants[name] = {"variant": variant, "label": ", ".join(changed) or "default"}

    def layout(self, image_key: str, known: Known) -> str:
        groups = known.caption and known.caption.groups
        return _key(self._layout, image_key, groups, known.caption_guessed, known.boxes and asdict(known.boxes))

    def adapter(self, layout_key: str) -> str:
        return _key(self._adapter, layout_key)

    def edit(self, method: str, layout_key: str, edit: Edit, place: str | None, seed: int, maker: str | None) -> str:
        """`maker` is the adapter's key where one is used, or the content key of a picture made elsewhere."""
        return _key(self._edit[method], layout_key, _edit_digest(edit), place, seed, maker)

    def score(self, edit_key: str) -> str:
        return _key(self._score, edit_key)

    def _digest(self, needs: Needs) -> str:
        # A run whose methods use no adapter has not looked at the adapter's models.
        models = {role: self._fingerprints.get(role) for role in needs.roles}
        return _key(needs.version, _within(needs.settings, self._values), models)


def _within(sections: Iterable[str], values: Mapping[str, Any]) -> dict[str, Any]:
    prefixes = tuple(f"{name}." for name in sections)
    return {name: value for name, value in values.items() if f"{name}.".startswith(prefixes)}


def _edit_needs(method: Method | None) -> Needs:
    return Needs(EDIT_VERSION, method.settings, method.roles) if method else Needs(EDIT_VERSION, (), ())


def _all_needs(method: Method | None) -> list[Needs]:
    return [LAYOUT, *([ADAPTER] if method and method.adapter_for else []), _edit_needs(method), SCORE]


@lru_cache(maxsize=1024)
def _edit_digest(edit: Edit) -> str:
    # Without the unset fields, a later release can add one and keep every key.
    return _key({name: value for name, value in asdict(edit).items() if value is not None})


def _key(*parts: Any) -> str:
    return content_key(json.dumps(parts, sort_keys=True).encode())


def dotted(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        yield from dotted(value, f"{prefix}{name}.") if isinstance(value, Mapping) else [(f"{prefix}{name}", value)]
