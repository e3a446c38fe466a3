"""`ql status`"""

from typing import Annotated

from typer import Option

from flows.options import DEFAULT_STORE, StoreOption


def command(
    store: StoreOption = DEFAULT_STORE,
    last: Annotated[int, Option("--last", metavar="N", min=1, help="How many runs to list.")] = 10,
    run: Annotated[str | None, Option("--run", metavar="ID", help="Show this run. Default: the newest.")] = None,
) -> None:
    """Show recent runs, their progress, and failures by cause."""
    from qlcore.errors import Refused, unknown
    from storage.printing import as_table
    from storage.schemas import RUNS
    from storage.status import failure_causes, progress
    from storage.store import Store

    opened = Store.open(store)
    runs = progress(opened, last, run)
    if not runs:
        if run:
            raise Refused(unknown("run", run, {row["run_id"] for row in opened.rows(RUNS, columns=["run_id"])}))
        print(f"{opened} has no runs yet.")
        return
    print("".join(as_table(runs)))
    shown = runs["run_id"][0].as_py()
    if causes := failure_causes(opened, shown):
        print(f"Failures in {shown}:\n\n{''.join(as_table(causes))}", end="")
    else:
        print(f"No failed rows in {shown}.")
