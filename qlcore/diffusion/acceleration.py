"""When to compile, and replaying a step as a CUDA graph."""

from collections.abc import Callable, Hashable
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor

from qlcore.diffusion import blocks
from qlcore.models import Models

REPAYING_PASSES = 60_000
"""Single-row passes of SDXL at 512 px after which compiling has saved more time than it took."""
LEAST_FILL = 0.75
"""A batch that is emptier than this is quicker uncompiled than padded."""

_compiled_shapes: set[Hashable] = set()


class Execution(NamedTuple):
    rows: int
    """The batch with its padding."""
    blocks: blocks.Blocks


def choose_execution(
    models: Models, shape: Hashable, rows: int, most: int, passes: float, run_passes: float
) -> Execution:
    """How to run a batch of `rows`, each taking `passes`, in a run of `run_passes` whose full batches hold `most`."""
    padded = min(2 ** (rows - 1).bit_length(), most)
    expected = max(rows * passes, run_passes if padded == most else 0)
    repays = rows >= LEAST_FILL * padded and ((shape, padded) in _compiled_shapes or expected >= REPAYING_PASSES)
    wish = models.runtime.compile
    if wish == "never" or (wish == "auto" and not (repays and models.device.type == "cuda")):
        return Execution(rows, blocks.PLAIN)
    _compiled_shapes.add((shape, padded))
    return Execution(padded, blocks.compiled())


def replayed(step: Callable[[], Tensor], device: torch.device, warm_ups: int) -> Callable[[], Tensor]:
    """`step`, which on a GPU becomes one CUDA graph after its first calls. Every call does the step exactly once.

    The step must read its inputs from tensors that are filled in place. Its result is valid until the next call.
    """
    if device.type != "cuda":
        return step
    graph, stream = torch.cuda.CUDAGraph(), _side_stream(device)
    calls, result = 0, torch.empty(0)

    def call() -> Tensor:
        nonlocal calls, result
        calls += 1
        if calls <= warm_ups:
            stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):
                result = step()
            torch.cuda.current_stream().wait_stream(stream)
            return result
        if calls == warm_ups + 1:
            with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
                result = step()
        graph.replay()
        return result

    return call


@cache
def _side_stream(device: torch.device) -> torch.cuda.Stream:
    # One for the process: cuBLAS keeps a workspace for each stream that it has seen.
    return torch.cuda.Stream(device)
