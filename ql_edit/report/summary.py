"""What the page says of the edits as a whole: the leaderboard, the charts, and the reviews against the judge."""

from dataclasses import replace

from ql_edit.report import charts
from ql_edit.report.selection import Selection
from storage.leaderboard import leaderboard
from storage.store import Row


def scores(selection: Selection) -> dict[str, list[Row]]:
    parts = {
        "leaderboard": leaderboard(selection.store, where=selection.where, history=selection.history),
        "counts": charts.by_count(selection),
        "trend": charts.trend(selection),
        "losses": charts.losses(selection),
    }
    _choose_pens([row for rows in parts.values() for row in rows])
    return parts


def agreement(selection: Selection) -> list[Row]:
    """Over all of history, since a rejected edit stops being current when it is made again."""
    return replace(selection, history=True).ask("FROM agreement_of(chosen) ORDER BY pack, kind, method").to_pylist()


def _choose_pens(rows: list[Row]) -> None:
    """Give each method one colour, and each of its variants one kind of dash, wherever they appear."""
    methods = sorted({row["method"] for row in rows})
    variants: dict[str, dict[str, int]] = {method: {} for method in methods}
    for row in rows:
        dashes = variants[row["method"]]
        row["colour"], row["dash"] = methods.index(row["method"]), dashes.setdefault(row["variant"], len(dashes))
