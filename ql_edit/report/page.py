"""`ql report`: the page as one file, with everything that it shows inside it."""

import os
from pathlib import Path

from ql_edit.report import summary
from ql_edit.report.edits import described, index, picture_paths, worst_first
from ql_edit.report.pictures import absences, embedded
from ql_edit.report.rendering import render
from ql_edit.report.selection import Selection
from qlcore.errors import Refused
from storage import reviews
from storage.store import Store


def write_report(
    store: Store, out: Path, where: str | None = None, limit: int = 10_000, history: bool = False
) -> tuple[int, int]:
    """Returns how many edits the gallery holds, and how many there are."""
    if out.is_dir() or not os.access(out.parent, os.W_OK):
        raise Refused(f"Cannot write the report to {out}. Give --out a file in a folder that exists and is writable.")
    selection = Selection(store, where, history)
    edits = worst_first(selection)
    shown = edits.slice(0, limit)
    paths = picture_paths(shown)
    pictures = embedded(store, sorted(paths))
    data = {
        "index": index(shown),
        "reviews": reviews.stored(store, shown["edit_key"].drop_null().to_pylist()),
        "edits": described(shown),
        "summary": summary.scores(selection) | {"agreement": summary.agreement(selection)},
        "pictures": pictures,
        "absent": absences(store, paths - pictures.keys()),
    }
    try:
        out.write_text(render(selection, edits, data, served=False).html, "utf-8")
    except OSError as error:
        raise Refused(f"Cannot write the report to {out} ({error}). Give another file with --out.") from None
    return len(shown), len(edits)
