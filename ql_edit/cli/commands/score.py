"""`ql score`"""

from typing import Annotated

from typer import Exit, Option

from ql_edit.cli.run_options import RunOptions, with_run_options


@with_run_options("seeds", "objects")
def command(
    options: RunOptions,
    method: Annotated[str, Option("--method", metavar="NAME", help="What made the pictures, for the tables.")],
    seed: Annotated[int, Option("--seed", metavar="N", help="Plans the target layouts, as in `ql run`.")] = 0,
) -> None:
    """Score pictures made elsewhere, with the same judge and into the same tables.

    Each row of the manifest or the instruction set names an `image`, an `instruction` and its `result`.
    """
    from ql_edit.cli.launch import run_and_report

    if run_and_report(options.request(made_by=method, seeds=seed), options.store, "score", options.workers).failed:
        raise Exit(1)
