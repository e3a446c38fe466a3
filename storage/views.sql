-- The views of a QL-Edit store, for any DuckDB client. From the store's folder:
--     duckdb -init views.sql
-- From anywhere else:
--     SET VARIABLE ql_store = '/path/to/store';
--     .read /path/to/store/views.sql
-- Each query sees what has been committed by then. Names that start with ql_ are helpers.
-- Unlike `ql sql`, such a client checks no checksums.

-- DuckDB opens a view's files to define it. Until the last line it is shown only the empty ones.
SET VARIABLE ql_commits = '0-schema-*';

CREATE OR REPLACE MACRO ql_stored(name) AS TABLE
SELECT *, hash(filename, file_row_number) AS ql_row, file_index AS ql_file FROM read_parquet(
    regexp_replace(coalesce(getvariable('ql_store'), '.'), '[\[*?]', '[\0]', 'g')
    || '/tables/' || name || '/' || getvariable('ql_commits') || '.parquet',
    union_by_name = true, hive_partitioning = false
);

CREATE OR REPLACE MACRO ql_files(name) AS TABLE SELECT * EXCLUDE (ql_row, ql_file) FROM ql_stored(name);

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

CREATE OR REPLACE MACRO ql_reviewed(source) AS TABLE
SELECT given.*, review FROM query_table(source) given LEFT JOIN reviews USING (edit_key);

CREATE OR REPLACE VIEW ql_outcomes AS WITH ql_rows AS (FROM ql_verdicts('outcomes')) FROM ql_reviewed(ql_rows);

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

-- Rows of release 0.1 have no location. Their image is relative to the manifest's folder.
CREATE OR REPLACE VIEW ql_located AS
SELECT outcomes.* REPLACE (
    edit_happened::INTEGER AS edit_happened, success::INTEGER AS success,
    coalesce(location, if(regexp_matches(image, '^/|://'), image, concat(folder, '/', image))) AS location
), coalesce(started_at, outcomes.written_at) AS started_at
FROM ql_stored('outcomes') outcomes LEFT JOIN (
    SELECT run_id, max(written_at) AS started_at,
        regexp_replace(any_value(manifest), '(?i)/[^/]*\.(csv|tsv|txt|jsonl?|parquet|ya?ml)(\?.*)?$', '') AS folder
    FROM ql_files('runs') WHERE event = 'start' GROUP BY run_id
) USING (run_id);

-- Rows are matched by 64-bit hashes, as grouping a million by their text takes seconds. `asked_at` orders the runs.
CREATE OR REPLACE MACRO ql_keyed(source, asked_at) AS TABLE
SELECT *, asked_at AS ql_asked_at,
    hash(coalesce(location, image)) AS ql_place,
    hash(ql_place, instruction, method, variant, seed) AS ql_request,
    -- Rows of a picture that could not be read have no keys.
    if(edit_key IS NULL, ql_request, hash(variant, edit_key)) AS ql_edit,
    if(image_key IS NULL, NULL, hash(image_key)) AS ql_image,
    if(input_key IS NULL, NULL, hash(input_key)) AS ql_input,
    hash(layout_key) AS ql_layout, hash(pack) AS ql_pack,
    -- The best row of an edit is its newest good one, or else its newest failure.
    epoch_us(written_at) + if(status = 'ok', 1::BIGINT << 62, 0) AS ql_rank
FROM query_table(source);

-- The answers that no longer count. With `only_current`, those whose request a later run has answered otherwise, and
-- those in whose picture's place it has found other pixels, labels or caption. Without, only failures to read a picture.
CREATE OR REPLACE MACRO ql_outdated(keyed, only_current) AS TABLE
WITH ql_revisited AS (
    SELECT ql_place FROM query_table(keyed) GROUP BY ALL HAVING min(ql_asked_at) < max(ql_asked_at)
), ql_answers AS (
    SELECT ql_place, ql_request, ql_edit, ql_image, ql_input, ql_layout, ql_pack,
        hash(ql_place, ql_image, ql_input, ql_layout, ql_pack) AS version, max(ql_asked_at) AS asked_at
    FROM query_table(keyed) SEMI JOIN ql_revisited USING (ql_place) GROUP BY ALL
), ql_withdrawn AS (
    SELECT version, true AS withdrawn FROM (
        SELECT version, ql_place, ql_image, ql_input, ql_layout, ql_pack, max(asked_at) AS read_at
        FROM ql_answers WHERE ql_image IS NOT NULL GROUP BY ALL
    )
    QUALIFY if(
        ql_input IS NOT NULL,
        max(read_at) OVER (PARTITION BY ql_place, ql_input) < max(read_at) OVER (PARTITION BY ql_place),
        -- Release 0.1 wrote no input_key. Its layout_key says as much, but only within one pack.
        max(read_at) OVER (PARTITION BY ql_place, ql_image) < max(read_at) OVER (PARTITION BY ql_place)
        OR max(read_at) OVER (PARTITION BY ql_place, ql_layout) < max(read_at) OVER (PARTITION BY ql_place, ql_pack)
    )
)
SELECT ql_request, ql_edit FROM (
    SELECT ql_request, ql_edit, max(asked_at) AS asked_at, count(withdrawn) = count(*) AS withdrawn
    FROM ql_answers LEFT JOIN ql_withdrawn USING (version) GROUP BY ALL
)
QUALIFY (only_current OR ql_edit = ql_request)
    AND (withdrawn OR asked_at < max(asked_at) OVER (PARTITION BY ql_request));

-- The best row for each `identity`, of those rows of ql_located that count. Only the keys are held in memory, and the
-- rows are read again. Of a row's copies that in the newest file is taken, which a compaction under way will keep.
CREATE OR REPLACE MACRO ql_best(source, only_current, identity) AS TABLE
WITH ql_keys AS MATERIALIZED (FROM ql_keyed(source, started_at)), ql_gone AS (FROM ql_outdated(ql_keys, only_current))
SELECT * EXCLUDE (ql_row, ql_file) FROM query_table(source) SEMI JOIN (
    SELECT arg_max(ql_row, (ql_rank::HUGEINT << 32) + ql_file) AS ql_row
    FROM ql_keys ANTI JOIN ql_gone USING (ql_request, ql_edit) GROUP BY identity
) USING (ql_row);

-- What each picture, instruction, method, variant and seed has come to.
CREATE OR REPLACE MACRO ql_current(source) AS TABLE FROM ql_best(source, true, hash(ql_request, ql_edit));

CREATE OR REPLACE VIEW current_results AS WITH ql_rows AS (FROM ql_current(ql_located)) FROM ql_reviewed(ql_rows);

-- All that they have ever come to.
CREATE OR REPLACE MACRO ql_history(source) AS TABLE FROM ql_best(source, false, hash(ql_request, ql_edit));

-- Each edit once, however many runs and pictures asked for it.
CREATE OR REPLACE VIEW distinct_results AS
WITH ql_rows AS (FROM ql_best(ql_located, false, ql_edit)) FROM ql_reviewed(ql_rows);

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

CREATE OR REPLACE MACRO ql_slices(source, slicer) AS TABLE
SELECT hash(pack, variant, method, slicer) AS ql_slice, first(pack) AS pack, first(variant) AS variant,
    first(method) AS method, first(slicer) AS slice, arg_max(label, written_at) AS label,
    bool_or(self_judged) AS self_judged
FROM query_table(source) GROUP BY ALL;

-- Counts and sums for each picture and slice, with each edit once. A failed edit is no success.
CREATE OR REPLACE MACRO ql_by_image(source, slicer, asked_at, only_current) AS TABLE
WITH ql_keys AS MATERIALIZED (
    SELECT * REPLACE (if(status = 'failed', 0, success)::TINYINT AS success), status = 'failed' AS failed,
        hash(pack, variant, method, slicer) AS ql_slice
    FROM ql_keyed(source, asked_at)
), ql_gone AS MATERIALIZED (FROM ql_outdated(ql_keys, only_current)),
ql_counted AS NOT MATERIALIZED (FROM ql_keys ANTI JOIN ql_gone USING (ql_request, ql_edit)),
-- Only the edits that have several rows go through the window.
ql_repeated AS MATERIALIZED (SELECT ql_edit FROM ql_keys GROUP BY ALL HAVING count(*) > 1)
SELECT ql_slice, coalesce(ql_image, ql_place) AS picture, count(*) AS n, count_if(failed)::BIGINT AS failed,
    count(nullif(judged, true)) AS unjudged, {{ count($name) AS $name_n, sum($name::DOUBLE) AS $name_sum }}
FROM (
    FROM ql_counted ANTI JOIN ql_repeated USING (ql_edit)
    UNION ALL
    FROM ql_counted SEMI JOIN (
        SELECT ql_edit, max(ql_rank) AS ql_rank FROM ql_counted SEMI JOIN ql_repeated USING (ql_edit) GROUP BY ALL
    ) USING (ql_edit, ql_rank)
    QUALIFY row_number() OVER (PARTITION BY ql_edit) = 1
) GROUP BY ALL;

CREATE OR REPLACE MACRO ql_moments(total, n) AS {
    'n': sum(n), 'pictures': count(total), 's': sum(total), 'ss': sum(total * total), 'sn': sum(total * n), 'nn': sum(n * n)
};

-- Means with 95% intervals. Edits of one picture rise and fall together, so the variance is taken between pictures.
-- A share gets Wilson's interval at the effective sample size; where pictures do not differ, as at 100%, each counts
-- as one trial. The other metrics get Student's interval.
CREATE OR REPLACE MACRO ql_estimates(source, slicer, asked_at, only_current) AS TABLE
WITH ql_sums AS (
    SELECT ql_slice, sum(n)::BIGINT AS n, count(*) AS images, sum(failed)::BIGINT AS failed,
        sum(unjudged)::BIGINT AS unjudged, unnest([{{ '$name' }}]) AS metric, unnest([{{ $scale }}]) AS scale,
        unnest([{{ ql_moments($name_sum, $name_n) }}]) AS m
    FROM ql_by_image(source, slicer, asked_at, only_current) GROUP BY ql_slice
), ql_means AS (
    SELECT *, m['s'] / m['n'] AS p, nullif(m['pictures'] - 1, 0) AS df FROM ql_sums
), ql_spreads AS (
    SELECT *, abs(m['ss'] - 2 * p * m['sn'] + p * p * m['nn']) / pow(m['n'], 2) * (df + 1) / df AS variance,
        -- Student's t at 97.5%, as a series that is within 2% of it
        1.95996 + (2.3723 + (2.8225 + (2.5558 + 2.995 / df) / df) / df) / df AS t
    FROM ql_means
), ql_sizes AS (
    SELECT *, if(variance > 1e-12, t * t / least(m['n'], p * (1 - p) / variance), 3.84146 / m['pictures']) AS k
    FROM ql_spreads
), ql_wilson AS (
    SELECT *, (p + k / 2) / (1 + k) AS centre, sqrt(abs(k * p * (1 - p) + k * k / 4)) / (1 + k) AS reach FROM ql_sizes
), ql_intervals AS (
    SELECT ql_slice, n, images, failed, unjudged, map(list(metric), list(if(
        scale = 100,
        [100 * p, 100 * if(p = 0, 0, centre - reach), 100 * if(p = 1, 1, centre + reach)],
        [p, p - t * sqrt(variance), p + t * sqrt(variance)]
    ))) AS e
    FROM ql_wilson GROUP BY ALL
), ql_names AS (FROM ql_slices(source, slicer))
SELECT method, slice, n, images, failed,
    {{ e['$name'][1] AS $name, e['$name'][2] AS $name_low, e['$name'][3] AS $name_high }},
    unjudged, self_judged, pack, label, variant
FROM ql_intervals JOIN ql_names USING (ql_slice);

CREATE OR REPLACE MACRO ql_summary(source, slicer) AS TABLE FROM ql_estimates(source, slicer, written_at, false);

-- The leaderboard of any rows of `results`: WITH mine AS (FROM results WHERE ...) FROM leaderboard_of(mine)
CREATE OR REPLACE MACRO leaderboard_of(source) AS TABLE
SELECT * RENAME (slice AS kind) FROM ql_summary(source, kind)
ORDER BY pack, kind, success DESC, method, label, variant;

-- As leaderboard_of(current_results), in one reading of the rows.
CREATE OR REPLACE VIEW leaderboard AS
SELECT * RENAME (slice AS kind) FROM ql_estimates(ql_located, kind, started_at, true)
ORDER BY pack, kind, success DESC, method, label, variant;

CREATE OR REPLACE VIEW by_count AS
SELECT method, slice['kind'] AS kind, slice['count'] AS source_count, * EXCLUDE (method, slice)
FROM ql_estimates(ql_located, {'kind': kind, 'count': source_count}, started_at, true)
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
