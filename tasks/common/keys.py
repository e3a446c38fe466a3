"""Content keys. Each is a hash of just what its thing depends on, so that all else can change without redoing it."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from functools import cache, lru_cache
from typing import Any

from qlcore import metrics
from qlcore.edits import Edit
from qlcore.methods import Method, Needs
from qlcore.pack import Pack
from qlcore.picture_files import content_key
from qlcore.settings import Settings, resolve
from qlcore.settings.dotted import dotted
from qlcore.stages import Known
from tasks.common.shard import Setup

LAYOUT = Needs(1, ("detect",), ("detector",))
LABELLED_VERSION = 2
"""Of the layouts of labelled pictures alone."""
SCORE = Needs(metrics.VERSION, metrics.SETTINGS, metrics.ROLES)
MADE_ELSEWHERE = Needs(1, (), ())


def roles_of(pack: Pack, settings: Settings, methods: Iterable[Method | None]) -> set[str]:
    """The models that a run of these methods uses."""
    return {role for method in methods for needs in _all_needs(pack, settings, method) for role in needs.roles}


def settings_of(pack: Pack, settings: Settings, method: Method | None) -> dict[str, Any]:
    """The dotted settings that a method's scored results depend on, with their values."""
    names = [name for needs in _all_needs(pack, settings, method) for name in needs.settings]
    return _within(names, dict(dotted(settings.model_dump(mode="json"))))


class Keys:
    """The keys of one pack and one set of settings."""

    def __init__(self, setup: Setup) -> None:
        self._pack, self._settings, self._fingerprints = setup.pack, setup.settings, setup.fingerprints
        self._values = dict(dotted(setup.settings.model_dump(mode="json")))
        self._layout, self._score = self._digest(_layout_needs(setup.pack)), self._digest(SCORE)
        self._of_method = cache(self._method_digests)

    def variant(self, name: str, method: Method | None) -> dict[str, str]:
        """The `variant` and `label` that set a method's results apart in the leaderboard."""
        usual_settings = resolve(self._pack.settings)
        usual = dict(dotted(usual_settings.model_dump(mode="json")))
        # A setting counts as changed even if the change, such as no early stop, means that nothing depends on it.
        values = {name: self._values[name] for name in settings_of(self._pack, usual_settings, method)}
        values |= settings_of(self._pack, self._settings, method)
        changed = [f"{key}={str(value).lower()}" for key, value in sorted(values.items()) if value != usual[key]]
        variant = _key(name, [self._digest(needs) for needs in _all_needs(self._pack, self._settings, method)])
        return {"variant": variant, "label": ", ".join(changed) or "default"}

    def layout(self, image_key: str, known: Known) -> str:
        groups = known.caption and known.caption.groups
        labels = known.boxes and (LABELLED_VERSION, repr(known.boxes))
        return _key(self._layout, image_key, groups, known.caption_guessed, labels)

    def adapter(self, name: str, method: Method, layout_key: str) -> str:
        return _key(self._of_method(name, method)[0], layout_key)

    def request(
        self,
        name: str,
        method: Method | None,
        layout_key: str,
        edit: Edit,
        place: str | None,
        seed: int,
        maker: str | None,
        inputs: Mapping[str, Any],
    ) -> str:
        """What is asked of a method.

        `maker` is the adapter's key where one is used, or the content key of a picture made elsewhere. `inputs` are
        the others that only some edits have.
        """
        extra = [inputs] if inputs else []
        return _key(self._of_method(name, method)[1], layout_key, _edit_digest(edit), place, seed, maker, *extra)

    def score(self, edit_key: str) -> str:
        return _key(self._score, edit_key)

    def _method_digests(self, name: str, method: Method | None) -> tuple[str | None, str]:
        adapter = method and method.adapter_needs(self._pack, self._settings)
        edit = _key(name, self._digest(method.needs(self._pack) if method else MADE_ELSEWHERE))
        return self._digest(adapter) if adapter else None, edit

    def _digest(self, needs: Needs) -> str:
        models = {role: self._fingerprints.get(role) for role in needs.roles}
        # Without the unset ones, a later release can add a setting and keep every key.
        values = {name: value for name, value in _within(needs.settings, self._values).items() if value is not None}
        return _key(needs.version, values, models)


def input_key(image_key: str, known: Known) -> str:
    """Of all that the user says a picture is, whatever the models and settings."""
    caption = known.caption and (known.caption.groups, known.caption.place)
    return _key(image_key, caption, known.caption_guessed, repr(known.boxes))


def edit_key(request_key: str, donors: Sequence[str]) -> str:
    return _key(request_key, sorted(donors)) if donors else request_key


def after_rejection(request_key: str) -> tuple[str, int]:
    """The request key and the seed with which a rejected edit is made again."""
    key = _key(request_key, "rejected")
    return key, int(key[:8], 16)


def _within(sections: Iterable[str], values: Mapping[str, Any]) -> dict[str, Any]:
    prefixes = tuple(f"{name}." for name in sections)
    return {name: value for name, value in values.items() if f"{name}.".startswith(prefixes)}


def _layout_needs(pack: Pack) -> Needs:
    return Needs(LAYOUT.version, LAYOUT.settings, (*LAYOUT.roles, "segmenter")) if pack.segmenter else LAYOUT


def _all_needs(pack: Pack, settings: Settings, method: Method | None) -> list[Needs]:
    own = (method.adapter_needs(pack, settings), method.needs(pack)) if method else (MADE_ELSEWHERE,)
    return [_layout_needs(pack), *filter(None, own), SCORE]


@lru_cache(maxsize=1024)
def _edit_digest(edit: Edit) -> str:
    # Without the unset fields, a later release can add one and keep every key.
    return _key(asdict(edit, dict_factory=lambda pairs: {name: value for name, value in pairs if value is not None}))


def _key(*parts: Any) -> str:
    return content_key(json.dumps(parts, sort_keys=True).encode())
