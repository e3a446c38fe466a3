"""How far runs have got, and why their rows failed."""

import pyarrow as pa

from storage.sql import query
from storage.store import Store

_RECENT = "FROM runs WHERE run_id = coalesce($2, run_id) ORDER BY started_at DESC LIMIT $1"

_PROGRESS = f"""
WITH recent AS ({_RECENT}), counts AS (
    SELECT run_id, count(*) AS done, count(*) FILTER (status = 'ok' AND NOT reused) AS new,
        count(*) FILTER (status = 'ok' AND reused) AS reused, count(*) FILTER (status = 'failed') AS failed,
        100 * avg(if(status = 'failed', 0, success)) AS success, max(written_at) AS last_row_at
    FROM results WHERE list_contains($3, run_id) GROUP BY run_id
)
SELECT run_id, strftime(started_at, '%Y-%m-%d %H:%M') AS started, state, pack,
    concat(coalesce(done, 0), '/', planned) AS rows, new, reused, failed, success AS "success %",
    date_trunc('second', coalesce(ended_at, now()) - started_at)::VARCHAR AS elapsed,
    CASE WHEN ended_at IS NULL
        THEN concat('no row for ', date_trunc('second', now() - coalesce(last_row_at, started_at)))
        ELSE error
    END AS note
FROM recent LEFT JOIN counts USING (run_id)
ORDER BY started_at DESC
"""

# Messages name the item and its numbers. Without those, the rows that failed for one reason fall together.
_CAUSES = r"""
SELECT count(*) AS rows, count(DISTINCT image) AS images, failed_stage AS stage,
    arg_min(image, row_id) AS first_image, arg_min(error, row_id) AS first_error
FROM results WHERE run_id = $1 AND status = 'failed'
GROUP BY failed_stage, regexp_replace(replace(error, image, ''), '''[^'']*''|"[^"]*"|\S*[/\\]\S*|\d+', '', 'g')
ORDER BY rows DESC, first_error
"""


def progress(store: Store, last: int, run_id: str | None = None) -> pa.Table:
    """The newest runs, or one of them. `unfinished` is a run that is still going, or was killed."""
    # With the ids as constants, DuckDB skips the rest of history.
    ids = query(store, f"SELECT run_id {_RECENT}", [last, run_id])["run_id"].to_pylist()
    return query(store, _PROGRESS, [last, run_id, ids])


def failure_causes(store: Store, run_id: str) -> pa.Table:
    return query(store, _CAUSES, [run_id])
