"""The report's edits, worst first, and their thumbnails."""

import base64
import io
import math
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from PIL import Image
from rich.progress import track

from storage.sql import chosen, query
from storage.store import Row, Store

PIXELS = 320_000_000
"""Shared among the thumbnails, which keeps a page of 10,000 photographs under 100 MB."""
SIDES = (128, 512)

_EDITS = """
SELECT image, caption, instruction, kind, method, seed, label, pack, error, disagreement, source, output, attempts,
    CASE WHEN status = 'failed' THEN 'failed' WHEN success = 1 THEN 'success' WHEN edit_happened = 0
        THEN 'not edited' WHEN oa = 0 THEN 'wrong layout' ELSE 'not judged' END AS verdict,
    source_count, found_count, ap, clip_score, image_reward, kept_psnr,
    target_boxes, target_labels, found_boxes, found_labels
FROM ql_distinct(chosen)
ORDER BY status, success NULLS FIRST, oa, ap, image_reward, clip_score, image, instruction, edit_key
LIMIT $1
"""


def worst_edits(store: Store, where: str | None, limit: int) -> list[Row]:
    rows = query(store, chosen(where) + _EDITS, [limit]).to_pylist()
    for row in rows:
        for group in ("target", "found"):
            pairs = zip(row.pop(f"{group}_labels") or (), row.pop(f"{group}_boxes") or (), strict=True)
            row[f"{group}_objects"] = [[label, *(round(edge, 3) for edge in box)] for label, box in pairs]
    return rows


def thumbnails(store: Store, edits: list[Row]) -> dict[str, str | None]:
    """Each picture's path and a data URL, or None where the file is gone or damaged."""
    paths = sorted({edit[name] for edit in edits for name in ("source", "output")} - {None})
    side = min(max(math.isqrt(PIXELS // max(len(paths), 1)), SIDES[0]), SIDES[1])
    with ThreadPoolExecutor(max(store.readers, min(os.cpu_count() or 1, 8))) as pool:
        made = pool.map(partial(_thumbnail, store, side), paths)
        shown = track(made, "Thumbnails", len(paths), transient=True, disable=not sys.stdout.isatty())
        return dict(zip(paths, shown, strict=True))


def _thumbnail(store: Store, side: int, path: str) -> str | None:
    small = io.BytesIO()
    try:
        picture = Image.open(io.BytesIO(store.get(path)))
        picture.thumbnail((side, side))
        picture.save(small, "WEBP", quality=90 if side == SIDES[1] else 75, method=1)
    except OSError:
        return None
    return "data:image/webp;base64," + base64.b64encode(small.getvalue()).decode()
