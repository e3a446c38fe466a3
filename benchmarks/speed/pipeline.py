"""The default method timed through `ql run`, with Prefect, the store, and repair where the detector allows it."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from benchmarks.commands import ql
from benchmarks.speed import ours
from benchmarks.speed.timing import Row
from qlcore.canvas import Size
from storage.sql import query
from storage.store import Store

PICTURES, EDITS, MOST_STEPS = 100, 500, 2100
"""The paper's whole job."""
STAGES = {"detect": "a picture", "finetune": "an image-step, set-up included", "edit": "an edit", "score": "an edit"}
RATES = """
    SELECT stage, list(each ORDER BY shard) AS shards
    FROM (SELECT stage, shard, 1000 * sum(seconds) / sum(units) AS each FROM timings WHERE units > 0 GROUP BY ALL)
    GROUP BY stage
"""
TOTALS = """
    SELECT count(*) AS edits, avg(unet_passes) AS passes, (SELECT sum(seconds) FROM timings) AS in_stages,
        (SELECT sum(units) FROM timings WHERE stage = 'finetune') AS image_steps,
        sum(repair_passes) / sum(unet_passes - repair_passes) AS repair
    FROM latest
"""


def through_ql_run(root: Path, pack: str, changes: Mapping[str, Any], shard: int, size: Size) -> Iterator[Row]:
    """Two shards: the first pays for compiling and first use, and the second shows the rate of a long run."""
    manifest = _write_inputs(root / "pictures", 2 * shard, size)
    config = root / "settings.yaml"
    config.write_text(json.dumps({"runtime.shard": shard, **changes}))
    usage = ql("run", manifest, "--models", pack, "--store", root / "store", "--config", config)

    store = Store.open(root / "store")
    rates = {row["stage"]: row["shards"] for row in query(store, RATES).to_pylist()}
    [totals] = query(store, TOTALS).to_pylist()
    yield (
        f"`ql run`: {2 * shard} pictures of {size[0]} x {size[1]}, {totals['edits']} edits",
        f"{usage.seconds:.0f} s, {usage.seconds - totals['in_stages']:.0f} s of it outside the stages; "
        f"peak {usage.mebibytes:,.0f} MiB",
    )
    for stage, unit in STAGES.items():
        if stage in rates:
            yield f"`ql run`: {stage}, by shard", ", ".join(f"{each:.1f}" for each in rates[stage]) + f" ms {unit}"
    yield "`ql run`: UNet passes", f"{totals['passes']:.1f} an edit; repair adds {totals['repair'] or 0:.1%}"
    steps = (totals["image_steps"] or 0) / (2 * shard)
    for assumed in dict.fromkeys((steps, MOST_STEPS)):
        further = {"detect": PICTURES - 2 * shard, "finetune": PICTURES * assumed - 2 * shard * steps}
        further |= dict.fromkeys(("edit", "score"), EDITS - totals["edits"])
        total = usage.seconds + sum(
            count * rates[stage][-1] / 1000 for stage, count in further.items() if stage in rates
        )
        yield f"{PICTURES} pictures at {assumed:.0f} steps and {EDITS} edits, extrapolated", f"{total / 60:.1f} min"


def _write_inputs(folder: Path, count: int, size: Size) -> Path:
    """The boxes are given, since a random detector finds none."""
    folder.mkdir()
    lines = []
    for index in range(count):
        sample = ours.sample(index, size)
        sample.picture.save(folder / f"{index}.jpg", quality=95)
        boxes = [one.box for one in sample.layout.objects]
        lines.append(json.dumps({"image": f"{index}.jpg", "caption": sample.layout.caption, "boxes": boxes}))
    (folder / "instructions.txt").write_text("\n".join(ours.INSTRUCTIONS))
    manifest = folder / "manifest.jsonl"
    manifest.write_text("\n".join(lines))
    return manifest
