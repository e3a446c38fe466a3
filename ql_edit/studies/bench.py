"""Running the benchmark's parts and writing them up."""

import logging
from collections.abc import Mapping
from pathlib import Path

from ql_edit.runner import run
from ql_edit.studies import figures
from ql_edit.studies.ablations import Study
from ql_edit.studies.tables import notes_of, tables_by_kind
from storage.leaderboard import leaderboard
from storage.store import Store
from tasks.common.summary import Summary

PREFACE = """# Benchmark on the {pack} pack

OA, AP and success are percentages. Brackets hold 95% intervals from resampling pictures. A failed edit counts against
success, and is left out of the other columns.
"""

log = logging.getLogger(__name__)


def bench(studies: Mapping[str, Study], pack: str, url: str, workers: int, out: Path) -> list[Summary]:
    """Writes `out`/bench.md anew after each part, so that a benchmark that is cut short leaves what it has."""
    text, summaries = PREFACE.format(pack=pack), []
    for part, study in studies.items():
        runs = {}
        for name, request in study.requests.items():
            summaries.append(run(request, url, "bench", workers))
            runs[name] = summaries[-1].run_id
            log.info("%s: %s.", f"{part} {name}".strip(), summaries[-1])
        store = Store.open(url)
        text += f"\n## {study.title}\n"
        if part == "maps":
            figure = figures.attention(store, {name: (runs[name], request) for name, request in study.requests.items()})
        else:
            # Table 1 is one run of many methods, and an ablation many runs of one.
            rows = [(name, run_id, row) for name, run_id in runs.items() for row in leaderboard(store, [run_id])]
            named = {name or row["method"]: (run_id, row["method"]) for name, run_id, row in rows}
            groups = {key: [row for name, _, row in rows if (name or row["method"]) == key] for key in named}
            text += "\n" + tables_by_kind(study.varied, groups)
            figure = figures.comparison(store, named)
        if figure:
            figure.save(out / f"{part}.png")
            text += f"\n![{study.title}]({part}.png)\n"
        (out / "bench.md").write_text(text + notes_of(summaries), "utf-8")
    return summaries
