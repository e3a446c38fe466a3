"""The leaderboard with intervals from a bootstrap over pictures, for reports and benchmarks."""

from collections import defaultdict
from collections.abc import Sequence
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
    of_runs = "true" if run_ids is None else "run_id IN $1"
    opening = chosen(f"{of_runs} AND ({where or 'true'}\n)", history or run_ids is not None)
    parameters = [] if run_ids is None else [list(run_ids)]
    rows = query(store, opening + "FROM leaderboard_of(chosen)", parameters).to_pylist()
    by_image = f"""FROM ql_by_image(chosen, kind)
        QUALIFY count(*) OVER (PARTITION BY variant, method, slice) <= {MAX_PICTURES} ORDER BY picture"""
    pictures = defaultdict(list)
    for picture in query(store, opening + by_image, parameters).to_pylist():
        pictures[picture["variant"], picture["method"], picture["slice"]].append(picture)
    for row in rows:
        for metric, scale in ((one.column, 100 if one.share else 1) for one in RANKED):
            group = pictures[row["variant"], row["method"], row["kind"]]
            measured = np.array([(p[f"{metric}_sum"], p[f"{metric}_n"]) for p in group if p[f"{metric}_n"]])
            if len(measured) and _unlike(measured) >= MIN_UNLIKE:
                row[f"{metric}_low"], row[f"{metric}_high"] = (scale * _resample(measured)).tolist()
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
