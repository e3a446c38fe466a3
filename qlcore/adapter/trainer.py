"""The order in which pictures train: in stacks, from one probe to the next, until each is finished."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from safetensors.torch import save

from qlcore.adapter import probe
from qlcore.adapter.baked import BakedAdapter
from qlcore.adapter.network import QLAdapter
from qlcore.adapter.stack import Example, Stack, State
from qlcore.batching import fitting, in_batches
from qlcore.canvas import Size
from qlcore.diffusion.acceleration import Execution, choose_execution, execute
from qlcore.diffusion.blocks import PLAIN
from qlcore.diffusion.denoiser import Denoiser
from qlcore.diffusion.text import Prompts
from qlcore.errors import ItemError
from qlcore.models import Models
from qlcore.settings import Settings

LARGEST_STACK = 16
PASSES_A_STEP = 2
"""A training step costs about as much as two UNet passes."""
ACTIVATION_BYTES = 2 * 10**9
"""Kept for the backward pass of one image of SDXL at 512 px."""


@dataclass(frozen=True)
class Trained:
    adapter: BakedAdapter
    losses: list[float]
    """One for each step that the picture took."""
    weights: bytes | None
    """Every trained weight as safetensors, with `finetune.keep_weights`."""


@dataclass
class Trainer:
    """Pictures train in a stack until one is due a probe or at its last step. Those that wait fill the free rows."""

    models: Models
    settings: Settings
    denoiser: Denoiser
    untrained: QLAdapter
    empty_text: Prompts
    examples: dict[int, Example]
    """The unfinished ones, by their samples' indices."""
    probes: dict[int, probe.Probe]
    """Empty: every picture takes all its steps."""
    on_checkpoint: Callable[[int, bytes], None] | None
    on_steps: Callable[[int], None] | None

    def __post_init__(self) -> None:
        examples, models = self.examples, self.models
        self.stops = {index: self._next_stop(example.steps_done) for index, example in examples.items()}
        self.most = {example.size: models.runtime.stack or self._fitting(example.size) for example in examples.values()}
        self.saved_at = time.monotonic()

    def run(self) -> Iterator[tuple[int, Trained | ItemError]]:
        while self.examples:
            size = next(iter(self.examples.values())).size
            alike = [index for index, example in self.examples.items() if example.size == size]
            batch = ([index for index in alike if not self._steps_left(index)] or alike)[: self.most[size]]
            stopped: dict[int, Trained] = {}
            for position, result in in_batches(batch, len(batch), self._train):
                index = batch[position]
                if isinstance(result, ItemError) or len(result.losses) >= self.settings.finetune.steps:
                    del self.examples[index]
                    yield index, result
                elif len(result.losses) == self.stops[index]:
                    stopped[index] = result
            for index, holds in zip(stopped, self._probe(stopped), strict=True):
                self.stops[index] = self._next_stop(self.stops[index] + 1)
                if holds:
                    del self.examples[index]
                    yield index, stopped[index]

    def _next_stop(self, least: int) -> int:
        """The first step count from `least` at which a picture is probed or finished."""
        stop = 0 if self.probes else self.settings.finetune.steps
        while self.probes and stop < least:
            stop = max(2 * stop, self.settings.early_stop.first)
        return min(stop, self.settings.finetune.steps)

    def _steps_left(self, index: int) -> int:
        return max(self.stops[index] - self.examples[index].steps_done, 0)

    def _fitting(self, size: Size) -> int:
        # Weights, gradients and two moments.
        state = 4 * sum(weight.nbytes for weight in self.untrained.parameters())
        activations = ACTIVATION_BYTES * self.denoiser.relative_cost(size)
        return fitting(self.models.free_bytes(), state + activations, LARGEST_STACK)

    def _probe(self, stopped: dict[int, Trained]) -> list[bool]:
        if not stopped:
            return []
        probes, adapters = [self.probes[index] for index in stopped], [one.adapter for one in stopped.values()]
        seeds = [self.examples[index].seed + len(one.losses) for index, one in stopped.items()]
        return probe.layout_holds(self.models, self.settings, probes, adapters, seeds)

    def _train(self, batch: list[int]) -> list[Trained | ItemError]:
        """Take the steps to the first stop of any picture."""
        size, steps = self.examples[batch[0]].size, min(map(self._steps_left, batch))
        step_passes = PASSES_A_STEP * self.denoiser.relative_cost(size)
        # How long pictures that may stop early will train is not known, but those still here go at least as far again.
        run_steps = self.models.workload.image_steps
        if self.probes:
            run_steps = run_steps * self.examples[batch[0]].steps_done // self.settings.finetune.steps

        def work(execution: Execution) -> list[tuple[Trained | ItemError, State | None]]:
            padded = [self.examples[index] for index in batch + batch[-1:] * (execution.rows - len(batch))]
            stack = Stack(
                self.denoiser, execution.blocks, self.untrained, self.empty_text, padded, self.settings.finetune
            )
            for taken in stack.train(steps):
                if self.on_steps:
                    self.on_steps(len(batch))
                self._save_if_due(stack, batch, taken)
            going_on = [steps and example.steps_done + steps < self.settings.finetune.steps for example in padded]
            return [
                (self._result(stack, row, adapter), stack.state(row) if going_on[row] else None)
                for row, adapter in enumerate(stack.bake()[: len(batch)])
            ]

        chosen = Execution(len(batch), PLAIN)
        if steps:
            shape = ("train", size, self.settings.adapter.site)
            chosen = choose_execution(
                self.models, shape, len(batch), self.most[size], steps * step_passes, run_steps * step_passes
            )
        results, states = zip(*execute(chosen, len(batch), work), strict=True)
        for index, state in zip(batch, states, strict=True):
            if state:
                self.examples[index] = replace(self.examples[index], state=state)
        return list(results)

    def _save_if_due(self, stack: Stack, batch: list[int], taken: int) -> None:
        if not self.on_checkpoint or time.monotonic() - self.saved_at <= self.models.runtime.checkpoint_seconds:
            return
        for row, index in enumerate(batch):
            unfinished = self.examples[index].steps_done + taken < self.settings.finetune.steps
            if unfinished and stack.losses(row).isfinite().all():
                self.on_checkpoint(index, save(stack.state(row)))
        self.saved_at = time.monotonic()

    def _result(self, stack: Stack, row: int, adapter: BakedAdapter) -> Trained | ItemError:
        losses = stack.losses(row)
        if not all(part.isfinite().all() for part in (losses, adapter.kept_ND, adapter.dropped_ND)):
            return ItemError(
                "Fine-tuning reached a non-finite loss. Lower finetune.learning_rate, or change runtime.dtype."
            )
        weights = None
        if self.settings.finetune.keep_weights:
            weights = save(stack.weights(row), {"adapter": self.settings.adapter.model_dump_json()})
        return Trained(adapter, losses.tolist(), weights)
