"""Deleting the pictures and adapters that nothing needs any more. Their rows stay."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple

from storage import leases
from storage.schemas import FILES
from storage.sql import query
from storage.store import Store

Reason = Literal["superseded", "rejected", "old", "unused"]

_KEY = re.compile(r"[0-9a-f]{32}")

# For each file that a row names, why it may go, or NULL. $1 is the age limit for results, and $2 that for work which
# has no result yet and which a run that is resumed would take up.
_REASONS = """
WITH good AS (FROM ql_located WHERE status = 'ok'), standing AS MATERIALIZED (
    SELECT edit_key, adapter_key, source, written_at FROM current_results
    -- A failure, such as a night on which the pictures could not be read, does not cost the result before it.
    UNION ALL SELECT edit_key, adapter_key, source, written_at FROM ql_current(good)
), asked AS MATERIALIZED (
    SELECT edit_key, adapter_key, source, output, max(written_at) AS written_at FROM ql_files('outcomes') GROUP BY ALL
), made AS MATERIALIZED (
    SELECT edit_key, source, output, max(written_at) AS made_at FROM ql_files('edits') GROUP BY ALL
), pictures AS MATERIALIZED (
    SELECT output, source, CASE
        WHEN review = 'approved' THEN NULL
        WHEN review = 'rejected' THEN 'rejected'
        WHEN standing_at >= $1 THEN NULL
        WHEN made_at > coalesce(asked_at, '-infinity') THEN if(made_at >= $2, NULL, 'old')
        ELSE if(standing_at IS NULL, 'superseded', 'old')
    END AS reason
    FROM (SELECT edit_key, source, output FROM made UNION SELECT edit_key, source, output FROM asked)
    LEFT JOIN (SELECT edit_key, max(made_at) AS made_at FROM made GROUP BY ALL) USING (edit_key)
    LEFT JOIN (SELECT edit_key, max(written_at) AS asked_at FROM asked GROUP BY ALL) USING (edit_key)
    LEFT JOIN (SELECT edit_key, max(written_at) AS standing_at FROM standing GROUP BY ALL) USING (edit_key)
    LEFT JOIN reviews USING (edit_key)
    WHERE output IS NOT NULL
), claims AS (
    SELECT output AS path, reason FROM pictures
    UNION ALL SELECT source, if(reason IS NULL, NULL, 'unused') FROM pictures
    UNION ALL SELECT source, if(written_at >= $1, NULL, 'unused') FROM standing
    UNION ALL SELECT source, 'unused' FROM asked
    UNION ALL SELECT unnest([path, weights_path]), if(
        standing_at >= $1 OR (written_at > coalesce(asked_at, '-infinity') AND written_at >= $2), NULL, 'unused'
    ) FROM (SELECT adapter_key, path, weights_path, written_at FROM ql_files('adapters'))
    LEFT JOIN (SELECT adapter_key, max(written_at) AS asked_at FROM asked GROUP BY ALL) USING (adapter_key)
    LEFT JOIN (SELECT adapter_key, max(written_at) AS standing_at FROM standing GROUP BY ALL) USING (adapter_key)
)
SELECT path, if(count(reason) = count(*), min(reason), NULL) AS reason FROM claims WHERE path IS NOT NULL GROUP BY path
"""


class Freed(NamedTuple):
    path: str
    size: int
    reason: Reason


def prune(store: Store, older_than: timedelta | None = None, *, dry_run: bool = False) -> list[Freed]:
    """Delete superseded and rejected results, and the sources and adapters that no other result uses.

    With `older_than`, also what no run has asked for in that time. An approved result is never deleted, nor a file
    that a run is using. The table `files` says that they are pruned before they go, so a kill leaves no loss to report.
    """
    with nullcontext(leases.usage(store)) if dry_run else leases.pruning(store) as usage:
        freed = _unneeded(store, older_than, usage)
        if not dry_run:
            paths = [file.path for file in freed]
            recorded = store.records(paths)
            store.commit(FILES, [recorded.get(path, {"path": path}) | {"pruned": True} for path in paths])
            with ThreadPoolExecutor(store.readers) as pool:
                list(pool.map(store.delete, paths))
        return freed


def _unneeded(store: Store, older_than: timedelta | None, usage: leases.Usage) -> list[Freed]:
    ever = datetime.fromtimestamp(0, UTC)
    limit = datetime.now(UTC) - min(older_than, datetime.now(UTC) - ever) if older_than is not None else ever
    # Listed before the rows are read, so that a file which a run adds meanwhile is not taken for one without a row.
    files = store.named_files()
    abandoned = {} if usage.running or older_than is None else _abandoned(store, limit)
    sent = _keys_in_shards(store, abandoned)
    answer = query(store, _REASONS, [limit, ever if usage.running else limit])
    store.require_whole()
    reasons = dict(zip(answer["path"].to_pylist(), answer["reason"].to_pylist(), strict=True))

    freed = [Freed(path, size, "old") for path, size in abandoned.items()]
    for path, size in files.items():
        key = path.rpartition("/")[2].partition(".")[0]
        # Without a row it is a bank's picture or a killed writer's, unless a run is about to commit one.
        reason = reasons.get(path, "unused" if _KEY.fullmatch(key) and not usage.running else None)
        if reason and path not in usage.paths and key not in sent:
            freed.append(Freed(path, size, reason))
    return freed


def _abandoned(store: Store, limit: datetime) -> dict[str, int]:
    """The work in progress of runs that were killed long ago."""
    found = {}
    for path, size in (store.sizes("checkpoints") | store.sizes("shards")).items():
        with suppress(FileNotFoundError):
            if store.modified(path) < limit:
                found[path] = size
    return found


def _keys_in_shards(store: Store, abandoned: dict[str, int]) -> set[str]:
    """A worker may take a shard up after the run that sent it has died."""
    keys: set[str] = set()
    for path in store.sizes("shards").keys() - abandoned.keys():
        with suppress(FileNotFoundError):
            keys.update(_KEY.findall(store.get(path).decode(errors="replace")))
    return keys
