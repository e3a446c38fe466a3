"""Checking every file of a store against its checksum, and every row against its files."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow.parquet as pq

from storage import leases
from storage.checksums import has_checksums
from storage.errors import Damaged
from storage.files import holds_rows
from storage.schemas import FILES, TABLES
from storage.sql import query
from storage.store import Store

_NAMED = """
SELECT DISTINCT path FROM (
    SELECT unnest([source, output]) AS path FROM ql_files('outcomes') WHERE status = 'ok'
    UNION ALL SELECT unnest([source, output]) FROM ql_files('edits')
    UNION ALL SELECT unnest([path, weights_path]) FROM ql_files('adapters')
) WHERE path IS NOT NULL
"""

# A table's file that was deleted shows only in the other tables. Of each pair, the one written last is read first.
_GAPS = """
SELECT concat('tables/', name, '/', run_id) AS path FROM (
    SELECT 'outcomes' AS name, run_id FROM (FROM runs WHERE state = 'completed')
    LEFT JOIN (SELECT run_id, count(DISTINCT row_id) AS n FROM ql_files('outcomes') GROUP BY ALL) USING (run_id)
    WHERE coalesce(n, 0) < planned
    UNION SELECT 'runs', run_id FROM ql_files('outcomes') ANTI JOIN runs USING (run_id)
    UNION SELECT 'edits', run_id FROM (FROM ql_files('outcomes') WHERE status = 'ok' AND output IS NOT NULL)
        ANTI JOIN ql_files('edits') USING (edit_key)
    UNION SELECT 'scores', run_id FROM (FROM ql_files('outcomes') WHERE status = 'ok' AND score_key IS NOT NULL)
        ANTI JOIN ql_files('scores') USING (score_key)
)
"""

_REMEDIES = {
    "edits": "the next run that asks for it makes it again",
    "sources": "the next run of its picture copies it again",
    "adapters": "it is trained again when an edit needs it",
    "tables/layouts": "the next run finds those layouts again",
    "tables/adapters": "those adapters are trained again when an edit needs them",
    "tables/edits": "the next run that asks for those edits makes them again",
    "tables/scores": "the next run scores those edits again",
    "tables/outcomes": "the next run writes its own rows from the stored work, and the earlier runs lack these",
    "tables/runs": "no run redoes it, and `ql status` lacks those runs",
    "tables/timings": "later runs give the estimates their timings",
    "tables/reviews": "no run redoes it, so review those edits again",
    "tables/files": "a repair records the checksums again",
}


class Problem(NamedTuple):
    path: str
    """For rows that are gone, the table's folder and their run."""
    cause: str

    @property
    def remedy(self) -> str:
        if self.path.endswith(".parquet") and not holds_rows(self.path):
            return "it holds no rows, and a repair writes it again"
        return next(remedy for folder, remedy in _REMEDIES.items() if self.path.startswith(f"{folder}/"))


@dataclass(frozen=True)
class Findings:
    files: int
    without_checksum: int
    """Of those, the files that could only be checked for their form."""
    problems: list[Problem]
    known_lost: int
    """Files that an earlier repair found lost, and that no run has made again."""


def glance(store: Store) -> list[Problem]:
    """The pictures and adapters that are missing or have the wrong size. It reads none of them."""
    lacking = store.lacking(query(store, _NAMED)["path"].to_pylist())
    records = store.records(lacking)
    unexplained = {
        path: lack for path, lack in lacking.items() if lack != "pruned" and not records.get(path, {}).get("lost")
    }
    found = [Problem(path, f"it is {lack}") for path, lack in sorted(unexplained.items())]
    return [Problem(path, error.cause) for path, error in store.damaged.items()] + found


def verify(store: Store, *, repair: bool = False) -> Findings:
    """Read the whole store.

    A repair moves damaged files to `damaged/`, keeps those of their rows that are whole, notes what is lost so that it
    is not reported again, and records the checksums that are lacking.
    """
    tables = {path: size for table in TABLES for path, size in store.sizes(table.folder).items()}
    tables = {path: size for path, size in tables.items() if path.endswith(".parquet")}
    problems = [problem for file in tables.items() if (problem := _check_table_file(store, *file))]
    for problem in problems:
        if repair:
            _keep_whole_rows(store, problem.path, tables[problem.path])
            store.set_aside(problem.path)
        else:
            store.damaged[problem.path] = Damaged(*problem)
    # Rows that are gone with a damaged file are the same problem, not another.
    explained = {problem.path.rpartition("/")[0] for problem in problems}

    named, gaps = (query(store, sql)["path"].to_pylist() for sql in (_NAMED, _GAPS))
    files = store.named_files()
    records = store.records({*named, *gaps, *files})
    present = [path for path in files if path in records or path.endswith((".png", ".safetensors"))]
    absent = sorted({*named, *gaps} - files.keys())
    lost = [path for path in absent if not any(records.get(path, {}).get(why) for why in ("pruned", "lost"))]
    unrecorded = {path for path in present if not records.get(path, {}).get("checksum")}

    def check(path: str) -> Problem | None:
        try:
            data = store.get(path)
        except FileNotFoundError:  # pruned meanwhile
            return None
        except Damaged as error:
            return Problem(path, error.cause)
        if repair and path in unrecorded:
            store.record(path, data)
        return None

    with ThreadPoolExecutor(store.readers) as pool:
        suspects = [problem.path for problem in pool.map(check, present) if problem]
    # A run records a file's checksum a moment after it has made the file again.
    in_use = leases.usage(store).paths
    damaged = [problem for path in suspects if path not in in_use and (problem := check(path))]
    if repair:
        store.commit(FILES, [{"path": path, "lost": True} for path in [*lost, *(one.path for one in damaged)]])
        for problem in damaged:
            store.set_aside(problem.path)
        store.write_schemas()
    problems += damaged
    problems += [
        Problem(path, "rows of this run are gone" if path.startswith("tables/") else "it is missing")
        for path in lost
        if path.rpartition("/")[0] not in explained
    ]
    return Findings(
        files=len(tables) + len(present),
        without_checksum=len(unrecorded) + sum(not has_checksums(path) for path in tables),
        problems=problems,
        known_lost=sum(bool(records.get(path, {}).get("lost")) for path in set(absent) - set(gaps)),
    )


def _check_table_file(store: Store, path: str, size: int) -> Problem | None:
    try:
        store.check_commit(path, size)
    except FileNotFoundError:  # merged meanwhile
        pass
    except Damaged as error:
        return Problem(path, error.cause)
    return None


def _keep_whole_rows(store: Store, path: str, size: int) -> None:
    """A merged file holds months of rows, and its checksums tell which of its row groups are still right."""
    if not (has_checksums(path) and holds_rows(path)):
        return
    (table,) = (table for table in TABLES if path.startswith(f"{table.folder}/"))
    with suppress(Damaged, FileNotFoundError):
        file = pq.ParquetFile(store.open_commit(path, size))
        for group in range(file.num_row_groups):
            with suppress(Damaged):
                store.append(table, file.read_row_group(group))
