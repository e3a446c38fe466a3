"""What the detectors from the transformers library share."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from PIL import Image, ImageOps
from torchvision.ops import nms
from transformers import AutoImageProcessor

from qlcore.boxes import area
from qlcore.diffusion.loading import load_frozen
from qlcore.layout import Instance
from qlcore.threads import in_threads

LARGEST_SIDE = 1600
"""Above every model's input. Processors make floating-point copies before they resize."""
SUPPRESSION_IOU = 0.5


class Transformer:
    def __init__(self, model_class: Any, folder: Path, device: torch.device) -> None:
        self.model = load_frozen(model_class, folder, device, torch.float32)
        self.processor = AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)

    def forward(self, pictures: Sequence[Image.Image], **text: torch.Tensor) -> Iterator[tuple[list[int], Any]]:
        """Picture indices and the model's output for them. `text` is the same for every picture.

        Only inputs of one shape share a pass, because padding to a batch mate's size moves the boxes.
        """
        bounded = in_threads(_bounded, pictures)
        inputs = [self.processor(picture, return_tensors="pt").pixel_values for picture in bounded]
        shapes = defaultdict(list)
        for index, pixels_BCHW in enumerate(inputs):
            shapes[pixels_BCHW.shape].append(index)
        batches = list(shapes.values())
        if self.model.device.type == "cpu":  # One picture fills every core, and more only take memory.
            batches = [[index] for index in range(len(inputs))]
        for indices in batches:
            batch = {name: ids_BN.repeat(len(indices), 1) for name, ids_BN in text.items()}
            batch["pixel_values"] = torch.cat([inputs[index] for index in indices])
            with torch.inference_mode():
                output = self.model(**{name: value.to(self.model.device) for name, value in batch.items()})
            yield indices, output


def instances(names: Sequence[str], boxes_ND: torch.Tensor, scores_N: torch.Tensor) -> list[Instance]:
    """From corner boxes in units of the picture's sides, which may reach outside it."""
    rows = zip(names, map(tuple, boxes_ND.clamp(0, 1).tolist()), scores_N.tolist(), strict=True)
    return [Instance(name, box, score) for name, box, score in rows if area(box) > 0]


def best_answers(
    labels: Sequence[str], boxes_ND: torch.Tensor, scores_ND: torch.Tensor, floor: float
) -> list[Instance]:
    """From an open-vocabulary model's score for every box and label: each object once, under its likeliest label."""
    scores_N, choices_N = scores_ND.max(-1)
    candidates = (scores_N > floor).nonzero()[:, 0]
    kept = candidates[nms(boxes_ND[candidates], scores_N[candidates], SUPPRESSION_IOU)]
    return instances([labels[choice] for choice in choices_N[kept].tolist()], boxes_ND[kept], scores_N[kept])


def _bounded(picture: Image.Image) -> Image.Image:
    return picture if max(picture.size) <= LARGEST_SIDE else ImageOps.contain(picture, (LARGEST_SIDE, LARGEST_SIDE))
