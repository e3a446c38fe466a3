"""The report's charts, as series of points. The page's script draws them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from storage.schemas import ADAPTERS
from storage.sql import chosen, query
from storage.store import Row, Store

Chart = list[dict[str, Any]]
SHARES = ("success", "oa", "ap")
MAX_CURVES = 200
CURVE_POINTS = 50


def by_count(store: Store, where: str | None) -> Chart:
    sql = chosen(where) + "FROM ql_summary(chosen, source_count) WHERE slice IS NOT NULL ORDER BY method, label, slice"
    series = defaultdict(list)
    for row in query(store, sql).to_pylist():
        values = {name: [row[name], row[f"{name}_low"], row[f"{name}_high"]] for name in SHARES}
        point = {"x": row["slice"], "note": f"{row['slice']} objects, {row['n']} edits", **values}
        series[row["method"], row["label"], row["pack"], row["variant"][:6]].append(point)
    return _named(series)


def trend(store: Store, where: str | None) -> Chart:
    sql = """SELECT *, dense_rank() OVER (ORDER BY started_at, run_id) AS number
        FROM trend SEMI JOIN chosen USING (run_id, method) ORDER BY method, number"""
    series = defaultdict(list)
    for row in query(store, chosen(where) + sql).to_pylist():
        note = f"{row['run_id']}, {row['started_at']:%Y-%m-%d %H:%M}, {row['label']}, {row['n']} edits"
        point = {"x": row["number"], "note": note, **{name: [row[name]] for name in SHARES}}
        series[row["method"], row["pack"], row["manifest"]].append(point)
    return _named(series)


def losses(store: Store, where: str | None) -> Chart:
    """A faint curve for each of a sample of the adapters, and each variant's mean of them."""
    sql = f"""SELECT adapter_key, arg_min(image, written_at) AS image, arg_min(label, written_at) AS label, pack
        FROM chosen WHERE adapter_key IS NOT NULL GROUP BY ALL ORDER BY adapter_key LIMIT {MAX_CURVES}"""
    used = {row["adapter_key"]: row for row in query(store, chosen(where) + sql).to_pylist()}
    curves: dict[tuple[Any, ...], list[Row]] = defaultdict(list)
    for key, adapter in store.lookup(ADAPTERS, used, ["losses"]).items():
        if steps := len(adapter["losses"] or ()):
            # One step's loss says more about its noise level than about the adapter.
            spans = np.array_split(adapter["losses"], min(steps, CURVE_POINTS))
            means = [round(float(span.mean()), 5) for span in spans]
            curve = {"image": used[key]["image"], "steps": np.cumsum([len(s) for s in spans]).tolist(), "loss": means}
            curves[used[key]["label"], used[key]["pack"], f"{steps} steps"].append(curve)
    chart = _named({key: _mean(group) for key, group in curves.items()})
    return [series | {"faint": group} for series, group in zip(chart, curves.values(), strict=True)]


def _mean(curves: list[Row]) -> list[Row]:
    means = np.mean([curve["loss"] for curve in curves], axis=0).tolist()
    return [
        {"x": step, "note": f"step {step}, mean of {len(curves)} adapters", "loss": [loss]}
        for step, loss in zip(curves[0]["steps"], means, strict=True)
    ]


def _named(series: dict[tuple[Any, ...], list[Row]]) -> Chart:
    return [{"name": name, "points": points} for name, points in zip(_names(series), series.values(), strict=True)]


def _names(keys: Iterable[tuple[Any, ...]]) -> list[str]:
    """Each key's first part, and of the rest only what is needed to tell it from the others."""
    keys, names = list(keys), []
    for key in keys:
        parts, rivals = [key[0]], [other for other in keys if other[0] == key[0]]
        for place, part in enumerate(key[1:], 1):
            if len(alike := [other for other in rivals if other[place] == part]) < len(rivals):
                parts, rivals = [*parts, part], alike
        names.append(", ".join(map(str, parts)))
    return names
