"""The SQL that defines a store's views."""

import re
from functools import cache
from pathlib import Path

from storage.metrics import RANKED

VIEWS_FILE = "views.sql"

_DEFINED = re.compile(r"CREATE OR REPLACE (?:VIEW|MACRO) (\w+)")
_CATALOG = re.compile(r"(?i)\b(show|describe|pragma|call|export|information_schema|pg_\w+|sqlite_\w+|duckdb_\w+)\b")


def views_for(query: str) -> str:
    """Only the definitions that a query can reach, since making them all takes longer than most queries."""
    if _CATALOG.search(query):
        return views_sql()
    words, needed = _words(query), []
    # Each uses only those before it.
    for statement in reversed(re.sub(r"--.*", "", views_sql()).split(";")):
        if not (defined := _DEFINED.search(statement)) or defined[1] in words:
            needed.append(statement)
            words |= _words(re.sub(r"'\w+'", "", statement))
    return ";".join(reversed(needed))


def _words(sql: str) -> set[str]:
    return set(re.findall(r"\w+", sql.lower()))


@cache
def views_sql() -> str:
    """The template with each {{ list item }} written out for every ranked metric, as $name and $scale."""

    def for_each_metric(found: re.Match[str]) -> str:
        item = found[1].strip()
        return ", ".join(item.replace("$name", m.column).replace("$scale", "100" if m.share else "1") for m in RANKED)

    template = Path(__file__).with_name(VIEWS_FILE).read_text("utf-8")
    return re.sub(r"\{\{(.*?)\}\}", for_each_metric, template, flags=re.DOTALL)
