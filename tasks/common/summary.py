"""What a run came to, and whether that is good enough."""

from dataclasses import dataclass

from storage.sql import query
from storage.store import Row, Store


@dataclass(frozen=True, kw_only=True)
class Summary:
    run_id: str
    rows: int
    reused: int
    failed: int
    disagreements: int
    """Pictures on which the caption and the detector differ."""
    table: list[Row]
    """The leaderboard of this run's rows."""
    causes: list[Row]
    """The commonest errors, each with its count and one of its pictures."""

    def __str__(self) -> str:
        new = self.rows - self.reused - self.failed
        return f"{self.rows:,} results: {new:,} new, {self.reused:,} reused, {self.failed:,} failed"


class RunFailed(Exception):
    """The run is over and its results are stored, but they fall short."""

    def __init__(self, summary: Summary, reasons: list[str]) -> None:
        super().__init__(" ".join(reasons))
        self.summary = summary


def summarise(store: Store, run_id: str) -> Summary:
    def ask(sql: str) -> list[Row]:
        return query(store, f"WITH run AS (FROM results WHERE run_id = $1) {sql}", [run_id]).to_pylist()

    [counts] = ask(
        "SELECT count(*) AS rows, count(*) FILTER (reused AND status = 'ok') AS reused,"
        " count(*) FILTER (status = 'failed') AS failed,"
        " count(DISTINCT image) FILTER (disagreement IS NOT NULL) AS disagreements FROM run"
    )
    causes = (
        "SELECT count(*) AS n, min(image) AS image, count(DISTINCT image) AS images, error FROM run"
        " WHERE status = 'failed' GROUP BY error ORDER BY n DESC, image, error LIMIT 8"
    )
    table = ask("FROM leaderboard_of(run)")
    return Summary(run_id=run_id, table=table, causes=ask(causes) if counts["failed"] else [], **counts)


def shortfalls(
    store: Store, summary: Summary, max_failed: float, min_success: float | None, max_drop: float | None
) -> list[str]:
    """Why the run is to count as failed. All limits are in percent."""
    reasons = []
    if 100 * summary.failed > max_failed * summary.rows:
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
