"""Writing an export folder."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ql_edit.export.formats import FORMATS
from ql_edit.export.samples import PROVENANCE, SPLITS, Sample, load, select, split_sources
from qlcore.errors import Refused
from storage.printing import as_csv
from storage.sql import Answer
from storage.store import Row, Store


def export(
    store: Store, out: Path, form: str, where: str | None = None, *, unsuccessful: bool = False, val_share: float = 0.2
) -> list[Sample]:
    # Files left from another export could put one source on both sides of the split.
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise Refused(f"{out} already holds something. Give a new or empty folder with --out.")
    rows = select(store, where, unsuccessful)
    try:
        return _write(store, out, form, rows, val_share)
    except BaseException as error:
        # Half an export looks like a whole one, and would block the next try.
        for part in ("images", "labels", "annotations"):
            shutil.rmtree(out / part, ignore_errors=True)
        if isinstance(error, OSError):
            raise Refused(f"Cannot write the export to {out} ({error}). Give another folder with --out.") from None
        raise


def _write(store: Store, out: Path, form: str, rows: list[Row], val_share: float) -> list[Sample]:
    sides = split_sources({row["image_key"] for row in rows}, val_share)
    for split in SPLITS:
        (out / "images" / split).mkdir(parents=True)

    def copy(row: Row) -> Sample:
        sample, png = load(store, row, sides[row["image_key"]])
        (out / _picture(sample)).write_bytes(png)
        return sample

    with ThreadPoolExecutor(store.readers) as pool:
        samples = list(pool.map(copy, rows))
    classes = sorted({one.label for sample in samples for one in sample.objects})
    origins = ((_picture(sample), *(sample.origin[name] for name in PROVENANCE)) for sample in samples)
    listing = "".join(as_csv(Answer(["file", *PROVENANCE], origins)))
    for path, text in (*FORMATS[form](samples, classes), ("edits.csv", listing)):
        (out / path).parent.mkdir(parents=True, exist_ok=True)
        (out / path).write_text(text, "utf-8", newline="")
    return samples


def _picture(sample: Sample) -> str:
    return f"images/{sample.split}/{sample.name}.png"
