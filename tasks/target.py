"""The target stage: the layout that each result must have."""

from dataclasses import replace

from qlcore.errors import ItemError
from qlcore.isolation import attempt
from qlcore.planner import plan_target
from qlcore.threads import in_threads
from tasks.common.context import ShardContext
from tasks.common.records import Record
from tasks.common.stage import stage


@stage("target")
def target(context: ShardContext, records: list[Record]) -> list[Record]:
    return in_threads(_with_target, records)


def _with_target(record: Record) -> Record:
    item, layout = record.item, record.layout
    assert layout
    planned = attempt(lambda: plan_target(layout, item.edit, item.seed, item.place, record.source))
    return record.failed("plan", planned) if isinstance(planned, ItemError) else replace(record, target=planned)
