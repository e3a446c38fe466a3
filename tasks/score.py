"""The score stage. It reads each result back from the store, so a new edit is scored just as an old one is."""

from dataclasses import asdict
from functools import partial

from qlcore.errors import ItemError
from qlcore.metrics import ScoreRequest, score_edits
from qlcore.threads import in_threads, one_ahead
from storage.schemas import SCORES
from tasks.common import progress
from tasks.common.context import ShardContext
from tasks.common.shard import Item, Picture, portions
from tasks.common.stage import stage

SCORES_AT_ONCE = 160
"""Where memory is short, the scoring models take turns and are loaded again for each portion."""


@stage("score")
def score(context: ShardContext) -> None:
    results = context.results
    asked = results.open_items(context.shard.pictures)
    context.load(picture for picture, _ in asked)
    # Two portions are held at a time.
    parts = portions(asked, SCORES_AT_ONCE, lambda pair: 2 * pair[0].pixels)
    for jobs in one_ahead(partial(_jobs, context), parts):
        if not jobs:
            continue
        with context.timed("score", len(jobs)):
            scored = score_edits(context.models, context.settings, [job for _, job in jobs])
        rows = []
        for (item, _), scores in zip(jobs, scored, strict=True):
            if isinstance(scores, ItemError):
                results.fail(item.score_key, "score", scores)
            else:
                rows.append(
                    {"score_key": item.score_key, "edit_key": item.edit_key, "run_id": results.run_id} | asdict(scores)
                )
        context.store.commit(SCORES, rows)
        results.scores |= {row["score_key"]: row for row in rows}
        progress.advance("score", len(jobs))


def _jobs(context: ShardContext, asked: list[tuple[Picture, Item]]) -> list[tuple[Item, ScoreRequest]]:
    def job(pair: tuple[Picture, Item]) -> tuple[Item, ScoreRequest] | None:
        picture, item = pair
        try:
            result = context.picture_at(context.results.edits[item.edit_key]["output"])
        except ItemError as error:
            context.results.fail(item.score_key, "score", error)
            return None
        return item, ScoreRequest(context.sources[picture.layout_key], result, context.targets[item.edit_key])

    return [pair for pair in in_threads(job, asked) if pair]
