"""`ql sql`"""

from typing import Annotated, Literal

from typer import Argument, Option

from flows.options import DEFAULT_STORE, StoreOption


def command(
    sql: Annotated[str, Argument(metavar="QUERY", help="DuckDB SQL, such as 'SELECT * FROM leaderboard'.")],
    store: StoreOption = DEFAULT_STORE,
    form: Annotated[Literal["table", "csv", "json"], Option("--format", help="How to print it.")] = "table",
) -> None:
    """Query the views: results, latest, leaderboard, by_count, trend, failures, runs."""
    from storage.printing import FORMATS
    from storage.sql import query
    from storage.store import Store

    for text in FORMATS[form](query(Store.open(store), sql)):
        print(text, end="")
