"""`ql run`"""

from typing import Annotated

from typer import Exit, Option

from ql_edit.cli.options import MethodsOption
from ql_edit.cli.run_options import RunOptions, with_run_options


@with_run_options()
def command(
    options: RunOptions,
    methods: MethodsOption = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Print the work that is left and its likely time.")] = False,
) -> None:
    """Edit and score a batch of pictures, reusing whatever the store holds.

    Exits with 0 when every item has a result, 1 when some failed, and 2 when it refuses before any work.
    """
    from ql_edit.cli import launch

    request = options.request(methods=methods)
    if dry_run:
        launch.dry_run(request, options.store)
    elif launch.run_and_report(request, options.store, "run", options.workers).failed:
        raise Exit(1)
