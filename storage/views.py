"""The SQL that turns a store's files into views."""

from storage.schemas import TABLES


def views_sql() -> str:
    return "".join(f"-- {table.name}: {', '.join(table.schema.names)}\n" for table in TABLES)
