"""The score stage. It reads each result back from the store, so a new edit is scored just as an old one is."""

from dataclasses import asdict
from functools import partial

from qlcore.errors import ItemError
from qlcore.metrics import ScoreJob, score_edits
from qlcore.threads import in_threads, one_ahead
from storage.schemas import SCORES
from tasks import progress
from tasks.shard import Item, Picture, portions
from tasks.stage import stage
from tasks.workbench import Workbench

SCORES_AT_ONCE = 160
"""Where memory is short, the scoring models take turns and are loaded again for each portion."""


@stage("score")
def score(bench: Workbench) -> None:
    ledger = bench.ledger
    asked = ledger.open_items(bench.shard.pictures)
    bench.load(picture for picture, _ in asked)
    # Two portions are held at a time.
    parts = portions(asked, SCORES_AT_ONCE, lambda pair: 2 * pair[0].pixels)
    for jobs in one_ahead(partial(_jobs, bench), parts):
        if not jobs:
            continue
        with bench.timed("score", len(jobs)):
            results = score_edits(bench.models, bench.settings, [job for _, job in jobs])
        rows = []
        for (item, _), scores in zip(jobs, results, strict=True):
            if isinstance(scores, ItemError):
                ledger.fail(item.score_key, "score", scores)
            else:
                rows.append(
                    {"score_key": item.score_key, "edit_key": item.edit_key, "run_id": ledger.run_id} | asdict(scores)
                )
        bench.store.commit(SCORES, rows)
        ledger.scores |= {row["score_key"]: row for row in rows}
        progress.advance("score", len(jobs))


def _jobs(bench: Workbench, asked: list[tuple[Picture, Item]]) -> list[tuple[Item, ScoreJob]]:
    def job(pair: tuple[Picture, Item]) -> tuple[Item, ScoreJob] | None:
        picture, item = pair
        try:
            result = bench.picture_at(bench.ledger.edits[item.edit_key]["output"])
        except ItemError as error:
            bench.ledger.fail(item.score_key, "score", error)
            return None
        return item, ScoreJob(bench.sources[picture.layout_key], result, bench.targets[item.edit_key])

    return [pair for pair in in_threads(job, asked) if pair]
