"""`ql report`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from flows.defaults import DEFAULT_STORE
from ql_edit.cli.options import StoreOption

WhereOption = Annotated[
    str | None, Option("--where", metavar="SQL", help="Only these rows of `results`, as in \"kind = 'class'\".")
]
HistoryOption = Annotated[bool, Option("--history", help="Also take the edits that later runs have superseded.")]


def command(
    out: Annotated[Path, Option("--out", metavar="FILE", help="The HTML file to write.")] = Path("ql-report.html"),
    store: StoreOption = DEFAULT_STORE,
    where: WhereOption = None,
    history: HistoryOption = False,
    limit: Annotated[int, Option("--limit", metavar="N", min=0, help="The gallery holds the N worst edits.")] = 10_000,
) -> None:
    """Write one self-contained web page: leaderboard, charts and a gallery."""
    from ql_edit.report.page import write_report
    from storage.store import Store

    shown, edits = write_report(Store.open(store), out, where, limit, history)
    print(f"Wrote {out} ({out.stat().st_size / 1e6:.1f} MB), with {shown:,} of {edits:,} edits in its gallery.")
