"""`ql curve`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from ql_edit.cli.options import OutOption, made_folder
from ql_edit.cli.run_options import RunOptions, with_run_options
from qlcore.errors import Refused


@with_run_options()
def command(
    options: RunOptions,
    method: Annotated[str | None, Option("--method", metavar="NAME", help="Default: anchored.")] = None,
    vary: Annotated[
        list[str] | None,
        Option(
            "--vary",
            metavar="NAME=A,B,...",
            help="A setting and its values. Default: fine-tuning steps, the guided share and sampling steps.",
        ),
    ] = None,
    out: OutOption = Path("ql-curve"),
) -> None:
    """Draw quality against cost on your own pictures, to find how little work is enough."""
    from ql_edit.cli.launch import finish_study, session
    from ql_edit.studies.curve import curve, sweeps
    from tasks.common.request import check

    checked = check(options.request(methods=method))
    if len(checked.methods) > 1:
        raise Refused(f"A curve is of one method, not of {method}. Draw one for each.")
    points = sweeps(checked, vary or [])
    # A value that would be refused must not wait for hours of the others.
    for sweep in points.values():
        for point in sweep:
            check(point.request, checked.instructions)
    with session():
        summaries = curve(points, checked, options.store, options.workers, made_folder(out))
    finish_study(out / "curve.md", summaries)
