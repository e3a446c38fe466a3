"""The load stage: each record's source, decoded."""

from dataclasses import replace

from qlcore.errors import ItemError
from qlcore.isolation import attempt
from qlcore.threads import in_threads
from storage.errors import StoreError
from tasks.common.context import ShardContext
from tasks.common.records import Record
from tasks.common.stage import stage


@stage("load")
def load(context: ShardContext, records: list[Record]) -> list[Record]:
    paths = list({record.picture.source for record in records})
    loaded = in_threads(lambda path: attempt(lambda: context.picture_at(path), (StoreError,)), paths)
    sources = dict(zip(paths, loaded, strict=True))
    return [
        record.failed("read", source)
        if isinstance(source := sources[record.picture.source], ItemError)
        else replace(record, source=source)
        for record in records
    ]
