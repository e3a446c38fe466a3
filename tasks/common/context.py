"""One shard being worked on in this process: its ledger, its decoded sources, and the models."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from PIL import Image

from qlcore.edits import Target
from qlcore.errors import ItemError
from qlcore.images import decode
from qlcore.layout import Layout
from qlcore.threads import in_threads
from storage.store import Row, Store
from tasks.common.machine import device_name, models_for
from tasks.common.result_index import ResultIndex
from tasks.common.shard import Picture, Shard

if TYPE_CHECKING:
    from qlcore.models import Models

Lap = Callable[[], float]


class ShardContext:
    def __init__(self, store: Store, shard: Shard, image_steps: int, edits: int) -> None:
        """`image_steps` and `edits` are what this process expects to do in all, which decides on compiling."""
        self.store, self.shard, self.settings = store, shard, shard.setup.settings
        self.results = ResultIndex(shard.run_id, shard.setup.pack.name)
        self.layouts: dict[str, Layout] = {}
        self.targets: dict[str, Target] = {}
        self.timings: list[Row] = []
        self.sources: dict[str, Image.Image] = {}
        """By layout key, for the pictures that `load` was asked for."""
        self._workload = {"image_steps": image_steps, "edits": edits}

    @property
    def models(self) -> Models:
        """Asking for this imports torch, so a stage with nothing to do does not."""
        from qlcore.models import Workload

        models = models_for(self.shard.setup)
        models.workload = Workload(**self._workload)
        return models

    def load(self, pictures: Iterable[Picture]) -> None:
        wanted = {picture.layout_key: picture.source for picture in pictures if picture.layout_key not in self.sources}
        self.sources |= zip(wanted, in_threads(self.picture_at, wanted.values()), strict=True)

    def picture_at(self, path: str) -> Image.Image:
        try:
            return decode(self.store.get(path), path)
        except FileNotFoundError:
            raise ItemError(f"{path} has been removed from the store. Restore it, or use another seed.") from None

    @contextmanager
    def timed(self, stage: str, items: int, method: str | None = None) -> Iterator[Lap]:
        """Record the time of some work, without that of loading models. Gives a function that reads off laps."""
        models = self.models

        def clock() -> float:
            return time.monotonic() - models.loading_seconds

        began = last = clock()

        def lap() -> float:
            nonlocal last
            before, last = last, clock()
            return last - before

        yield lap
        self.timings.append(
            {
                "run_id": self.shard.run_id,
                "shard": str(self.shard.number),
                "pack": self.results.pack,
                "device": device_name(models),
                "stage": stage,
                "method": method,
                "items": items,
                "units": items,
                "seconds": clock() - began,
            }
        )
