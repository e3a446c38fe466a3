"""How far runs have got, and why their rows failed."""

from storage.files import Files
from storage.sql import Answer, stream

# With the ids as constants, DuckDB skips the rest of history.
_PROGRESS = """
WITH counts AS (
    SELECT run_id, count(*) AS done, count(*) FILTER (status = 'ok' AND NOT reused) AS new,
        count(*) FILTER (status = 'ok' AND reused) AS reused, count(*) FILTER (status = 'failed') AS failed,
        100 * avg(if(status = 'failed', 0, success)) AS success, max(written_at) AS last_row_at
    FROM results WHERE run_id IN $1 GROUP BY run_id
)
SELECT run_id, strftime(started_at, '%Y-%m-%d %H:%M') AS started, state, pack,
    if(planned IS NULL, 'not planned', concat(coalesce(done, 0), '/', planned)) AS rows,
    new, reused, failed, success AS "success %",
    date_trunc('second', coalesce(ended_at, now()) - started_at)::VARCHAR AS elapsed,
    CASE WHEN ended_at IS NULL
        THEN concat('no row for ', date_trunc('second', now() - coalesce(last_row_at, started_at)))
        ELSE error
    END AS note
FROM runs LEFT JOIN counts USING (run_id) WHERE run_id IN $1
ORDER BY started_at DESC
"""

# Messages name the item and its numbers. Without those, the rows that failed for one reason fall together.
_CAUSES = r"""
SELECT count(*) AS rows, count(DISTINCT coalesce(location, image)) AS images, failed_stage AS stage,
    arg_min(image, row_id) AS first_image, arg_min(error, row_id) AS first_error
FROM results WHERE run_id = $1 AND status = 'failed'
GROUP BY failed_stage, regexp_replace(replace(error, image, ''), '''[^'']*''|"[^"]*"|\S*[/\\]\S*|\d+', '', 'g')
ORDER BY rows DESC, first_error
"""


def run_ids(store: Files) -> list[str]:
    """Newest first."""
    return [run_id for (run_id,) in stream(store, "SELECT run_id FROM runs ORDER BY started_at DESC").rows]


def progress(store: Files, runs: list[str]) -> Answer:
    """A row for each run. `unfinished` is a run that is still going, or was killed."""
    return stream(store, _PROGRESS, [runs])


def failure_causes(store: Files, run_id: str) -> Answer:
    return stream(store, _CAUSES, [run_id])
