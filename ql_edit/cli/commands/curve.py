"""`ql curve`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from flows.defaults import DEFAULT_PACK, DEFAULT_STORE
from ql_edit.cli import options


def command(
    manifest: options.ManifestArgument,
    instructions: options.InstructionsOption = None,
    store: options.StoreOption = DEFAULT_STORE,
    models: options.PackOption = DEFAULT_PACK,
    method: Annotated[str | None, Option("--method", metavar="NAME", help="Default: anchored.")] = None,
    vary: Annotated[
        list[str] | None,
        Option(
            "--vary",
            metavar="NAME=A,B,...",
            help="A setting and its values. Default: fine-tuning steps, the guided share and sampling steps.",
        ),
    ] = None,
    seeds: options.SeedsOption = "0",
    assignments: options.SetOption = None,
    config: options.ConfigOption = None,
    limit: options.LimitOption = None,
    workers: options.WorkersOption = 0,
    out: options.OutOption = Path("ql-curve"),
) -> None:
    """Draw quality against cost on your own pictures, to find how little work is enough."""
    from ql_edit.cli.launch import finish_study, session
    from ql_edit.studies.curve import curve, sweeps
    from qlcore.errors import Refused
    from tasks.common.request import RunRequest, check

    settings = options.chosen_settings(config, assignments)
    request = RunRequest(
        manifest=manifest,
        instructions=instructions,
        models=models,
        methods=method,
        seeds=seeds,
        settings=settings,
        limit=limit,
    )
    order = check(request)
    if len(order.methods) > 1:
        raise Refused(f"A curve is of one method, not of {method}. Draw one for each.")
    points = sweeps(request, order, vary or [])
    with session(store, *(point.request for sweep in points.values() for point in sweep)):
        summaries = curve(points, order, store, workers, options.made_folder(out))
    finish_study(out / "curve.md", summaries)
