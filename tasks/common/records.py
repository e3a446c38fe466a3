"""The record that travels through the stages, and the rows of `results` that follow from it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING

from qlcore.errors import explain
from storage.schemas import OUTCOMES
from storage.store import Row
from tasks.common.shard import Asked, Item, Picture, Setup

if TYPE_CHECKING:
    from PIL import Image

    from qlcore.adapter.baked import BakedAdapter
    from qlcore.edits import Target
    from qlcore.layout import Layout

_ASKED = [field.name for field in fields(Asked)]


@dataclass(frozen=True)
class Failure:
    """It is not stored under a content key, so the next run tries again."""

    stage: str
    error: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Record:
    """One edit and what is known of it so far. The store fills some fields, and each stage one of the rest."""

    picture: Picture
    item: Item
    source: Image.Image | None = None
    layout_row: Row | None = None
    layout: Layout | None = None
    target: Target | None = None
    adapter: BakedAdapter | None = None
    edit_row: Row | None = None
    score_row: Row | None = None
    failure: Failure | None = None

    @property
    def is_open(self) -> bool:
        return not (self.score_row or self.failure)

    def failed(self, stage: str, error: Exception) -> Record:
        return replace(self, failure=Failure(stage, explain(error)))


def outcomes(records: Iterable[Record], run_id: str, setup: Setup) -> list[Row]:
    """The rows of `results` for records that have their scores or a failure."""
    rows = []
    for record in records:
        assert not record.is_open
        edit, layout = record.edit_row or {}, record.layout_row or {}
        known = {
            **record.picture.columns,
            "edit_key": record.item.request_key,
            "adapter_key": record.item.adapter_key,
            "caption": layout.get("caption"),
            **edit,
            **(record.score_row or {}),
            "reused": bool(edit) and edit["run_id"] != run_id,
        }
        known = {name: value for name, value in known.items() if name in OUTCOMES.columns}
        rows += [outcome(asked, run_id, setup, record.failure, known) for asked in record.item.rows]
    return rows


def outcome(asked: Asked, run_id: str, setup: Setup, failure: Failure | None, known: Row | None = None) -> Row:
    known = known or {}
    row = {
        "reused": False,
        **known,
        **{name: getattr(asked, name) for name in _ASKED},
        "run_id": run_id,
        "pack": setup.pack.name,
        "self_judged": setup.self_judged,
        "caption": asked.caption or known.get("caption"),
        "status": "failed" if failure else "ok",
    }
    return row | {"failed_stage": failure.stage, "error": failure.error} if failure else row
