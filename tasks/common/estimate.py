"""How long a plan's work will take, going by the store's timings."""

from storage.sql import query
from storage.store import Store
from tasks.plan import Work

RECENT = 50
"""Timings of each stage that count."""


def estimate(store: Store | None, pack: str, work: Work) -> list[tuple[str, int, float | None]]:
    """Each stage's name, its items left, and its seconds, or None where the store has never seen it run."""
    rates = _rates(store, pack) if store else {}
    stages = [
        ("detect", ("detect", None), work.detect, work.detect),
        ("fine-tune", ("finetune", None), work.finetune, work.image_steps),
        *((f"edit with {method}", ("edit", method), n, n) for method, n in work.edit.items()),
        ("score", ("score", None), work.score, work.score),
    ]
    return [(name, items, units * rates[key] if key in rates else None) for name, key, items, units in stages if items]


def _rates(store: Store, pack: str) -> dict[tuple[str, str | None], float]:
    """Seconds a unit, on the device that was used last."""
    sql = """
        SELECT stage, method, sum(seconds) / sum(units) AS rate FROM (
            FROM timings WHERE pack = $1 AND units > 0
            QUALIFY device = arg_max(device, written_at) OVER ()
                AND row_number() OVER (PARTITION BY device, stage, method ORDER BY written_at DESC) <= $2
        ) GROUP BY ALL
    """
    return {(row["stage"], row["method"]): row["rate"] for row in query(store, sql, [pack, RECENT]).to_pylist()}
