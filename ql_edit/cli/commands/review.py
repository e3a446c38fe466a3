"""`ql review`"""

from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

from typer import Option

from flows.defaults import DEFAULT_STORE
from ql_edit.cli.commands.report import HistoryOption, WhereOption
from ql_edit.cli.options import StoreOption
from qlcore.errors import Refused

if TYPE_CHECKING:
    from ql_edit.report.selection import Selection
    from storage.reviews import Review

PATIENCE_SECONDS = 5
"""For a store that has gone away. Someone is waiting, and can try again."""
MERGED_AT_STOP = 50
"""Each review is a file, and this many would slow queries down."""


def command(
    store: StoreOption = DEFAULT_STORE,
    where: WhereOption = None,
    history: HistoryOption = False,
    port: Annotated[int, Option("--port", metavar="N", min=0, max=65535, help="On 127.0.0.1. 0: any free one.")] = 0,
    approve: Annotated[
        str | None, Option("--approve", metavar="SQL", help="Serve nothing: approve the edits that meet a condition.")
    ] = None,
    reject: Annotated[
        str | None, Option("--reject", metavar="SQL", help="Serve nothing: reject the edits that meet a condition.")
    ] = None,
    undo: Annotated[bool, Option("--undo", help="Serve nothing: take back the newest decision.")] = False,
) -> None:
    """Look through the edits in a browser, and approve or reject them. Ctrl-C stops it."""
    from ql_edit.report.selection import Selection
    from storage import reviews
    from storage.store import Store

    asked: dict[Review, str | None] = {"approved": approve, "rejected": reject}
    conditions = {review: condition for review, condition in asked.items() if condition is not None}
    if undo and (conditions or where):
        raise Refused("--undo takes back the whole of the newest decision. Give it without a condition.")
    selection = Selection(Store.open(store, patience=PATIENCE_SECONDS), where, history)
    if undo:
        print(f"Took back the review of {_edits(len(reviews.undo(selection.store)))}.")
    elif conditions:
        _review_where(selection, conditions)
    else:
        _serve(selection, port)


def _review_where(selection: "Selection", conditions: "dict[Review, str]") -> None:
    from ql_edit.review.by_condition import review_where

    for done in review_where(selection, conditions):
        passed_over = f" Passed over {_edits(done.passed_over)} with no picture." if done.passed_over else ""
        print(f"{done.review.capitalize()} {_edits(done.edits)}.{passed_over}")


def _serve(selection: "Selection", port: int) -> None:
    from ql_edit.review.server import ReviewServer
    from storage.compaction import compact

    server = ReviewServer(selection, port)
    print(f"Review at {server.address}\nWhoever has this address on this machine can review. Ctrl-C stops.", flush=True)
    with suppress(KeyboardInterrupt):
        server.serve_until_stopped()
    compact(selection.store, MERGED_AT_STOP)


def _edits(count: int) -> str:
    return f"{count:,} edit{'s' * (count != 1)}"
