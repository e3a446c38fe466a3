"""`ql curve`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from flows import options


def command(
    manifest: options.ManifestArgument,
    instructions: options.InstructionsOption = None,
    store: options.StoreOption = options.DEFAULT_STORE,
    models: options.PackOption = options.DEFAULT_PACK,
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
    from flows.launch import finish_study, session
    from flows.studies.curve import curve, sweeps
    from qlcore.errors import Refused
    from tasks.job import Job, check

    settings = options.chosen_settings(config, assignments)
    job = Job(
        manifest=manifest,
        instructions=instructions,
        models=models,
        methods=method,
        seeds=seeds,
        settings=settings,
        limit=limit,
    )
    order = check(job)
    if len(order.methods) > 1:
        raise Refused(f"A curve is of one method, not of {method}. Draw one for each.")
    points = sweeps(job, order, vary or [])
    with session(store, *(point.job for sweep in points.values() for point in sweep)):
        summaries = curve(points, order, store, workers, options.made_folder(out))
    finish_study(out / "curve.md", summaries)
