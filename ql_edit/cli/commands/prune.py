"""`ql prune`"""

import re
from collections import defaultdict
from datetime import timedelta
from typing import Annotated

from typer import Option

from flows.defaults import DEFAULT_STORE
from ql_edit.cli.options import StoreOption
from qlcore.errors import Refused

UNITS = {"s": "seconds", "h": "hours", "d": "days", "w": "weeks"}


def command(
    store: StoreOption = DEFAULT_STORE,
    older_than: Annotated[
        str | None,
        Option(
            "--older-than", metavar="AGE", help="Also what no run has asked for in this time, as in 12h, 30d or 8w."
        ),
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="List the files, and delete nothing.")] = False,
) -> None:
    """Delete superseded and rejected results, and unused sources and adapters. Rows and approved results stay."""
    from rich.filesize import decimal

    from storage.prune import prune
    from storage.store import Store

    age = None if older_than is None else _age(older_than)
    freed = prune(Store.open(store), age, dry_run=dry_run)
    groups = defaultdict(list)
    for path, size, reason in freed:
        groups[path.partition("/")[0], reason].append(size)
        if dry_run:
            print(f"{path}  {reason}")
    for (folder, reason), sizes in sorted(groups.items()):
        print(f"{folder}, {reason}: {len(sizes):,} ({decimal(sum(sizes))})")
    total = decimal(sum(file.size for file in freed))
    print(f"{'Would free' if dry_run else 'Freed'} {total}." if freed else "Nothing to free.")


def _age(text: str) -> timedelta:
    # There is no m, which some would mean as minutes and others as months.
    if not (found := re.fullmatch(r"(\d{1,8}(?:\.\d+)?) *([shdw])", text.strip().lower())):
        raise Refused(f"Cannot read the age {text!r}. Give a number and one of s, h, d and w, as in 30d.")
    return timedelta(**{UNITS[found[2]]: float(found[1])})
