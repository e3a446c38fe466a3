"""Fine-tuning one adapter for each image."""

import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import torch
from PIL import Image
from safetensors.torch import load, save

from qlcore.adapter.baked import BakedAdapter
from qlcore.adapter.network import Features, QLAdapter
from qlcore.adapter.pretrained import load_ip_adapter
from qlcore.adapter.site import check_site
from qlcore.adapter.stack import Example, Stack
from qlcore.batching import fitting, in_batches
from qlcore.canvas import canvas_size
from qlcore.diffusion.acceleration import choose_execution
from qlcore.diffusion.autoencoder import load_autoencoder
from qlcore.diffusion.denoiser import load_denoiser
from qlcore.diffusion.text import load_text
from qlcore.diffusion.vision import load_vision
from qlcore.errors import ItemError
from qlcore.layout import Layout
from qlcore.models import Models
from qlcore.settings import Settings

LARGEST_STACK = 16
PASSES_A_STEP = 2
"""A training step costs about as much as two UNet passes."""
ACTIVATION_BYTES = 2 * 10**9
"""Kept for the backward pass of one image of SDXL at 512 px."""


@dataclass(frozen=True)
class TrainingSample:
    picture: Image.Image
    layout: Layout
    checkpoint: bytes | None = None
    """What `on_checkpoint` last gave for this picture and these settings."""


@dataclass(frozen=True)
class Trained:
    adapter: BakedAdapter
    losses: list[float]
    weights: bytes | None
    """Every trained weight as safetensors, with `finetune.keep_weights`."""


def finetune(
    models: Models,
    settings: Settings,
    samples: Sequence[TrainingSample],
    on_checkpoint: Callable[[int, bytes], None] | None = None,
    on_steps: Callable[[int], None] | None = None,
) -> Iterator[tuple[int, Trained | ItemError]]:
    """Each lesson's index and adapter, as its stack finishes. `on_steps` hears of each few image-steps done."""
    check_site(models.pack, settings)
    models.keep_only(load_vision, load_text, load_autoencoder)
    examples: dict[int, Example] = {}
    for index, sample in enumerate(samples):
        try:
            examples[index] = encode(models, settings, sample)
        except ItemError as error:
            yield index, error
    if not examples:
        return
    empty_text = models.get(load_text).encode([""])

    models.keep_only(load_denoiser, load_ip_adapter)
    indices = list(examples)
    untrained = untrained_adapter(models, settings, examples[indices[0]].features)

    def most(index: int) -> int:
        return models.runtime.stack or _stack_size(models, untrained, examples[index])

    def train(batch: list[int]) -> list[Trained | ItemError]:
        step_passes = PASSES_A_STEP * models.get(load_denoiser).relative_cost(examples[batch[0]].size)
        rows, blocks = choose_execution(
            models,
            ("train", examples[batch[0]].size, settings.adapter.site),
            len(batch),
            max(most(batch[0]), len(batch)),
            settings.finetune.steps * step_passes,
            models.workload.image_steps * step_passes,
        )
        padded = [examples[index] for index in batch + batch[-1:] * (rows - len(batch))]
        stack = Stack(models.get(load_denoiser), blocks, untrained, empty_text, padded, settings.finetune)
        saved_at = time.monotonic()
        for done in stack.train():
            if on_steps:
                on_steps(len(batch))
            due = time.monotonic() - saved_at > models.runtime.checkpoint_seconds
            if on_checkpoint and due and done < settings.finetune.steps:
                for row, index in enumerate(batch):
                    if stack.losses[:, row].isfinite().all():
                        on_checkpoint(index, stack.checkpoint(row))
                saved_at = time.monotonic()
        return [_result(stack, row, adapter, settings) for row, adapter in enumerate(stack.bake()[: len(batch)])]

    def together(index: int) -> tuple[object, int]:
        # A stack shares one step counter.
        checkpoint = examples[index].checkpoint
        return examples[index].size, len(load(checkpoint)["losses"]) if checkpoint else 0

    for position, trained in in_batches(indices, most, train, group=together):
        yield indices[position], trained


def encode(models: Models, settings: Settings, sample: TrainingSample) -> Example:
    """Run the frozen encoders. They see the picture alone, so that not even rounding depends on its neighbours."""
    size = canvas_size(sample.picture.size, settings.canvas)
    caption = models.get(load_text).encode([sample.layout.caption])
    seen = models.get(load_vision).encode([sample.picture])
    boxes = [(0.0, 0.0, 1.0, 1.0), *(instance.box for instance in sample.layout.objects)]
    boxes_SND = torch.tensor([boxes], dtype=torch.float32, device=models.device)
    real_SN = torch.ones(1, len(boxes), dtype=torch.bool, device=models.device)
    return Example(
        size=size,
        features=Features(seen.embedding_BD, seen.patches_BND, caption.tokens_BND.float(), boxes_SND, real_SN),
        latent_CHW=models.get(load_autoencoder).encode([sample.picture], size)[0],
        seed=zlib.crc32(sample.picture.tobytes(), settings.finetune.seed),
        checkpoint=sample.checkpoint,
    )


def untrained_adapter(models: Models, settings: Settings, like: Features) -> QLAdapter:
    layers = models.get(load_denoiser).site_layers(settings.adapter.site)
    network = QLAdapter(models.get(load_ip_adapter), layers, like, settings.adapter, settings.finetune.seed)
    return network.to(models.device)


def _stack_size(models: Models, network: QLAdapter, example: Example) -> int:
    # Weights, gradients and two moments.
    state = 4 * sum(weight.nbytes for weight in network.parameters())
    activations = ACTIVATION_BYTES * models.get(load_denoiser).relative_cost(example.size)
    return fitting(models.free_bytes(), state + activations, LARGEST_STACK)


def _result(stack: Stack, row: int, adapter: BakedAdapter, settings: Settings) -> Trained | ItemError:
    losses = stack.losses[:, row]
    if not all(part.isfinite().all() for part in (losses, adapter.kept_ND, adapter.dropped_ND)):
        return ItemError(
            "Fine-tuning reached a non-finite loss. Lower finetune.learning_rate, or change runtime.dtype."
        )
    weights = None
    if settings.finetune.keep_weights:
        weights = save(stack.weights(row), {"adapter": settings.adapter.model_dump_json()})
    return Trained(adapter, losses.tolist(), weights)
