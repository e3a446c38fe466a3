"""The score stage. It reads each result back from the store, so a new edit is scored just as an old one is."""

from dataclasses import replace
from functools import partial

from qlcore.errors import ItemError
from qlcore.isolation import attempt
from qlcore.metrics import ScoreRequest
from qlcore.portions import pixels_at_once, portions
from qlcore.stages import score_results
from qlcore.threads import in_threads, one_ahead
from storage.errors import StoreError
from storage.schemas import SCORES
from tasks.common import progress
from tasks.common.context import ShardContext
from tasks.common.keys import Keys
from tasks.common.records import Record
from tasks.common.stage import stage

SCORES_AT_ONCE = 160
"""Where memory is short, the scoring models take turns and are loaded again for each portion."""


@stage("score")
def score(context: ShardContext, records: list[Record]) -> list[Record]:
    # Two portions are held at a time.
    most_pixels = pixels_at_once(context.shard.setup.pack) // 2
    parts = portions(records, SCORES_AT_ONCE, lambda record: record.picture.pixels, most_pixels)
    scored = []
    for asked in one_ahead(lambda part: in_threads(partial(_request, context), part), parts):
        scored += [record.failed("score", one) for record, one in asked if isinstance(one, ItemError)]
        if usable := [(record, one) for record, one in asked if isinstance(one, ScoreRequest)]:
            scored += _score(context, usable)
        progress.advance("score", len(asked))
    return scored


def _request(context: ShardContext, record: Record) -> tuple[Record, ScoreRequest | ItemError]:
    assert record.source and record.target and record.edit_row
    result = attempt(partial(context.picture_at, record.edit_row["output"], alpha=True), (StoreError,))
    if isinstance(result, ItemError):
        return record, result
    return record, ScoreRequest(record.source, result, record.target, from_bank=bool(record.edit_row["donors"]))


def _score(context: ShardContext, asked: list[tuple[Record, ScoreRequest]]) -> list[Record]:
    with context.timed("score", len(asked)):
        answers = score_results(context.models, context.settings, [request for _, request in asked])
    keys, records = Keys(context.shard.setup), []
    for (record, _), scores in zip(asked, answers, strict=True):
        if isinstance(scores, ItemError):
            records.append(record.failed("score", scores))
        else:
            assert record.edit_row
            key = record.edit_row["edit_key"]
            row = {"score_key": keys.score(key), "edit_key": key, "run_id": context.shard.run_id}
            records.append(replace(record, score_row=row | scores.columns))
    context.store.commit(SCORES, [record.score_row for record in records if record.score_row])
    return records
