"""The leaderboard with intervals from a bootstrap over pictures, for reports and benchmarks."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from storage.files import Files
from storage.metrics import RANKED
from storage.sql import chosen, query

RESAMPLES = 2000
MIN_UNLIKE = 5
"""Resampling pictures that nearly all agree gives too narrow an interval, and at 100% none. The view's is kept."""
MAX_PICTURES = 5000
"""Past this many the view's interval is kept: the two agree there, and resampling would take minutes."""


def leaderboard(
    store: Files, run_ids: Sequence[str] | None = None, where: str | None = None, history: bool = False
) -> list[dict[str, Any]]:
    """The rows of the view `leaderboard`, for the results that meet an SQL condition.

    These are the current ones, or with `history` all, or those of some runs whether current or not.
    """
    parameters = [] if run_ids is None else [list(run_ids)]
    of_runs = "true" if run_ids is None else "run_id IN $1"
    opening = chosen(f"{of_runs} AND ({where or 'true'}\n)", history or run_ids is not None)
    opening += ", once AS MATERIALIZED (FROM chosen)"
    board = f"{opening} FROM leaderboard_of(once)" if where or history or parameters else "FROM leaderboard"
    rows = query(store, board, parameters).to_pylist()
    if all(not MIN_UNLIKE < row["images"] <= MAX_PICTURES for row in rows):
        return rows
    by_image = f"""{opening}, slices AS (FROM ql_slices(once, kind))
        FROM ql_by_image(once, kind, written_at, false) JOIN slices USING (ql_slice)
        QUALIFY count(*) OVER (PARTITION BY ql_slice) <= {MAX_PICTURES} ORDER BY picture"""
    pictures = defaultdict(list)
    for picture in query(store, by_image, parameters).to_pylist():
        pictures[picture["pack"], picture["variant"], picture["method"], picture["slice"]].append(picture)
    for row, metric in product(rows, RANKED):
        group, name = pictures[row["pack"], row["variant"], row["method"], row["kind"]], metric.column
        measured = np.array([(p[f"{name}_sum"], p[f"{name}_n"]) for p in group if p[f"{name}_n"]])
        if len(measured) and _unlike(measured) >= MIN_UNLIKE:
            row[f"{name}_low"], row[f"{name}_high"] = ((100 if metric.share else 1) * _resample(measured)).tolist()
    return rows


def _unlike(sums_and_counts: NDArray[np.float64]) -> int:
    """How many pictures differ from the commonest score."""
    sums, counts = sums_and_counts.T
    return len(sums) - int(np.unique_counts(np.round(sums / counts, 9)).counts.max())


def _resample(sums_and_counts: NDArray[np.float64]) -> NDArray[np.float64]:
    """The middle 95% of the mean over pictures drawn with replacement, each with all its edits."""
    rng, pictures = np.random.default_rng(0), len(sums_and_counts)
    sums, counts = sums_and_counts.T
    draws = (rng.integers(pictures, size=(RESAMPLES // 20, pictures)) for _ in range(20))
    return np.percentile([sums[drawn].sum(1) / counts[drawn].sum(1) for drawn in draws], [2.5, 97.5])
