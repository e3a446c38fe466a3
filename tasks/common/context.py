"""What the stages of one shard work with: the store, the models and a clock."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from PIL import Image

from qlcore.devices import device_name
from qlcore.errors import ItemError
from qlcore.images import decode
from qlcore.settings import Settings
from storage.store import Damaged, Row, Store
from tasks.common.machine import models_for
from tasks.common.shard import Shard

if TYPE_CHECKING:
    from qlcore.models import Models


@dataclass
class Timing:
    units: float
    """What the time grows with. A stage that learns this as it goes may change it."""
    clock: Callable[[], float]
    began: float = field(init=False)
    _last: float = field(init=False)

    def __post_init__(self) -> None:
        self.began = self._last = self.clock()

    def lap(self) -> float:
        """The seconds since the lap before."""
        before, self._last = self._last, self.clock()
        return self._last - before


class ShardContext:
    def __init__(self, store: Store, shard: Shard, image_steps: int, edits: int) -> None:
        """`image_steps` and `edits` are what this process expects to do in all, which decides on compiling."""
        self.store, self.shard = store, shard
        self.settings: Settings = shard.setup.settings
        self.timings: list[Row] = []
        self._workload = {"image_steps": image_steps, "edits": edits}

    @property
    def models(self) -> Models:
        """Asking for this imports torch, so a stage with nothing to do does not."""
        from qlcore.models import Workload

        models = models_for(self.shard.setup)
        models.workload = Workload(**self._workload)
        return models

    def picture_at(self, path: str, alpha: bool = False) -> Image.Image:
        """Raises ItemError, and sees to it that the next run makes the file again."""
        try:
            return decode(self.store.get(path), path, alpha=alpha)
        except FileNotFoundError:
            raise ItemError(f"{path} was removed from the store during the run. Run again.") from None
        except (Damaged, ItemError):
            self.store.set_aside(path)
            raise ItemError(f"{path} in the store was damaged, and has been set aside. Run again.") from None

    @contextmanager
    def timed(self, stage: str, items: int, method: str | None = None) -> Iterator[Timing]:
        """Record the time of some work, without that of loading models."""
        models = self.models
        timing = Timing(items, lambda: time.monotonic() - models.loading_seconds)
        yield timing
        self.timings.append(
            {
                "run_id": self.shard.run_id,
                "shard": str(self.shard.number),
                "pack": self.shard.setup.pack.name,
                "device": device_name(models.device),
                "stage": stage,
                "method": method,
                "items": items,
                "units": timing.units,
                "seconds": timing.clock() - timing.began,
            }
        )
