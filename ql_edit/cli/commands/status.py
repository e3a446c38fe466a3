"""`ql status`"""

from typing import Annotated

from typer import Exit, Option

from flows.defaults import DEFAULT_STORE
from ql_edit.cli.options import StoreOption


def command(
    store: StoreOption = DEFAULT_STORE,
    last: Annotated[int, Option("--last", metavar="N", min=1, help="How many runs to list.")] = 10,
    run: Annotated[str | None, Option("--run", metavar="ID", help="Show this run. Default: the newest.")] = None,
) -> None:
    """Show recent runs, their progress, and failures by cause."""
    from qlcore.errors import Refused, unknown
    from storage.files import Files
    from storage.printing import as_table
    from storage.status import failure_causes, progress, run_ids

    files = Files.open(store)
    known = run_ids(files)
    if run and run not in known:
        raise Refused(unknown("run", run, known))
    if not known:
        print(f"{files} has no runs yet.")
        return
    shown = [run] if run else known[:last]
    print("".join(as_table(progress(files, shown))))
    causes = failure_causes(files, shown[0])
    if rows := list(causes.rows):
        print(f"Failures in {shown[0]}:\n\n{''.join(as_table(causes._replace(rows=rows)))}", end="")
    else:
        print(f"No failed rows in {shown[0]}.")
    if files.damaged:
        raise Exit(1)
