"""The models of one pack on one device, loaded when first needed."""

import gc
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import psutil
import torch

from qlcore.errors import Refused
from qlcore.pack import Pack
from qlcore.settings.runtime import RuntimeSettings

T = TypeVar("T")

ROOMY_BYTES = 30 * 2**30
"""With this much memory every full-size model can stay loaded beside a useful batch."""
LARGE_BYTES = 2**28
"""Models smaller than this are never worth unloading."""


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
        self.device = _device(runtime.device)
        self.dtype = _dtype(runtime.dtype, self.device)
        self.workload = Workload()
        self.loading_seconds = 0.0
        # What a 16-bit run still computes in float32, such as the fusion modules, can do with TensorFloat-32.
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = self.dtype != torch.float32
        self._loaded: dict[Callable[[Models], Any], Any] = {}
        self._large: set[Callable[[Models], Any]] = set()

    def get(self, loader: Callable[["Models"], T]) -> T:
        if loader not in self._loaded:
            before, began = self._used_bytes(), time.monotonic() - self.loading_seconds
            self._loaded[loader] = loader(self)
            self.loading_seconds = time.monotonic() - began
            if self._used_bytes() - before > LARGE_BYTES:
                self._large.add(loader)
        return self._loaded[loader]

    def keep_only(self, *loaders: Callable[["Models"], Any]) -> None:
        """Begin a stage that needs just these models. Where memory is short, other large ones are unloaded."""
        spare = self._large.difference(loaders)
        if spare and self.total_bytes() < ROOMY_BYTES:
            for loader in spare:
                del self._loaded[loader]
            self._large -= spare
            gc.collect()
            torch.cuda.empty_cache()

    def total_bytes(self) -> int:
        """The device's memory, or this process's cap on it."""
        if self.device.type == "cuda":
            share = torch.cuda.get_per_process_memory_fraction(self.device)
            return int(torch.cuda.mem_get_info(self.device)[1] * share)
        return psutil.virtual_memory().total

    def free_bytes(self) -> int:
        if self.device.type == "cuda":
            unclaimed = torch.cuda.mem_get_info(self.device)[0] + torch.cuda.memory_reserved(self.device)
            return min(unclaimed, self.total_bytes()) - self._used_bytes()
        return psutil.virtual_memory().available

    def _used_bytes(self) -> int:
        if self.device.type == "cuda":
            return torch.cuda.memory_allocated(self.device)
        return psutil.Process().memory_info().vms


def _device(name: str) -> torch.device:
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    index = int(name.partition(":")[2] or 0)
    if index >= torch.cuda.device_count():
        raise Refused(f"runtime.device is {name}, but torch sees {torch.cuda.device_count()} CUDA devices.")
    torch.cuda.set_device(index)
    return torch.device("cuda", index)


def _dtype(name: str, device: torch.device) -> torch.dtype:
    if name != "auto":
        return getattr(torch, name)
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
