"""When to compile, and replaying a step as a CUDA graph."""

import logging
from collections.abc import Callable, Hashable
from functools import cache
from typing import NamedTuple, TypeVar

import torch

from qlcore.devices import compile_obstacle
from qlcore.diffusion import blocks
from qlcore.models import Models

REPAYING_PASSES = 60_000
"""Single-row passes of SDXL at 512 px after which compiling has saved more time than it took."""
LEAST_FILL = 0.75
"""A batch that is emptier than this is quicker uncompiled than padded."""

T = TypeVar("T")

log = logging.getLogger(__name__)
_compiled_shapes: set[Hashable] = set()
_obstacles: list[str] = []
"""Why this process has given up compiling, if it has."""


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
    if not _obstacles and (obstacle := compile_obstacle(models.device)):
        _give_up_compiling(obstacle)
    if _obstacles:
        return Execution(rows, blocks.PLAIN)
    _compiled_shapes.add((shape, padded))
    return Execution(padded, blocks.compiled())


def execute(chosen: Execution, rows: int, work: Callable[[Execution], T]) -> T:
    """Do the work on a batch of `rows` as chosen. If compiling fails, it is done again uncompiled."""
    if chosen.blocks is not blocks.PLAIN:
        # Tuning convolutions repays only fixed shapes. A detector would tune again for each picture.
        usual, torch.backends.cudnn.benchmark = torch.backends.cudnn.benchmark, True
        try:
            return work(chosen)
        except torch._dynamo.exc.TorchDynamoException as error:
            if "out of memory" in str(error):
                raise
            _give_up_compiling(f"compiling failed ({str(error).strip().splitlines()[0]})")
        finally:
            torch.backends.cudnn.benchmark = usual
    return work(Execution(rows, blocks.PLAIN))


def _give_up_compiling(obstacle: str) -> None:
    _obstacles.append(obstacle)
    log.warning("Running uncompiled, which is slower, because %s.", obstacle)


def replayed(step: Callable[[], T], device: torch.device, warm_ups: int) -> Callable[[], T]:
    """`step`, which on a GPU becomes one CUDA graph after its first calls. Every call does the step exactly once.

    The step must read its inputs from tensors that are filled in place. Its result is valid until the next call.
    """
    if device.type != "cuda":
        return step
    graph, stream = torch.cuda.CUDAGraph(), _side_stream(device)
    calls = 0
    result: T

    def call() -> T:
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
