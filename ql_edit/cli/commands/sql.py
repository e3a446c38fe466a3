"""`ql sql`"""

import sys
from typing import Annotated, Literal

from typer import Argument, Exit, Option

from flows.defaults import DEFAULT_STORE
from ql_edit.cli.options import StoreOption


def command(
    sql: Annotated[str, Argument(metavar="QUERY", help="DuckDB SQL, such as 'SELECT * FROM leaderboard'.")],
    store: StoreOption = DEFAULT_STORE,
    form: Annotated[Literal["table", "csv", "json"], Option("--format", help="How to print it.")] = "table",
) -> None:
    """Query the views: current_results, results, latest, leaderboard, by_count, trend, failures, runs."""
    from storage.files import Files
    from storage.printing import FORMATS
    from storage.sql import stream

    files = Files.open(store)
    answer = stream(files, sql)
    if answer.columns:
        sys.stdout.writelines(FORMATS[form](answer))
    # A script must not take an answer that lacks a damaged file's rows for the whole.
    if files.damaged:
        raise Exit(1)
