"""Times the reading of large inputs, and the refusal of oversized ones, under a memory cap.

python benchmarks/inputs.py
"""

import json
import multiprocessing
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from qlcore.errors import ItemError, Refused
from qlcore.images import SUFFIXES, decode
from qlcore.inputs import read_instructions, read_manifest, read_source
from qlcore.limits import MAX_ROWS

CAP_BYTES = 2 * 2**30
WORDS = ("add two", "remove one", "turn them into cats", "put them on a beach", "make it seven")


def rows(pictures: int) -> list[tuple[str, str, str]]:
    listed = [(f"{number}.jpg", f"{number % 10 + 1} dogs", words) for number in range(pictures) for words in WORDS]
    return [("image", "caption", "instruction"), *listed]


def write_csv(path: Path, pictures: int) -> None:
    path.write_text("\n".join(map(",".join, rows(pictures))))


def write_xlsx(path: Path) -> None:
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in rows(5000):
        sheet.append(row)
    book.save(path)


def write_hole(path: Path) -> None:
    with path.open("wb") as file:
        file.truncate(8 * 2**30)


CASES: dict[str, Callable[[Path], object]] = {
    "25,000 rows.csv": lambda path: write_csv(path, 5000),
    "25,000 rows.xlsx": write_xlsx,
    "200,000 rows.csv": lambda path: write_csv(path, MAX_ROWS // len(WORDS)),
    "2,000,000 rows.csv": lambda path: write_csv(path, 2_000_000 // len(WORDS)),
    "2,000,000 rows.json": lambda path: path.write_text(json.dumps([{"image": f"{n}.jpg"} for n in range(2_000_000)])),
    "8 GiB.csv": write_hole,
    "120 megapixels.jpg": lambda path: Image.new("RGB", (12_600, 9_500)).save(path),
    "120 megapixels with alpha.png": lambda path: Image.new("RGBA", (12_600, 9_500)).save(path, compress_level=1),
    "400 megapixels.png": lambda path: Image.new("L", (20_000, 20_000)).save(path, compress_level=1),
}


def write(path: Path) -> None:
    CASES[path.name](path)


def read(path: Path) -> str:
    resource.setrlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))
    began, outcome = time.perf_counter(), "read"
    try:
        if path.suffix in SUFFIXES:
            decode(read_source(str(path)), path.name)
        else:
            read_instructions(None, read_manifest(str(path)))
    except (Refused, ItemError):
        outcome = "refused"
    peak_mib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    return f"| {path.name} | {outcome} | {time.perf_counter() - began:.1f} | {peak_mib} |"


def main() -> None:
    print("| File | Outcome | Seconds | Peak MiB |\n| --- | --- | ---: | ---: |")
    # A new process for each step, so that a peak is that of one reading.
    fresh = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    with TemporaryDirectory() as folder, fresh:
        for name in CASES:
            fresh.submit(write, Path(folder, name)).result()
            print(fresh.submit(read, Path(folder, name)).result(), flush=True)


if __name__ == "__main__":
    main()
