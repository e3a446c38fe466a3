"""The models of one pack on one device, loaded when first needed."""

import gc
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, TypeVar

import psutil
import torch

from qlcore.devices import choose_device, choose_dtype
from qlcore.errors import Refused
from qlcore.pack import Pack
from qlcore.settings.runtime import RuntimeSettings

T = TypeVar("T")

ROOMY_BYTES = 30 * 2**30
"""With this much memory every full-size model can stay loaded beside a useful batch."""
LARGE_BYTES = 2**28
"""Models smaller than this are never worth unloading."""
IDLE_SHARE = 1 / 8
"""Where memory is short, the models that a stage does not need may still take this much of it."""


@dataclass(frozen=True, kw_only=True)
class Workload:
    """What this process can expect to do in the whole run, which decides whether compiling pays."""

    image_steps: int = 0
    edits: int = 0


class Models:
    """A cache of loaded models. A loader is a function of this object, and is its model's key."""

    def __init__(self, pack: Pack, runtime: RuntimeSettings) -> None:
        self.pack = pack
        self.runtime = runtime
        self.device = choose_device(pack, runtime)
        self.dtype = choose_dtype(runtime.dtype, self.device)
        self.workload = Workload()
        self.loading_seconds = 0.0
        # What a 16-bit run still computes in float32, such as the fusion modules, can do with TensorFloat-32.
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = self.dtype != torch.float32
        self._loaded: dict[Callable[[Models], Any], Any] = {}
        self._large: dict[Callable[[Models], Any], int] = {}

    def get(self, loader: Callable[["Models"], T]) -> T:
        if loader not in self._loaded:
            before, began = self._used_bytes(), time.monotonic() - self.loading_seconds
            try:
                self._loaded[loader] = loader(self)
            except (Refused, MemoryError, torch.OutOfMemoryError):
                raise
            except Exception as error:
                raise Refused(
                    f"Cannot load a model of the pack {self.pack.name}: {type(error).__name__}: {error}"
                ) from error
            self.loading_seconds = time.monotonic() - began
            if (taken := self._used_bytes() - before) > LARGE_BYTES:
                self._large[loader] = taken
        return self._loaded[loader]

    def keep_only(self, *loaders: Callable[["Models"], Any]) -> None:
        """Begin a stage that needs just these models. Where memory is short, other large ones are unloaded."""
        if not self._large or (total := self.total_bytes()) >= ROOMY_BYTES:
            return
        idle = sorted((loader for loader in self._large if loader not in loaders), key=self._large.__getitem__)
        taken = accumulate(self._large[loader] for loader in idle)
        if spare := [loader for loader, sum_ in zip(idle, taken, strict=True) if sum_ > IDLE_SHARE * total]:
            for loader in spare:
                del self._loaded[loader], self._large[loader]
            gc.collect()
            if self.device.type != "cpu":
                torch.get_device_module(self.device).empty_cache()

    def total_bytes(self) -> int:
        """The device's memory, or this process's cap on it."""
        if self.device.type == "cuda":
            share = torch.cuda.get_per_process_memory_fraction(self.device)
            return int(torch.cuda.mem_get_info(self.device)[1] * share)
        if self.device.type == "mps":
            return torch.mps.recommended_max_memory()
        return psutil.virtual_memory().total

    def free_bytes(self) -> int:
        if self.device.type == "cuda":
            unclaimed = torch.cuda.mem_get_info(self.device)[0] + torch.cuda.memory_reserved(self.device)
            return min(unclaimed, self.total_bytes()) - self._used_bytes()
        if self.device.type == "mps":  # It shares the machine's memory.
            return min(self.total_bytes() - self._used_bytes(), psutil.virtual_memory().available)
        return psutil.virtual_memory().available

    def _used_bytes(self) -> int:
        if self.device.type == "cuda":
            return torch.cuda.memory_allocated(self.device)
        if self.device.type == "mps":
            return torch.mps.current_allocated_memory()
        return psutil.Process().memory_info().vms
