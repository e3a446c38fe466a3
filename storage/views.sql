-- The views of a QL-Edit store, for any DuckDB client. From the store's folder:
--     duckdb -init views.sql
-- From anywhere else:
--     SET VARIABLE ql_store = '/path/to/store';
--     .read /path/to/store/views.sql
-- Each query sees what has been committed by then. Names that start with ql_ are helpers.

-- DuckDB opens a view's files to define it. Until the last line it is shown only the empty ones.
SET VARIABLE ql_commits = 'schema-*';

CREATE OR REPLACE MACRO ql_files(name) AS TABLE
FROM read_parquet(
    regexp_replace(coalesce(getvariable('ql_store'), '.'), '[\[*?]', '[\0]', 'g')
    || '/tables/' || name || '/' || getvariable('ql_commits') || '.parquet',
    union_by_name = true, hive_partitioning = false
);

$tables

CREATE OR REPLACE VIEW runs AS
WITH events AS (FROM ql_files('runs'))
SELECT run_id, starts.written_at AS started_at, ends.written_at AS ended_at,
    coalesce(ends.state, 'unfinished') AS state, ends.error,
    starts.* EXCLUDE (run_id, event, state, error, written_at)
FROM (SELECT DISTINCT ON (run_id) * FROM events WHERE event = 'start' ORDER BY written_at DESC) starts
LEFT JOIN (SELECT DISTINCT ON (run_id) * FROM events WHERE event = 'end' ORDER BY written_at DESC) ends USING (run_id)
ORDER BY started_at DESC;

CREATE OR REPLACE VIEW ql_outcomes AS
SELECT $outcome_columns
FROM ql_files('outcomes');

CREATE OR REPLACE VIEW results AS
FROM ql_outcomes
$one_outcome;

CREATE OR REPLACE VIEW latest AS
FROM ql_outcomes
WHERE run_id = (SELECT arg_max(run_id, started_at) FROM runs)
$one_outcome
ORDER BY row_id;

CREATE OR REPLACE VIEW failures AS
SELECT run_id, image, instruction, kind, method, seed, failed_stage, error, written_at
FROM results
WHERE status = 'failed'
ORDER BY written_at DESC, row_id;

-- Each edit once, however many runs asked for it: its newest good row, or else its newest failure.
-- A row with no edit_key (the picture could not be read) counts until the same request gets further.
CREATE OR REPLACE MACRO ql_distinct(source) AS TABLE
WITH keyless AS (
    SELECT DISTINCT ON (variant, method, image, instruction, seed) *
    FROM query_table(source) WHERE edit_key IS NULL ORDER BY written_at DESC
), keyed AS NOT MATERIALIZED (
    FROM query_table(source) WHERE edit_key IS NOT NULL
)
FROM keyed QUALIFY row_number() OVER (PARTITION BY variant, edit_key ORDER BY status DESC, written_at DESC) = 1
UNION ALL
FROM keyless ANTI JOIN keyed
    ON keyless.image = keyed.image AND keyless.instruction = keyed.instruction AND keyless.seed = keyed.seed
    AND keyless.method = keyed.method AND keyless.variant = keyed.variant AND keyless.written_at <= keyed.written_at;

CREATE OR REPLACE VIEW distinct_results AS FROM ql_distinct(ql_outcomes);

-- Sums for each picture, within each variant, method and slice. A failed edit is no success.
CREATE OR REPLACE MACRO ql_by_image(source, slicer) AS TABLE
SELECT pack, variant, method, slicer AS slice, coalesce(image_key, image) AS picture,
    arg_max(label, written_at) AS label, max(written_at) AS written_at,
    count(*) AS n, count(*) FILTER (status = 'failed') AS failed,
    $sums
FROM (SELECT * REPLACE (if(status = 'failed', 0, success) AS success) FROM ql_distinct(source))
GROUP BY ALL;

-- Edits of one picture rise and fall together, so the variance of a mean is taken between pictures.
CREATE OR REPLACE MACRO ql_moments(total, n) AS {
    'n': sum(n),
    'pictures': count(nullif(n, 0)),
    'mean': sum(total) / nullif(sum(n), 0),
    'variance': (
        sum(total * total) - 2 * sum(total) / sum(n) * sum(total * n) + pow(sum(total) / sum(n), 2) * sum(n * n)
    ) / pow(sum(n), 2) * count(nullif(n, 0)) / nullif(count(nullif(n, 0)) - 1, 0)
};

-- Student's t at 97.5%, as a series in 1 / df: within 3% from one degree of freedom, 0.3% from five.
CREATE OR REPLACE MACRO ql_t(df) AS 1.95996 + 2.3723 / df + 2.8225 / pow(df, 2) + 2.5558 / pow(df, 3) + 2.995 / pow(df, 4);

CREATE OR REPLACE MACRO ql_mean_bound(m, side) AS
m['mean'] + side * ql_t(m['pictures'] - 1) * sqrt(abs(m['variance']));

CREATE OR REPLACE MACRO ql_wilson(p, n, z) AS
(p + z * z / (2 * n) + z * sqrt(abs(p * (1 - p)) / n + z * z / (4 * n * n))) / (1 + z * z / n);

-- Wilson's interval at the effective sample size. Where pictures do not differ, as at 100%, each counts as one trial.
CREATE OR REPLACE MACRO ql_share_bound(m, side) AS
CASE
    WHEN m['mean'] = (1 + side) / 2 THEN 100 * m['mean']
    WHEN m['variance'] > 1e-12 THEN 100 * ql_wilson(
        m['mean'], least(m['n'], m['mean'] * (1 - m['mean']) / m['variance']), side * ql_t(m['pictures'] - 1)
    )
    ELSE 100 * ql_wilson(m['mean'], m['pictures'], side * 1.95996)
END;

CREATE OR REPLACE MACRO ql_summary(source, slicer) AS TABLE
SELECT method, slice, n, images, failed,
    $shares,
    $means,
    pack, label, variant
FROM (
    SELECT pack, variant, method, slice, arg_max(label, written_at) AS label,
    sum(n)::BIGINT AS n, count(*) AS images, sum(failed)::BIGINT AS failed,
    $moments
    FROM ql_by_image(source, slicer)
    GROUP BY pack, variant, method, slice
);

-- The leaderboard of any rows of `results`: WITH mine AS (FROM results WHERE ...) FROM leaderboard_of(mine)
CREATE OR REPLACE MACRO leaderboard_of(source) AS TABLE
SELECT * RENAME (slice AS kind) FROM ql_summary(source, kind)
ORDER BY pack, kind, success DESC, method, label, variant;

CREATE OR REPLACE VIEW leaderboard AS FROM leaderboard_of(ql_outcomes);

CREATE OR REPLACE VIEW by_count AS
SELECT method, slice['kind'] AS kind, slice['count'] AS source_count, * EXCLUDE (method, slice)
FROM ql_summary(ql_outcomes, {'kind': kind, 'count': source_count})
ORDER BY pack, method, label, variant, kind, source_count;

-- A run is compared with the last one before it that gave all its rows for the same manifest, pack and method.
CREATE OR REPLACE VIEW trend AS
WITH totals AS (
    SELECT run_id, method, count(*) AS n, count(*) FILTER (status = 'failed') AS failed,
        count(*) FILTER (reused) AS reused, 100 * avg(if(status = 'failed', 0, success)) AS success,
        100 * avg(oa) AS oa, 100 * avg(ap) AS ap, avg(image_reward) AS image_reward, avg(clip_score) AS clip_score,
        pack, label, variant
    FROM results GROUP BY ALL
), dated AS (
    SELECT totals.*, started_at, manifest, sum(n) OVER (PARTITION BY run_id) >= planned AS complete
    FROM totals JOIN runs USING (run_id)
)
SELECT run_id, started_at, method, n, failed, reused, success,
    success - last_value(if(complete, success, NULL) IGNORE NULLS) OVER earlier AS success_change,
    oa, oa - last_value(if(complete, oa, NULL) IGNORE NULLS) OVER earlier AS oa_change,
    ap, image_reward, clip_score, complete, manifest, pack, label, variant
FROM dated
WINDOW earlier AS (
    PARTITION BY manifest, pack, method ORDER BY started_at GROUPS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
)
ORDER BY started_at, method, variant;

SET VARIABLE ql_commits = '*';
