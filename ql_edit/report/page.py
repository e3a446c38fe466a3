"""Putting the report together."""

import os
from datetime import datetime
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from ql_edit.report import charts
from ql_edit.report.gallery import thumbnails, worst_edits
from qlcore.errors import Refused
from storage.errors import redact
from storage.leaderboard import leaderboard
from storage.store import Store


def write_report(store: Store, out: Path, where: str | None = None, limit: int = 10_000) -> tuple[int, int]:
    """Returns how many edits the gallery holds, and how many there are."""
    if out.is_dir() or not os.access(out.parent, os.W_OK):
        raise Refused(f"Cannot write the report to {out}. Give --out a file in a folder that exists and is writable.")
    board = leaderboard(store, where=where)
    if not board:
        raise Refused(f"{store} has no results{f' where {where}' if where else ''}, so there is nothing to report.")
    edits, total = worst_edits(store, where, limit), sum(row["n"] for row in board)
    data = {
        "counts": charts.by_count(store, where),
        "trend": charts.trend(store, where),
        "losses": charts.losses(store, where),
        "edits": edits,
        "pictures": thumbnails(store, edits),
    }
    pages = Environment(loader=PackageLoader(__package__, "assets"), autoescape=True, undefined=StrictUndefined)
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = pages.get_template("page.html").render(
        board=board, data=data, total=total, where=redact(where or ""), made=datetime.now().astimezone()
    )
    try:
        out.write_text(page, "utf-8")
    except OSError as error:
        raise Refused(f"Cannot write the report to {out} ({error}). Give another file with --out.") from None
    return len(edits), total
