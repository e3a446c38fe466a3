"""The page's charts, as series of points. Its script draws them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from ql_edit.report.selection import Selection
from storage.metrics import RANKED
from storage.schemas import ADAPTERS
from storage.store import Row

Chart = list[Row]
Key = tuple[Any, ...]
"""Of a series: its method, its variant, and then what may tell it from the method's other series."""
MAX_CURVES = 200
"""Of each variant, in the mean."""
FAINT_CURVES = 10
SPANS = 8
"""One step's loss says more about the noise level that it drew than about the adapter, so many steps make a point."""


def by_count(selection: Selection) -> Chart:
    sql = "FROM ql_summary(chosen, source_count) WHERE slice IS NOT NULL ORDER BY method, label, variant, slice"
    series = defaultdict(list)
    for row in selection.ask(sql).to_pylist():
        values = {one.column: [row[one.column + end] for end in ("", "_low", "_high")] for one in RANKED}
        point = {"x": row["slice"], "note": f"{row['slice']} objects, {row['n']} edits", **values}
        series[row["method"], row["variant"], row["label"], row["pack"]].append(point)
    return _named(series)


def trend(selection: Selection) -> Chart:
    """The whole of each run that has a chosen row, whether or not a later run superseded it."""
    sql = f"""SELECT *, dense_rank() OVER (ORDER BY started_at, run_id) AS number
        FROM trend JOIN (SELECT run_id, instructions FROM runs) USING (run_id)
        SEMI JOIN (FROM ql_reviewed(ql_located) WHERE (\n{selection.where or "true"}\n)) USING (run_id, method)
        ORDER BY method, number"""
    series = defaultdict(list)
    for row in selection.ask(sql).to_pylist():
        note = f"{row['run_id']}, {row['started_at']:%Y-%m-%d %H:%M}, {row['n']} edits"
        values = {one.column: [row[one.column]] for one in RANKED}
        point = {"x": row["number"], "note": note if row["complete"] else f"{note}, unfinished", **values}
        key = row["method"], row["variant"], row["label"], row["pack"], row["manifest"], row["instructions"]
        series[key].append(point)
    return _named(series)


def losses(selection: Selection) -> Chart:
    """For each variant, the mean loss of a sample of its adapters, in per cent of where it starts."""
    sql = f"""SELECT adapter_key, method, variant, min(label) AS label, min(pack) AS pack, min(image) AS image
        FROM chosen WHERE adapter_key IS NOT NULL GROUP BY adapter_key, method, variant
        QUALIFY row_number() OVER (PARTITION BY method, variant ORDER BY adapter_key) <= {MAX_CURVES} ORDER BY ALL"""
    used = selection.ask(sql).to_pylist()
    adapters = selection.store.lookup(ADAPTERS, {row["adapter_key"] for row in used}, ["losses"])
    curves: dict[Key, list[tuple[str, list[float]]]] = defaultdict(list)
    for row in used:
        if any(curve := adapters.get(row["adapter_key"], {}).get("losses") or []):
            curves[row["method"], row["variant"], row["label"], row["pack"]].append((row["image"], curve))
    named = _named({key: [] for key in curves})
    return [series | _loss_series(group) for series, group in zip(named, curves.values(), strict=True)]


def _loss_series(curves: list[tuple[str, list[float]]]) -> Row:
    """Axes: A adapter, P point. An adapter that stopped early has as many points as the others, over shorter spans."""
    spans = [np.array_split(curve, min(SPANS, *(len(curve) for _, curve in curves))) for _, curve in curves]
    means_AP = np.array([[span.mean() for span in own] for own in spans])
    steps = np.mean([np.cumsum([len(span) for span in own]) for own in spans], axis=0).tolist()
    # Pictures differ in their level of loss far more than training moves it.
    levelled_AP = means_AP / means_AP.mean(axis=1, keepdims=True)
    shares_AP = (100 * levelled_AP / (levelled_AP[:, 0].mean() or 1)).round(2)
    shares, means = shares_AP.mean(axis=0).tolist(), means_AP.mean(axis=0).tolist()
    points = [
        {"x": step, "loss": [share], "note": f"up to step {step:.0f}, loss {mean:.3g}"}
        for step, share, mean in zip(steps, shares, means, strict=True)
    ]
    faint = zip(curves[:FAINT_CURVES], shares_AP.tolist(), strict=False)
    return {
        "points": points,
        "faint": [{"image": image, "loss": loss} for (image, _), loss in faint],
        "note": f"{shares[-1] - 100:+.0f}% over {len(curves)} adapter{'s' * (len(curves) > 1)}",
    }


def _named(series: dict[Key, list[Row]]) -> Chart:
    names = _names((method, *others, variant[:6]) for method, variant, *others in series)
    return [
        {"name": name, "method": key[0], "variant": key[1], "points": points}
        for name, (key, points) in zip(names, series.items(), strict=True)
    ]


def _names(keys: Iterable[Key]) -> list[str]:
    """Each key's first part, and of the rest only what is needed to tell it from the others."""
    keys, names = list(keys), []
    for key in keys:
        parts, rivals = [key[0]], [other for other in keys if other[0] == key[0]]
        for place, part in enumerate(key[1:], 1):
            if len(alike := [other for other in rivals if other[place] == part]) < len(rivals):
                parts, rivals = [*parts, part], alike
        names.append(", ".join(str(part) for part in parts if part))
    return names
