"""Clocks that wait for the device, and the floor that arithmetic sets."""

import statistics
import time
from collections.abc import Callable

import torch
from torch.utils.flop_counter import FlopCounterMode

from qlcore.models import Models

Row = tuple[str, str]
"""What was timed, and the result."""


def now() -> float:
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The median time of `work`. Warming up is the caller's business."""
    times = []
    for _ in range(repeats):
        start = now()
        work()
        times.append(now() - start)
    return statistics.median(times)


def matmul_rate(models: Models) -> float:
    """FLOP/s of a large matrix product on random data, sustained for about a second."""
    side, count = (8192, 600) if models.device.type == "cuda" else (1024, 50)
    a, b, out = torch.randn(3, side, side, device=models.device, dtype=models.dtype)
    torch.mm(a, b, out=out)
    return 2 * side**3 * count / seconds(lambda: [torch.mm(a, b, out=out) for _ in range(count)])


def flops(work: Callable[[], object]) -> int:
    with FlopCounterMode(display=False) as counter:
        work()
    return counter.get_total_flops()
