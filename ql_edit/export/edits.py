"""Copying edits from the store into a data set."""

from collections import defaultdict
from collections.abc import Iterator
from urllib.parse import quote

from ql_edit.export import samples
from ql_edit.export.formats.writer import Place, Writer
from ql_edit.export.output import Summary, encoded
from ql_edit.export.selection import (
    DAMAGED,
    Selection,
)
from qlcore.inputs.urls import stem
from qlcore.threads import in_threads
from storage.errors import Damaged
from storage.schemas import EDITS
from storage.store import Row, Store

_MASKS_AT_ONCE = 2048
_SAMPLES_AT_ONCE = 32


def write_edits(store: Store, selection: Selection, writer: Writer, summary: Summary) -> Iterator[tuple[str, Row]]:
    """Each edit is one file, which is listed for every name that its source has."""
    same = defaultdict(list)
    for row in selection.rows:
        same[row["edit_key"]].append(row)
    rows = [group[0] for group in same.values()]
    masks: dict[str, Row] = {}
    for start in range(0, len(rows), _SAMPLES_AT_ONCE):
        if start % _MASKS_AT_ONCE == 0 and writer.shape != "box":
            keys = [row["edit_key"] for row in rows[start : start + _MASKS_AT_ONCE]]
            masks = store.lookup(EDITS, keys, ["result_masks"])
        batch = rows[start : start + _SAMPLES_AT_ONCE]
        some = [(row, masks.get(row["edit_key"], {}).get("result_masks")) for row in batch]
        for (row, _), done in zip(some, in_threads(lambda job: _write_picture(store, writer, *job), some), strict=True):
            if isinstance(done, str):
                selection.left_out[done] += len(same[row["edit_key"]])
                continue
            place, sample = done
            writer.add(place, sample)
            summary.edits[place.split] += 1
            summary.labels.update(one.label for one in sample.objects if not one.crowd)
            summary.rows.append(row)
            yield from ((place.path, named) for named in same[row["edit_key"]])


def _write_picture(
    store: Store, writer: Writer, row: Row, masks: list[bytes | None] | None
) -> tuple[Place, samples.Sample] | str:
    """Or the reason not to."""
    try:
        png = store.get(row["output"])
        sample = samples.edited(store, row, png, masks, outlined=writer.shape != "box")
    except (FileNotFoundError, Damaged):
        return DAMAGED
    if writer.shape in ("polygon", "mask") and any(one.record is None and one.mask is None for one in sample.objects):
        return "that have an object whose outline is not known, in a data set of outlines"
    name, ending = quote(row["edit_key"], safe=""), writer.suffix(sample.source)
    if writer.mirrored:
        name = f"{stem(sample.source['path']).encode()[:200].decode(errors='ignore')}_{name[:12]}"
    place = writer.place(name, ending, row["split"], sample.source)
    if writer.output.path(place.path).exists():
        return "that the source already holds"
    writer.output.write(place.path, encoded(png, ending, opaque=True))
    return place, sample
