"""What the store holds for some pictures, what has failed, and the rows of `results` that follow from both."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from qlcore.errors import ItemError, Refused
from storage.schemas import ADAPTERS, EDITS, LAYOUTS, OUTCOMES, SCORES
from storage.store import Row, Store
from tasks.common.shard import Item, Picture


@dataclass(frozen=True)
class Failure:
    stage: str
    error: str


def explain(error: Exception) -> str:
    """Our own messages are whole sentences. Another's may be a bare key or number."""
    return str(error) if isinstance(error, ItemError | Refused) else f"{type(error).__name__}: {error}"


class ResultIndex:
    """Rows and failures go by content key. Failures are not stored under it, so the next run tries again."""

    def __init__(self, run_id: str, pack: str) -> None:
        self.run_id, self.pack = run_id, pack
        self.layouts: dict[str, Row] = {}
        self.adapters: dict[str, Row] = {}
        self.edits: dict[str, Row] = {}
        self.scores: dict[str, Row] = {}
        self.failures: dict[str, Failure] = {}

    def read(self, store: Store, pictures: Sequence[Picture], layout_columns: Sequence[str] | None = None) -> None:
        items = [item for picture in pictures for item in picture.items]
        self.layouts = store.lookup(LAYOUTS, {picture.layout_key for picture in pictures}, layout_columns)
        self.edits = store.lookup(EDITS, {item.edit_key for item in items})
        self.scores = store.lookup(SCORES, {item.score_key for item in items if item.edit_key in self.edits})
        wanted = {item.adapter_key for item in items if item.adapter_key and item.edit_key not in self.edits}
        self.adapters = store.lookup(ADAPTERS, wanted, ["path"])

    def fail(self, key: str, stage: str, error: Exception) -> None:
        self.failures[key] = Failure(stage, explain(error))

    def failure(self, picture: Picture, item: Item) -> Failure | None:
        """What stopped the item. A failed fine-tune does not stop an edit that is already there."""
        adapter_key = "" if item.edit_key in self.edits else item.adapter_key
        keys = (picture.layout_key, adapter_key, item.edit_key, item.score_key)
        return next((self.failures[key] for key in keys if key in self.failures), None)

    def open_items(self, pictures: Iterable[Picture]) -> list[tuple[Picture, Item]]:
        """One item for each edit that has neither its scores nor a failure."""
        return list(
            {
                item.edit_key: (picture, item)
                for picture in pictures
                for item in picture.items
                if item.score_key not in self.scores and not self.failure(picture, item)
            }.values()
        )

    def outcome(self, item: Item, picture: Picture | None, otherwise: Failure | None = None) -> Row:
        """The item's row of `results`. `otherwise` explains an item that has neither scores nor a failure."""
        edit, scores = self.edits.get(item.edit_key, {}), self.scores.get(item.score_key, {})
        layout = self.layouts.get(picture.layout_key, {}) if picture else {}
        failure = None if scores else (picture and self.failure(picture, item)) or otherwise
        assert scores or failure
        row = {
            **(picture.columns if picture else {}),
            **edit,
            **scores,
            **{name: getattr(item, name) for name in _ASKED},
            "run_id": self.run_id,
            "pack": self.pack,
            "caption": item.caption or layout.get("caption"),
            "kind": item.edit.kind,
            "edit_key": item.edit_key or None,
            "score_key": item.score_key or None,
            "reused": bool(edit) and edit["run_id"] != self.run_id,
            "status": "failed" if failure else "ok",
        }
        if failure:
            row |= {"failed_stage": failure.stage, "error": failure.error}
        return {name: value for name, value in row.items() if name in OUTCOMES.columns}


_ASKED = ("row_id", "image", "instruction", "method", "seed", "variant", "label", "adapter_key")
