"""The edits that open pages show, held in memory so that turning a page asks nothing of the store."""

import threading
from functools import cached_property

from ql_edit.report import summary
from ql_edit.report.edits import index, picture_paths, worst_first
from ql_edit.report.selection import Selection
from storage.schemas import OUTCOMES, REVIEWS
from storage.store import Row

KEPT = 2
"""A page knows its edits by their positions, so one that is left open during a run needs its own snapshot."""


class Snapshot:
    def __init__(self, selection: Selection, number: int) -> None:
        self.selection, self.number = selection, number
        self.edits = worst_first(selection)
        self.index = index(self.edits)
        self.paths = picture_paths(self.edits)

    @cached_property
    def scores(self) -> dict[str, list[Row]]:
        return summary.scores(self.selection)

    def output_of(self, edit_key: str) -> str | None:
        position = self.edits["edit_key"].index(edit_key).as_py()
        return self.edits["output"][position].as_py() if position >= 0 else None


class Snapshots:
    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        self._lock = threading.Lock()
        self._commits: list[dict[str, int]] = []
        self.held: list[Snapshot] = []
        """Newest first."""

    def newest(self) -> Snapshot:
        """It is made afresh if the store has other results than when the last was made."""
        # Reviews change which edits are shown only through a condition.
        tables = (OUTCOMES, REVIEWS) if self._selection.where else (OUTCOMES,)
        with self._lock:
            commits = [self._selection.store.commits(table) for table in tables]
            if commits != self._commits:
                snapshot = Snapshot(self._selection, self.held[0].number + 1 if self.held else 0)
                self.held, self._commits = [snapshot, *self.held][:KEPT], commits
            return self.held[0]
