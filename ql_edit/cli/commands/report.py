"""`ql report`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from flows.defaults import DEFAULT_STORE
from ql_edit.cli.options import StoreOption


def command(
    out: Annotated[Path, Option("--out", metavar="FILE", help="The HTML file to write.")] = Path("ql-report.html"),
    store: StoreOption = DEFAULT_STORE,
    where: Annotated[
        str | None, Option("--where", metavar="SQL", help="Only these rows of `results`, as in \"kind = 'class'\".")
    ] = None,
    limit: Annotated[int, Option("--limit", metavar="N", min=0, help="The gallery holds the N worst edits.")] = 10_000,
) -> None:
    """Write one self-contained web page: leaderboard, charts and a gallery."""
    from ql_edit.report.page import write_report
    from storage.store import Store

    shown, edits = write_report(Store.open(store), out, where, limit)
    print(f"Wrote {out} ({out.stat().st_size / 1e6:.1f} MB), with {shown:,} of {edits:,} edits in its gallery.")
