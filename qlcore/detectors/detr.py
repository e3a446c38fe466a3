"""DETR, RT-DETR and the other detectors with fixed classes in the transformers library."""

import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch import nn
from transformers import MODEL_FOR_OBJECT_DETECTION_MAPPING, AutoConfig
from transformers.models.detr.modeling_detr import DetrFrozenBatchNorm2d

from qlcore.detectors.transformer import Transformer, instances
from qlcore.errors import Refused
from qlcore.language.nouns import class_name
from qlcore.layout import Instance
from qlcore.pack import DetectorRef

PLACEHOLDER = "N/A"
"""Fills the gaps in COCO's numbering."""
NORM_EPSILON = 1e-5
"""That of DETR's frozen batch norms."""


class Detr:
    def __init__(self, network: Transformer) -> None:
        self.network = network
        labels = network.model.config.id2label
        self.names = {index: class_name(name) for index, name in labels.items() if name != PLACEHOLDER}
        self.classes = frozenset(self.names.values())

    def __call__(self, pictures: Sequence[Image.Image], labels: Sequence[str], floor: float) -> list[list[Instance]]:
        found = {}
        for indices, output in self.network.forward(pictures):
            rows = self.network.processor.post_process_object_detection(output, floor, [(1, 1)] * len(indices))
            for index, row in zip(indices, rows, strict=True):
                names = [self.names.get(label, PLACEHOLDER) for label in row["labels"].tolist()]
                found[index] = [
                    one for one in instances(names, row["boxes"], row["scores"]) if one.label in self.classes
                ]
        return [found[index] for index in range(len(pictures))]


def load(path: Path, ref: DetectorRef, device: torch.device) -> Detr:
    config = AutoConfig.from_pretrained(path, trust_remote_code=False)
    if type(config) not in MODEL_FOR_OBJECT_DETECTION_MAPPING:
        raise Refused(
            f"{ref} holds a {config.model_type} model, which is no detector with fixed classes. Check its kind."
        )
    model_class = MODEL_FOR_OBJECT_DETECTION_MAPPING[type(config)]
    # The published DETR files keep batch counters that its frozen norms have no use for. All else loads strictly.
    model_class._keys_to_ignore_on_load_unexpected = {
        *(model_class._keys_to_ignore_on_load_unexpected or ()),
        r"num_batches_tracked$",
    }
    network = Transformer(model_class, path, device)
    if config.model_type == "detr" and re.fullmatch(r"resnet\d*", _backbone_name(config)):
        _fold_norms(network.model)
    return Detr(network)


def _backbone_name(config: Any) -> str:
    """timm's name for it, or else that of the transformers library."""
    return getattr(config.backbone_config, "backbone", None) or config.backbone_config.model_type


def _fold_norms(model: nn.Module) -> None:
    """Merge each frozen batch norm of a ResNet into the convolution before it, which spares two passes over memory."""
    for parent in list(model.modules()):
        for (_, conv), (name, norm) in pairwise(list(parent.named_children())):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, DetrFrozenBatchNorm2d):
                conv.weight, conv.bias = nn.utils.fuse_conv_bn_weights(
                    conv.weight, conv.bias, norm.running_mean, norm.running_var, NORM_EPSILON, norm.weight, norm.bias
                )
                setattr(parent, name, nn.Identity())
    model.to(memory_format=torch.channels_last)
