"""What a run came to, and whether that is good enough."""

from collections.abc import Sequence
from dataclasses import dataclass

from storage.metrics import RANKED
from storage.sql import query
from storage.store import Row, Store

COLUMNS = ("method", "kind", "n", "failed", *(metric.column for metric in RANKED))
"""Of the leaderboard, as a run shows it."""


@dataclass(frozen=True)
class Limits:
    """Past these a run counts as failed. All are in percent."""

    max_failed: float = 0
    min_success: float | None = None
    max_drop: float | None = None


@dataclass(frozen=True, kw_only=True)
class Summary:
    run_id: str
    rows: int
    reused: int
    failed: int
    table: list[Row]
    """The leaderboard of this run's rows."""
    causes: list[Row]
    """The commonest errors, each with its count and one of its pictures."""
    notes: list[str]
    """What has to be known to read the table rightly."""

    def __str__(self) -> str:
        new = self.rows - self.reused - self.failed
        return f"{self.rows:,} results: {new:,} new, {self.reused:,} reused, {self.failed:,} failed"


class RunFailed(Exception):
    """The run is over and its results are stored, but they fall short."""

    def __init__(self, summary: Summary, reasons: list[str]) -> None:
        super().__init__(" ".join(reasons))
        self.summary = summary


def summarise(store: Store, run_id: str, notes: Sequence[str] = ()) -> Summary:
    def ask(sql: str) -> list[Row]:
        return query(store, f"WITH run AS (FROM results WHERE run_id = $1) {sql}", [run_id]).to_pylist()

    [counts] = ask(
        "SELECT count(*) AS rows, count(*) FILTER (reused AND status = 'ok') AS reused,"
        " count(*) FILTER (status = 'failed') AS failed,"
        " count(DISTINCT location) FILTER (disagreement IS NOT NULL) AS disagreements,"
        " count(*) FILTER (NOT judged) AS unjudged, bool_or(self_judged AND status = 'ok') AS self_judged FROM run"
    )
    notes = list(notes)
    if counts.pop("self_judged"):
        notes.append("The pack's judge is also the detector that guided the edits, so these scores flatter them.")
    if unjudged := counts.pop("unjudged"):
        notes.append(
            f"Edits of objects that the judge does not know or never saw, checked by their pixels alone: {unjudged:,}."
        )
    if disagreements := counts.pop("disagreements"):
        notes.append(f"Pictures whose caption and layout differ: {disagreements:,}. See the `disagreement` column.")
    causes = (
        "SELECT count(*) AS n, min(image) AS image, count(DISTINCT location) AS images, error FROM run"
        " WHERE status = 'failed' GROUP BY error ORDER BY n DESC, image, error LIMIT 8"
    )
    table = ask("FROM leaderboard_of(run)")
    return Summary(run_id=run_id, table=table, causes=ask(causes) if counts["failed"] else [], notes=notes, **counts)


def shortfalls(store: Store, summary: Summary, limits: Limits) -> list[str]:
    """Why the run is to count as failed."""
    reasons, min_success, max_drop = [], limits.min_success, limits.max_drop
    if 100 * summary.failed > limits.max_failed * summary.rows:
        reasons.append(f"{summary.failed:,} of {summary.rows:,} edits failed; the `failures` view says why.")
    if min_success is None and max_drop is None:
        return reasons
    sql = "SELECT method, success, success_change FROM trend WHERE run_id = $1"
    for row in query(store, sql, [summary.run_id]).to_pylist():
        method, success, change = row.values()
        if min_success is not None and (success or 0) < min_success:
            reasons.append(f"{method} has {success or 0:.1f}% success, under the floor of {min_success:g}%.")
        if max_drop is not None and change is not None and -change > max_drop:
            reasons.append(
                f"{method} has lost {-change:.1f} points of success since the run before; {max_drop:g} are allowed."
            )
    return reasons
