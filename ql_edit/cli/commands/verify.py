"""`ql verify`"""

from typing import Annotated

from typer import Exit, Option

from flows.defaults import DEFAULT_STORE
from ql_edit.cli.options import StoreOption


def command(
    store: StoreOption = DEFAULT_STORE,
    repair: Annotated[bool, Option("--repair", help="Move damaged files to damaged/, for a run to redo.")] = False,
) -> None:
    """Check every file against its checksum, and every row against its files. Exits with 1 if it finds damage."""
    from storage.store import Store
    from storage.verify import verify

    opened = Store.open(store)
    found = verify(opened, repair=repair)
    for problem in found.problems:
        print(f"{problem.path}: {problem.cause}; {problem.remedy}.")
    print(f"Checked {found.files:,} files in {opened}. Damaged or missing: {len(found.problems):,}.")
    if found.without_checksum:
        print(
            f"{found.without_checksum:,} had no recorded checksum, and were checked for their form. "
            "`ql verify --repair` records those of pictures and adapters, and `ql compact` those of the rows it merges."
        )
    if found.known_lost:
        print(f"Lost before the last repair, and not made again yet: {found.known_lost:,}.")
    if found.problems:
        done = "The damaged files are in damaged/. Run the batch again to redo what is listed above."
        print(done if repair else "Restore them from a backup, or run `ql verify --repair` and then the batch.")
        raise Exit(1)
