"""`ql compact`"""

from flows.defaults import DEFAULT_STORE
from ql_edit.cli.options import StoreOption


def command(store: StoreOption = DEFAULT_STORE) -> None:
    """Merge a store's small files so that queries are quick. Safe during a run."""
    from storage.compaction import compact, sweep
    from storage.store import Store

    opened = Store.open(store)
    merged = [table for table in compact(opened) if table.files_after < table.files_before]
    for table in merged:
        print(f"{table.table}: {table.files_before} files merged into {table.files_after}")
    if swept := sweep(opened):
        print(f"Deleted {swept} half-written files.")
    if not merged:
        print("Nothing to merge.")
