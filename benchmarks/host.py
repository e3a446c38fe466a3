"""Time the processor's part of `anchored` at 512 px, and how long a GPU would wait for it. No GPU is needed.

The mini pack answers each model call once, enlarged. In the timed runs the answers come from memory, after a sleep that
stands for the models' time. So the processor's work is measured, and that of the models is assumed.
"""

import argparse
import statistics
import time
import zlib
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Any
from unittest.mock import patch

import numpy as np
from PIL import Image

from benchmarks.speed import ours
from qlcore.detectors.detection import Role, detect
from qlcore.diffusion.pipeline import SampleRequest, generate, passes
from qlcore.methods.anchored import scripts
from qlcore.models import Models
from qlcore.pack import load_pack
from qlcore.settings import resolve
from qlcore.settings.editing import EditSettings

PICTURES, COPIES = 8, 4
"""Together a shard of the default size."""
ENLARGED = 4


class StandIn:
    """Takes the place of `paint` and `detect`."""

    def __init__(self, pass_ms: float, vae_ms: float, detect_ms: float) -> None:
        self.busy_seconds = 0.0
        self._pass_ms, self._vae_ms, self._detect_ms = pass_ms, vae_ms, detect_ms
        self._known: dict[Hashable, Any] = {}

    def generate(
        self, models: Models, settings: EditSettings, requests: Sequence[SampleRequest], strength: float
    ) -> Any:
        def drawn(rows: list[int]) -> list[Image.Image]:
            small: dict[int, Any] = dict(generate(models, settings, [_shrunk(requests[row]) for row in rows], strength))
            return [ours.grainy(small[position], requests[row].size) for position, row in enumerate(rows)]

        keys = ((request.seed, request.prompt, request.start and _checksum(request.start)) for request in requests)
        return enumerate(self._answer(keys, drawn, self._pass_ms * passes(settings, strength) + self._vae_ms))

    def detect(
        self, models: Models, role: Role, pictures: Sequence[Image.Image], labels: Sequence[Any], floor: float
    ) -> list[Any]:
        def found(rows: list[int]) -> list[Any]:
            return detect(models, role, [pictures[row] for row in rows], [labels[row] for row in rows], floor)

        return self._answer(map(_checksum, pictures), found, self._detect_ms)

    def _answer(self, asked: Iterable[Hashable], work: Callable[[list[int]], list[Any]], each_ms: float) -> list[Any]:
        start, keys = time.perf_counter(), list(asked)
        if new := {key: row for row, key in enumerate(keys) if key not in self._known}:
            self._known |= zip(new, work(list(new.values())), strict=True)
        seconds = len(keys) * each_ms / 1e3
        self.busy_seconds += seconds
        time.sleep(max(start + seconds - time.perf_counter(), 0))
        return [self._known[key] for key in keys]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.host", description=__doc__)
    parser.add_argument("--pass-ms", type=float, default=3.3, help="assumed for one row of a UNet pass")
    parser.add_argument("--vae-ms", type=float, default=15, help="assumed for encoding and decoding one picture")
    parser.add_argument("--detect-ms", type=float, default=3, help="assumed for detecting in one picture")
    arguments = parser.parse_args()
    pack = load_pack("mini")
    small = resolve(pack.settings)
    large = resolve(pack.settings, {"canvas.size": ENLARGED * small.canvas.size})
    models, taught = Models(pack, small.runtime), ours.samples(PICTURES, large)
    adapters = ours.train(models, small, taught, small.finetune.steps).adapters
    jobs = [replace(job, adapter=adapters[job.seed]) for job in ours.jobs(taught, adapters[0], ours.INSTRUCTIONS)]

    stand_in = StandIn(arguments.pass_ms, arguments.vae_ms, arguments.detect_ms)
    with patch.multiple(scripts, generate=stand_in.generate, detect=stand_in.detect):
        results = ours.edit(models, large, "anchored", jobs)
        runs = []
        for _ in range(3):
            stand_in.busy_seconds, clocks = 0, (time.process_time(), time.perf_counter())
            ours.edit(models, large, "anchored", jobs * COPIES)
            runs.append((time.process_time() - clocks[0], stand_in.busy_seconds, time.perf_counter() - clocks[1]))
    work, busy, whole = (1e3 * statistics.median(column) / len(jobs) / COPIES for column in zip(*runs, strict=True))
    repaired = sum((edited.attempts or 1) > 1 for edited in results)
    print(f"| An edit, of {len(jobs)} of which {repaired} need repair | ms |\n| --- | ---: |")
    print(f"| Processor time, all threads | {work:.0f} |")
    print(f"| Assumed for the models | {busy:.0f} |")
    print(f"| The models wait | {whole - busy:.0f} |")


def _shrunk(request: SampleRequest) -> SampleRequest:
    width, height = (side // ENLARGED for side in request.size)
    if request.free is not None:
        request = replace(request, free=np.asarray(request.free.reshape(height, ENLARGED, width, ENLARGED).any((1, 3))))
    return replace(request, size=(width, height))


def _checksum(picture: Image.Image) -> int:
    return zlib.crc32(picture.tobytes())


if __name__ == "__main__":
    main()
