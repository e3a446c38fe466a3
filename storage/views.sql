-- The views of a QL-Edit store, for any DuckDB client. From the store's folder:
--     duckdb -init views.sql
-- From anywhere else:
--     SET VARIABLE ql_store = '/path/to/store';
--     .read /path/to/store/views.sql
-- Each query sees what has been committed by then. Names that start with ql_ are helpers.

-- DuckDB opens a view's files to define it. Until the last line it is shown only the empty ones.
SET VARIABLE ql_commits = '0-schema-*';

CREATE OR REPLACE MACRO ql_files(name) AS TABLE
FROM read_parquet(
    regexp_replace(coalesce(getvariable('ql_store'), '.'), '[\[*?]', '[\0]', 'g')
    || '/tables/' || name || '/' || getvariable('ql_commits') || '.parquet',
    union_by_name = true, hive_partitioning = false
);

-- As 0 and 1 these can be averaged, which booleans cannot, and they still serve in WHERE.
CREATE OR REPLACE MACRO ql_verdicts(name) AS TABLE
SELECT * REPLACE (edit_happened::INTEGER AS edit_happened, success::INTEGER AS success) FROM ql_files(name);

-- A row can be in several files: after overlapping runs, and during a compaction.
CREATE OR REPLACE VIEW layouts AS
SELECT DISTINCT ON (layout_key) * FROM ql_files('layouts') ORDER BY written_at DESC;

CREATE OR REPLACE VIEW adapters AS
SELECT DISTINCT ON (adapter_key) * FROM ql_files('adapters') ORDER BY written_at DESC;

CREATE OR REPLACE VIEW edits AS
SELECT DISTINCT ON (edit_key) * FROM ql_files('edits') ORDER BY written_at DESC;

CREATE OR REPLACE VIEW scores AS
SELECT DISTINCT ON (score_key) * FROM ql_verdicts('scores') ORDER BY written_at DESC;

CREATE OR REPLACE VIEW timings AS SELECT DISTINCT * FROM ql_files('timings');

CREATE OR REPLACE VIEW runs AS
WITH events AS (FROM ql_files('runs'))
SELECT run_id, starts.written_at AS started_at, ends.written_at AS ended_at,
    coalesce(ends.state, 'unfinished') AS state, ends.error,
    starts.* EXCLUDE (run_id, event, state, error, written_at)
FROM (SELECT DISTINCT ON (run_id) * FROM events WHERE event = 'start' ORDER BY written_at DESC) starts
LEFT JOIN (SELECT DISTINCT ON (run_id) * FROM events WHERE event = 'end' ORDER BY written_at DESC) ends USING (run_id)
ORDER BY started_at DESC;

CREATE OR REPLACE VIEW files AS
SELECT DISTINCT ON (path) * FROM ql_files('files') ORDER BY written_at DESC;

-- The newest review of each edit that has not been taken back.
CREATE OR REPLACE VIEW reviews AS
WITH decisions AS (FROM ql_files('reviews') QUALIFY NOT bool_or(undone) OVER (PARTITION BY review_id))
SELECT edit_key, review, reviewed_at, review_id FROM decisions
QUALIFY row_number() OVER (PARTITION BY edit_key ORDER BY reviewed_at DESC, review_id DESC) = 1 AND review IS NOT NULL;

CREATE OR REPLACE VIEW ql_outcomes AS
SELECT outcomes.*, review FROM ql_verdicts('outcomes') outcomes LEFT JOIN reviews USING (edit_key);

CREATE OR REPLACE VIEW results AS
FROM ql_outcomes
QUALIFY row_number() OVER (PARTITION BY run_id, row_id ORDER BY status DESC, written_at DESC) = 1;

CREATE OR REPLACE VIEW latest AS
FROM ql_outcomes
WHERE run_id = (SELECT arg_max(run_id, started_at) FROM runs WHERE planned IS NOT NULL)
QUALIFY row_number() OVER (PARTITION BY run_id, row_id ORDER BY status DESC, written_at DESC) = 1
ORDER BY row_id;

CREATE OR REPLACE VIEW failures AS
SELECT run_id, image, instruction, kind, method, seed, failed_stage, error, written_at
FROM results
WHERE status = 'failed'
ORDER BY written_at DESC, row_id;

-- Each edit once, however many runs asked for it: its newest good row, or else its newest failure.
-- A row with no edit_key (the picture could not be read) counts until the same request gets further.
CREATE OR REPLACE MACRO ql_rank(status, written_at) AS epoch_us(written_at) + if(status = 'ok', 1::BIGINT << 62, 0);

CREATE OR REPLACE MACRO ql_distinct(source) AS TABLE
-- The join only spares the window a year of reused rows. Its left side lists the files first, so the right side
-- has all of those rows even if a run commits in between.
SELECT candidates.* FROM (
    SELECT hash(variant, edit_key, max(ql_rank(status, written_at))) AS best
    FROM query_table(source) WHERE edit_key IS NOT NULL GROUP BY variant, edit_key
) JOIN query_table(source) candidates ON best = hash(variant, edit_key, ql_rank(status, written_at))
QUALIFY row_number() OVER (PARTITION BY variant, edit_key ORDER BY ql_rank(status, written_at) DESC) = 1
UNION ALL
FROM query_table(source)
WHERE coalesce(location, image) IN (SELECT coalesce(location, image) FROM query_table(source) WHERE edit_key IS NULL)
QUALIFY edit_key IS NULL AND row_number() OVER (
    PARTITION BY variant, method, coalesce(location, image), instruction, seed
    ORDER BY written_at DESC
) = 1;

-- Rows of release 0.1 have no location. Their image is relative to the manifest's folder.
CREATE OR REPLACE VIEW ql_located AS
SELECT outcomes.* REPLACE (
    coalesce(location, if(regexp_matches(image, '^/|://'), image, concat(folder, '/', image))) AS location
), coalesce(started_at, outcomes.written_at) AS started_at
FROM ql_outcomes outcomes LEFT JOIN (
    SELECT run_id, started_at, regexp_replace(manifest, '(?i)/[^/]*\.(csv|tsv|txt|jsonl?|parquet|ya?ml)(\?.*)?$', '') AS folder
    FROM runs
) USING (run_id);

CREATE OR REPLACE VIEW distinct_results AS FROM ql_distinct(ql_located);

CREATE OR REPLACE MACRO ql_history(source) AS TABLE
FROM query_table(source)
WINDOW request AS (PARTITION BY location, instruction, method, variant, seed)
QUALIFY (edit_key IS NOT NULL OR started_at = max(started_at) OVER request) AND row_number() OVER (
    PARTITION BY location, instruction, method, variant, edit_key, seed ORDER BY ql_rank(status, written_at) DESC
) = 1;

CREATE OR REPLACE MACRO ql_current(source) AS TABLE
FROM query_table(source)
QUALIFY max(started_at) OVER (PARTITION BY location, instruction, method, variant, seed)
        = max(started_at) OVER (PARTITION BY location, instruction, method, variant, seed, edit_key)
    AND row_number() OVER (
        PARTITION BY location, instruction, method, variant, seed, edit_key ORDER BY ql_rank(status, written_at) DESC
    ) = 1
    AND CASE WHEN image_key IS NULL THEN true
        WHEN input_key IS NOT NULL THEN max(started_at) OVER (PARTITION BY location, input_key)
            = max(if(image_key IS NULL, NULL, started_at)) OVER (PARTITION BY location)
        ELSE max(started_at) OVER (PARTITION BY location, image_key)
            = max(if(image_key IS NULL, NULL, started_at)) OVER (PARTITION BY location)
            AND max(started_at) OVER (PARTITION BY location, pack, layout_key)
            = max(if(image_key IS NULL, NULL, started_at)) OVER (PARTITION BY location, pack)
    END;

CREATE OR REPLACE VIEW current_results AS FROM ql_current(ql_located);

-- How people's reviews compare with the judge: WITH mine AS (FROM current_results WHERE ...) FROM agreement_of(mine)
CREATE OR REPLACE MACRO agreement_of(source) AS TABLE
SELECT pack, method, kind, count(*) AS reviewed,
    count(*) FILTER (review = 'approved' AND success = 1) AS approved_successes,
    count(*) FILTER (review = 'rejected' AND success = 1) AS rejected_successes,
    count(*) FILTER (review = 'approved' AND success = 0) AS approved_misses,
    count(*) FILTER (review = 'rejected' AND success = 0) AS rejected_misses,
    100 * avg(((review = 'approved') = (success = 1))::INTEGER) AS agreement
FROM (
    SELECT DISTINCT ON (edit_key) pack, method, kind, review, success FROM query_table(source)
    WHERE review IS NOT NULL AND status = 'ok' ORDER BY written_at DESC
) GROUP BY ALL ORDER BY ALL;

-- Over all of history, since a rejected edit stops being current when it is made again.
CREATE OR REPLACE VIEW review_agreement AS FROM agreement_of(ql_outcomes);

-- Counts and sums for each picture, within each variant, method and slice. A failed edit is no success.
CREATE OR REPLACE MACRO ql_by_image(source, slicer) AS TABLE
SELECT pack, variant, method, slicer AS slice, coalesce(image_key, location, image) AS picture,
    arg_max(label, written_at) AS label, max(written_at) AS written_at,
    count(*) AS n, count_if(status = 'failed')::BIGINT AS failed,
    count(*) FILTER (NOT judged) AS unjudged, bool_or(self_judged) AS self_judged,
    {{ count($name) AS $name_n, sum($name::DOUBLE) AS $name_sum }}
FROM (SELECT * REPLACE (if(status = 'failed', 0, success) AS success) FROM ql_distinct(source))
GROUP BY ALL;

CREATE OR REPLACE MACRO ql_moments(total, n) AS {
    'n': sum(n), 'pictures': count(total), 's': sum(total), 'ss': sum(total * total), 'sn': sum(total * n), 'nn': sum(n * n)
};

-- Means with 95% intervals. Edits of one picture rise and fall together, so the variance is taken between pictures.
-- A share gets Wilson's interval at the effective sample size; where pictures do not differ, as at 100%, each counts
-- as one trial. The other metrics get Student's interval.
CREATE OR REPLACE MACRO ql_summary(source, slicer) AS TABLE
WITH slices AS (
    SELECT pack, variant, method, slice, arg_max(label, written_at) AS label,
        sum(n)::BIGINT AS n, count(*) AS images, sum(failed)::BIGINT AS failed,
        sum(unjudged)::BIGINT AS unjudged, bool_or(self_judged) AS self_judged,
        unnest([{{ '$name' }}]) AS metric, unnest([{{ $scale }}]) AS scale,
        unnest([{{ ql_moments($name_sum, $name_n) }}]) AS m
    FROM ql_by_image(source, slicer)
    GROUP BY pack, variant, method, slice
), means AS (
    SELECT *, m['s'] / m['n'] AS p, nullif(m['pictures'] - 1, 0) AS df FROM slices
), spreads AS (
    SELECT *, abs(m['ss'] - 2 * p * m['sn'] + p * p * m['nn']) / pow(m['n'], 2) * (df + 1) / df AS variance,
        -- Student's t at 97.5%, as a series that is within 2% of it
        1.95996 + (2.3723 + (2.8225 + (2.5558 + 2.995 / df) / df) / df) / df AS t
    FROM means
), sizes AS (
    SELECT *, if(variance > 1e-12, t * t / least(m['n'], p * (1 - p) / variance), 3.84146 / m['pictures']) AS k
    FROM spreads
), wilson AS (
    SELECT *, (p + k / 2) / (1 + k) AS centre, sqrt(abs(k * p * (1 - p) + k * k / 4)) / (1 + k) AS reach FROM sizes
), estimates AS (
    SELECT pack, variant, method, slice, label, n, images, failed, unjudged, self_judged, map(list(metric), list(if(
        scale = 100,
        [100 * p, 100 * if(p = 0, 0, centre - reach), 100 * if(p = 1, 1, centre + reach)],
        [p, p - t * sqrt(variance), p + t * sqrt(variance)]
    ))) AS e
    FROM wilson GROUP BY ALL
)
SELECT method, slice, n, images, failed,
    {{ e['$name'][1] AS $name, e['$name'][2] AS $name_low, e['$name'][3] AS $name_high }},
    unjudged, self_judged, pack, label, variant
FROM estimates;

-- The leaderboard of any rows of `results`: WITH mine AS (FROM results WHERE ...) FROM leaderboard_of(mine)
CREATE OR REPLACE MACRO leaderboard_of(source) AS TABLE
SELECT * RENAME (slice AS kind) FROM ql_summary(source, kind)
ORDER BY pack, kind, success DESC, method, label, variant;

CREATE OR REPLACE VIEW leaderboard AS FROM leaderboard_of(current_results);

CREATE OR REPLACE VIEW by_count AS
SELECT method, slice['kind'] AS kind, slice['count'] AS source_count, * EXCLUDE (method, slice)
FROM ql_summary(current_results, {'kind': kind, 'count': source_count})
ORDER BY pack, method, label, variant, kind, source_count;

-- A run is compared with the last one before it that gave all its rows for the same manifest, pack and method.
CREATE OR REPLACE VIEW trend AS
WITH totals AS (
    SELECT run_id, method, count(*) AS n, count(*) FILTER (status = 'failed') AS failed,
        count(*) FILTER (reused) AS reused, {{ $scale * avg($name) AS $name }}, pack, label, variant
    FROM (SELECT * REPLACE (if(status = 'failed', 0, success) AS success) FROM results) GROUP BY ALL
), dated AS (
    SELECT totals.* EXCLUDE (pack, label, variant), sum(n) OVER (PARTITION BY run_id) >= planned AS complete,
        manifest, totals.pack, totals.label, variant, started_at
    FROM totals JOIN runs USING (run_id)
)
SELECT run_id, started_at, method, n, failed, reused, success,
    success - last_value(if(complete, success, NULL) IGNORE NULLS) OVER earlier AS success_change,
    oa, oa - last_value(if(complete, oa, NULL) IGNORE NULLS) OVER earlier AS oa_change,
    * EXCLUDE (run_id, started_at, method, n, failed, reused, success, oa)
FROM dated
WINDOW earlier AS (
    PARTITION BY manifest, pack, method ORDER BY started_at GROUPS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
)
ORDER BY started_at, method, variant;

SET VARIABLE ql_commits = '[!.]*';
