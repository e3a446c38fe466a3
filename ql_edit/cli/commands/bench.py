"""`ql bench`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from ql_edit.cli.options import OutOption, made_folder
from ql_edit.cli.run_options import RunOptions, with_run_options
from qlcore.errors import Refused, unknown


@with_run_options()
def command(
    options: RunOptions,
    parts: Annotated[
        str | None,
        Option("--parts", metavar="NAME,...", help="Of table, modules, site, lambda and maps. Default: all."),
    ] = None,
    methods: Annotated[
        str | None, Option("--methods", metavar="NAME,...", help="Of Table 1. Default: all but editor:NAME.")
    ] = None,
    out: OutOption = Path("ql-bench"),
) -> None:
    """Make the paper's Table 1 and ablations on a data set, such as one from `ql dataset`."""
    from ql_edit.cli.launch import finish_study, session
    from ql_edit.studies.ablations import studies
    from ql_edit.studies.bench import bench
    from qlcore.pack import load_pack
    from tasks.common.request import check, listed

    every = studies(options.request(methods=methods))
    names = list(every) if parts is None else listed(parts, "parts")
    for name in set(names) - every.keys():
        raise Refused(unknown("part", name, every))
    chosen = {name: every[name] for name in names}
    # A part that would be refused must not wait for hours of the others.
    for study in chosen.values():
        for request in study.requests.values():
            check(request)
    with session():
        summaries = bench(chosen, load_pack(options.models).name, options.store, options.workers, made_folder(out))
    finish_study(out / "bench.md", summaries)
