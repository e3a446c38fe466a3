"""OWLv2, which scores each box against one text for each class."""

from collections.abc import Sequence
from pathlib import Path

import torch
from PIL import Image
from torchvision.ops import box_convert
from transformers import CLIPTokenizer, Owlv2ForObjectDetection

from qlcore.detectors.transformer import Transformer, best_answers
from qlcore.layout import Instance
from qlcore.pack import DetectorRef


class Owlv2:
    classes = None

    def __init__(self, path: Path, device: torch.device) -> None:
        self.network = Transformer(Owlv2ForObjectDetection, path, device)
        self.tokenizer = CLIPTokenizer.from_pretrained(path)

    def __call__(self, pictures: Sequence[Image.Image], labels: Sequence[str], floor: float) -> list[list[Instance]]:
        length = self.network.model.config.text_config.max_position_embeddings
        queries = [f"a photo of a {label}" for label in labels]
        text = self.tokenizer(queries, padding="max_length", truncation=True, max_length=length, return_tensors="pt")
        found = {}
        for indices, output in self.network.forward(pictures, **text):
            for index, boxes_ND, logits_ND in zip(indices, output.pred_boxes.cpu(), output.logits.cpu(), strict=True):
                # The picture lies in the top left corner of a padded square.
                size = torch.tensor(pictures[index].size)
                corners_ND = box_convert(boxes_ND, "cxcywh", "xyxy") * (size.max() / size).repeat(2)
                found[index] = best_answers(labels, corners_ND, logits_ND.sigmoid(), floor)
        return [found[index] for index in range(len(pictures))]


def load(path: Path, ref: DetectorRef, device: torch.device) -> Owlv2:
    return Owlv2(path, device)
