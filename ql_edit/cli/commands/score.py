"""`ql score`"""

from typing import Annotated

from typer import Exit, Option

from flows.defaults import DEFAULT_PACK, DEFAULT_STORE
from ql_edit.cli import options


def command(
    manifest: options.ManifestArgument,
    method: Annotated[str, Option("--method", metavar="NAME", help="What made the pictures, for the tables.")],
    instructions: options.InstructionsOption = None,
    store: options.StoreOption = DEFAULT_STORE,
    models: options.PackOption = DEFAULT_PACK,
    seed: Annotated[int, Option("--seed", metavar="N", help="Plans the target layouts, as in `ql run`.")] = 0,
    assignments: options.SetOption = None,
    config: options.ConfigOption = None,
    limit: options.LimitOption = None,
    workers: options.WorkersOption = 0,
) -> None:
    """Score pictures made elsewhere, with the same judge and into the same tables.

    Each row of the manifest or the instruction set names an `image`, an `instruction` and its `result`.
    """
    from ql_edit.cli.launch import run_and_report
    from tasks.common.request import RunRequest

    settings = options.chosen_settings(config, assignments)
    request = RunRequest(
        manifest=manifest,
        instructions=instructions,
        models=models,
        made_by=method,
        seeds=seed,
        settings=settings,
        limit=limit,
    )
    if run_and_report(request, store, "score", workers).failed:
        raise Exit(1)
