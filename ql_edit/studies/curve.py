"""Quality against cost, as one setting at a time is varied."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ql_edit.runner import run
from ql_edit.studies.ablations import varied
from ql_edit.studies.tables import markdown, notes_of, with_interval
from qlcore.errors import Refused
from qlcore.settings import Settings, parse_assignments
from qlcore.settings.dotted import dotted
from storage.sql import query
from storage.store import Row, Store
from tasks.common.keys import settings_of
from tasks.common.request import CheckedRequest, RunRequest
from tasks.common.summary import Summary

PREFACE = """# Quality against cost: {method} on the {pack} pack

Each line changes one setting. Success and OA are percentages, with 95% intervals. Seconds are for one picture: its
fine-tune and all of its edits, as they were timed when first made, without loading models or scoring.
"""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Point:
    value: str
    request: RunRequest


def sweeps(checked: CheckedRequest, asked: Sequence[str]) -> dict[str, list[Point]]:
    """The points of each setting: those asked for, as in `finetune.steps=50,200`, or else the usual ones."""
    [(name, method)] = checked.methods.items()
    values = {setting: (listed or "").split(",") for setting, listed in parse_assignments(asked).items()}
    current = dict(dotted(checked.setup.settings.model_dump()))
    depends = settings_of(checked.setup.pack, checked.setup.settings, method)
    for setting in values.keys() & current.keys() - depends.keys():
        raise Refused(f"The results of {name} do not depend on {setting}. They do on {', '.join(depends)}.")
    if not values:
        values = {setting: usual for setting, usual in _usual(checked.setup.settings).items() if setting in depends}
    if not values:
        raise Refused(f"{name} has no usual settings to vary. Name one with --vary.")
    return {
        setting: [
            Point(value, varied(checked.request, {setting: value})) for value in dict.fromkeys(map(str.strip, listed))
        ]
        for setting, listed in values.items()
    }


def curve(
    points: Mapping[str, list[Point]], checked: CheckedRequest, url: str, workers: int, out: Path
) -> list[Summary]:
    """Writes `out`/curve.md and curve.png anew after each setting."""
    summaries = []
    measured: dict[str, dict[str, Row]] = {}
    for setting, sweep in points.items():
        measured[setting] = {}
        for point in sweep:
            summaries.append(run(point.request, url, "curve", workers))
            log.info("%s=%s: %s.", setting, point.value, summaries[-1])
            measured[setting][point.value] = _measure(Store.open(url), summaries[-1].run_id)
        text = PREFACE.format(method=next(iter(checked.methods)), pack=checked.setup.pack.name)
        text += "".join(f"\n{_table(name, rows)}" for name, rows in measured.items())
        (out / "curve.md").write_text(text + "\n![Success against seconds](curve.png)\n" + notes_of(summaries), "utf-8")
        _draw(measured, out / "curve.png")
    return summaries


def _usual(settings: Settings) -> dict[str, list[str]]:
    def shares(whole: int, *parts: float) -> list[str]:
        return [str(max(round(whole * part), 1)) for part in parts]

    sampling = {"edit": settings.edit.steps, "anchored": settings.anchored.steps}
    return {
        "finetune.steps": ["0", *shares(settings.finetune.steps, 0.1, 0.25, 0.5, 1)],
        **{f"{name}.guided_share": ["0", "0.25", "0.5", "1"] for name in sampling},
        **{f"{name}.steps": shares(steps, 0.25, 0.5, 1, 1.5) for name, steps in sampling.items()},
    }


def _measure(store: Store, run_id: str) -> Row:
    sql = """
        WITH run AS (SELECT * REPLACE ('all' AS kind) FROM results WHERE run_id = $1),
        made AS (SELECT DISTINCT edit_key, layout_key, adapter_key, seconds, unet_passes FROM run WHERE status = 'ok'),
        cost AS (
            SELECT count(DISTINCT layout_key) AS pictures, sum(seconds) AS editing, avg(unet_passes) AS passes,
                (SELECT coalesce(sum(seconds), 0) FROM adapters SEMI JOIN made USING (adapter_key)) AS training
            FROM made
        )
        SELECT board.*, passes, training / pictures AS training, editing / pictures AS editing,
            (training + editing) / pictures AS seconds
        FROM leaderboard_of(run) board, cost
    """
    [row] = query(store, sql, [run_id]).to_pylist()
    return row


def _table(setting: str, rows: Mapping[str, Row]) -> str:
    def number(value: Any, form: str) -> str:
        return "" if value is None else format(value, form)

    header = [setting, "Success", "OA", "Fine-tune s", "Edits s", "UNet passes an edit", "n", "Failed"]
    lines = [
        [
            value,
            *(with_interval(row, metric) for metric in ("success", "oa")),
            *(number(row[name], form) for name, form in (("training", ".2f"), ("editing", ".2f"), ("passes", ".1f"))),
            *(str(row[name]) for name in ("n", "failed")),
        ]
        for value, row in rows.items()
    ]
    return markdown(header, lines)


def _draw(measured: Mapping[str, Mapping[str, Row]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((4.2 * len(measured), 3.6), dpi=130, layout="constrained")
    panels = figure.subplots(1, len(measured), sharey=True, squeeze=False)[0]
    for panel, (setting, by_value) in zip(panels, measured.items(), strict=True):
        rows = {value: row for value, row in by_value.items() if None not in (row["seconds"], row["success"])}
        x, y, low, high = (
            [row[name] for row in rows.values()] for name in ("seconds", "success", "success_low", "success_high")
        )
        panel.vlines(x, low, high, color="lightsteelblue")
        panel.plot(x, y, "o-")
        for value, *place in zip(rows, x, y, strict=True):
            panel.annotate(value, place, xytext=(4, -12), textcoords="offset points", parse_math=False)
        panel.set(title=setting, xlabel="seconds a picture", ylim=(-8, 104))
        panel.set_xlim(0, 1.15 * max(x, default=1))
    panels[0].set_ylabel("success, %")
    figure.savefig(path)
