"""`ql export`"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from flows.defaults import DEFAULT_STORE
from ql_edit.cli.options import StoreOption


def command(
    form: Annotated[Literal["coco", "yolo"], Option("--format", help="The labels' format.")],
    out: Annotated[Path, Option("--out", metavar="FOLDER", help="A new or empty folder.")] = Path("ql-export"),
    store: StoreOption = DEFAULT_STORE,
    where: Annotated[
        str | None, Option("--where", metavar="SQL", help="Narrow it to rows of `results`, as in \"kind = 'class'\".")
    ] = None,
    unsuccessful: Annotated[
        bool,
        Option("--include-unsuccessful", help="Also take edits that the judge rejected. Their labels may be wrong."),
    ] = False,
    val_share: Annotated[
        float, Option("--val-share", metavar="0..1", min=0, max=1, help="The share of sources kept for validation.")
    ] = 0.2,
) -> None:
    """Write the successful edits, with box labels, as a data set to train a detector on."""
    from collections import Counter

    from ql_edit.export.folder import export
    from storage.store import Store

    samples = export(Store.open(store), out, form, where, unsuccessful=unsuccessful, val_share=val_share)
    splits = Counter(sample.split for sample in samples)
    labels = sum(len(sample.objects) for sample in samples)
    print(f"Wrote {out}: {splits['train']:,} training and {splits['val']:,} validation pictures, {labels:,} labels.")
    if 0 < val_share < 1 and len(splits) == 1:
        print("They are all edits of one source, which cannot be split. Export more sources to get a validation set.")
