"""What the page says of the edits as a whole: the leaderboard, the charts, and the reviews against the judge."""

from dataclasses import replace
from itertools import chain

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
    # A method at one setting has one colour, wherever it appears.
    colours: dict[tuple[str, str], int] = {}
    for row in chain.from_iterable(parts.values()):
        row["colour"] = colours.setdefault((row["method"], row["variant"]), len(colours))
    return parts


def agreement(selection: Selection) -> list[Row]:
    """Over all of history, since a rejected edit stops being current when it is made again."""
    return replace(selection, history=True).ask("FROM agreement_of(chosen) ORDER BY pack, kind, method").to_pylist()
