"""Approving and rejecting all the edits that meet an SQL condition."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from ql_edit.report.selection import Selection
from qlcore.errors import Refused
from storage import reviews
from storage.reviews import Review


class Reviewed(NamedTuple):
    review: Review
    edits: int
    passed_over: int
    """Edits that met the condition and have no picture to review: they failed or, for approval, it is gone."""


def review_where(selection: Selection, conditions: Mapping[Review, str]) -> list[Reviewed]:
    """All conditions are read before anything is stored, so a wrong one changes nothing."""
    store = selection.store
    outputs = {review: _outputs(selection, condition) for review, condition in conditions.items()}
    store.require_whole()
    lacking = store.lacking(path for _, path in outputs.get("approved", ()) if path)
    keys = {review: {key for key, path in rows if path} for review, rows in outputs.items()}
    if both := keys.get("approved", set()) & keys.get("rejected", set()):
        raise Refused(f"Both conditions hold for {len(both):,} of the edits, such as {min(both)}. Narrow one of them.")
    done = []
    for review, rows in outputs.items():
        passed_over = [key for key, path in rows if not path or path in lacking]
        taken = {key for key, path in rows if path and path not in lacking}
        reviews.record(store, taken, review)
        done.append(Reviewed(review, len(taken), len(passed_over)))
    return done


def _outputs(selection: Selection, condition: str) -> list[tuple[str, str | None]]:
    if not condition.strip():
        raise Refused("The condition is empty. Give one, as in \"kind = 'class'\", or `true` for every edit.")
    narrowed = replace(selection, where=f"({selection.where or 'true'}\n) AND ({condition}\n)")
    rows = narrowed.ask("SELECT edit_key, if(status = 'ok', output, NULL) AS output FROM chosen").to_pydict()
    return list(zip(rows["edit_key"], rows["output"], strict=True))
