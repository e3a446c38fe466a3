"""Grounding DINO, which scores each box against every token of one text that lists the classes."""

from collections.abc import Sequence
from pathlib import Path

import torch
from PIL import Image
from torchvision.ops import box_convert
from transformers import BertTokenizer, GroundingDinoForObjectDetection

from qlcore.detectors.transformer import Transformer, best_answers
from qlcore.layout import Instance
from qlcore.pack import DetectorRef


class GroundingDino:
    classes = None

    def __init__(self, path: Path, device: torch.device) -> None:
        self.network = Transformer(GroundingDinoForObjectDetection, path, device)
        self.tokenizer = BertTokenizer.from_pretrained(path)

    def __call__(self, pictures: Sequence[Image.Image], labels: Sequence[str], floor: float) -> list[list[Instance]]:
        phrases = [phrase for label in labels for phrase in (label, ".")]
        text = self.tokenizer(phrases, is_split_into_words=True, return_tensors="pt")
        # The library would decode whichever tokens score well, which gives labels such as "teddy" and "dog cat".
        spans = [slice(*text.word_to_tokens(2 * number)) for number in range(len(labels))]
        found = {}
        for indices, output in self.network.forward(pictures, **text):
            scores_BND = torch.stack([output.logits[..., span].amax(-1) for span in spans], -1).sigmoid()
            for index, boxes_ND, scores_ND in zip(indices, output.pred_boxes.cpu(), scores_BND.cpu(), strict=True):
                found[index] = best_answers(labels, box_convert(boxes_ND, "cxcywh", "xyxy"), scores_ND, floor)
        return [found[index] for index in range(len(pictures))]


def load(path: Path, ref: DetectorRef, device: torch.device) -> GroundingDino:
    return GroundingDino(path, device)
