"""`ql bench`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from flows.defaults import DEFAULT_PACK, DEFAULT_STORE
from ql_edit.cli import options
from qlcore.errors import Refused, unknown


def command(
    manifest: options.ManifestArgument,
    instructions: options.InstructionsOption = None,
    store: options.StoreOption = DEFAULT_STORE,
    models: options.PackOption = DEFAULT_PACK,
    parts: Annotated[
        str | None,
        Option("--parts", metavar="NAME,...", help="Of table, modules, site, lambda and maps. Default: all."),
    ] = None,
    methods: Annotated[
        str | None, Option("--methods", metavar="NAME,...", help="Of Table 1. Default: all but editor:NAME.")
    ] = None,
    seeds: options.SeedsOption = "0",
    assignments: options.SetOption = None,
    config: options.ConfigOption = None,
    limit: options.LimitOption = None,
    workers: options.WorkersOption = 0,
    out: options.OutOption = Path("ql-bench"),
) -> None:
    """Make the paper's Table 1 and ablations on a data set, such as one from `ql dataset`."""
    from ql_edit.cli.launch import finish_study, session
    from ql_edit.studies.ablations import studies
    from ql_edit.studies.bench import bench
    from qlcore.pack import load_pack
    from tasks.common.request import RunRequest, listed

    settings = options.chosen_settings(config, assignments)
    every = studies(
        RunRequest(
            manifest=manifest,
            instructions=instructions,
            models=models,
            methods=methods,
            seeds=seeds,
            settings=settings,
            limit=limit,
        )
    )
    names = list(every) if parts is None else listed(parts, "parts")
    for name in set(names) - every.keys():
        raise Refused(unknown("part", name, every))
    chosen = {name: every[name] for name in names}
    with session(store, *(request for study in chosen.values() for request in study.requests.values())):
        summaries = bench(chosen, load_pack(models).name, store, workers, options.made_folder(out))
    finish_study(out / "bench.md", summaries)
