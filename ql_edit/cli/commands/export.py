"""`ql export`"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Exit, Option

from flows.defaults import DEFAULT_STORE
from ql_edit.cli.options import StoreOption

Form = Literal["coco", "yolo", "voc", "metadata", "images"]


def command(
    form: Annotated[Form, Option("--format", help="The labels' format, or `images` for plain pictures.")],
    out: Annotated[Path, Option("--out", metavar="FOLDER", help="A new or empty folder.")] = Path("ql-export"),
    store: StoreOption = DEFAULT_STORE,
    where: Annotated[
        str | None,
        Option("--where", metavar="SQL", help="Narrow it by columns of `results`, as in \"kind = 'class'\"."),
    ] = None,
    with_originals: Annotated[
        bool, Option("--with-originals", help="Add the source's own pictures and labels, byte for byte.")
    ] = False,
    name: Annotated[
        str | None, Option("--name", metavar="PATTERN", help="For `images`: the files' names, as in '{sku}.jpg'.")
    ] = None,
    unsuccessful: Annotated[
        bool,
        Option("--include-unsuccessful", help="Also take edits that the judge rejected. Their labels may be wrong."),
    ] = False,
    history: Annotated[
        bool, Option("--history", help="Also take edits that later runs replaced. Their labels may be wrong.")
    ] = False,
    val_share: Annotated[
        float | None,
        Option(
            "--val-share",
            metavar="0..1",
            min=0,
            max=1,
            help="Of sources without splits: the share held out. Default: 0.2.",
        ),
    ] = None,
) -> None:
    """Write the successful edits as a data set to train a detector on, or as plain pictures.

    Exits with 1 when it had to leave out files that are missing or damaged.
    """
    from ql_edit.export.folder import export
    from ql_edit.export.originals import UNREADABLE
    from ql_edit.export.selection import DAMAGED
    from storage.store import Store

    summary = export(
        Store.open(store),
        out,
        form,
        where,
        unsuccessful=unsuccessful,
        history=history,
        val_share=val_share,
        with_originals=with_originals,
        name=name,
    )
    print(*summary.lines(out), sep="\n")
    if summary.left_out[DAMAGED] or summary.left_out[UNREADABLE]:
        raise Exit(1)
