"""SAM and SAM 2, through the transformers library."""

from collections.abc import Hashable, Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from cachetools import LRUCache
from PIL import Image
from transformers import PreTrainedConfig, Sam2ImageProcessor, Sam2Model, SamImageProcessor, SamModel
from transformers.utils import logging

from qlcore.boxes import Box, to_pixels
from qlcore.detectors.masks import mask_in_box
from qlcore.detectors.seen import MOST_BYTES, pixel_key
from qlcore.diffusion.loading import load_frozen
from qlcore.errors import Refused
from qlcore.layout import Mask

BOXES_AT_ONCE = 16
MASK_SIDE = 1024
"""Longest side of a mask. The model's own grid is a quarter of that for the whole picture."""
SPECK = 0.03
"""Islands and holes under this share of an object's area are noise."""


class Sam:
    def __init__(self, folder: Path, device: torch.device) -> None:
        kind = PreTrainedConfig.get_config_dict(folder)[0].get("model_type")
        if kind not in ("sam", "sam2", "sam2_video"):
            raise Refused(f"{folder} holds a {kind} model. Name a SAM or SAM 2 checkpoint as the segmenter.")
        self.pads = kind == "sam"
        # SAM 2 is published with its video parts. Leaving them out is meant, and all else loads strictly.
        verbosity = logging.get_verbosity()
        logging.set_verbosity_error()
        try:
            self.model = load_frozen(SamModel if self.pads else Sam2Model, folder, device, torch.float32)
        finally:
            logging.set_verbosity(verbosity)
        self.processor = (SamImageProcessor if self.pads else Sam2ImageProcessor).from_pretrained(folder)
        # A donor that has only a box is asked about by every edit that considers it.
        self._answers: LRUCache[Hashable, list[Mask | None]] = LRUCache(MOST_BYTES, _bytes)

    def __call__(self, picture: Image.Image, boxes: Sequence[Box]) -> list[Mask | None]:
        key = pixel_key(picture), tuple(boxes)
        if (masks := self._answers.get(key)) is None:
            masks = self._segment(picture, boxes)
            if _bytes(masks) <= MOST_BYTES:
                self._answers[key] = masks
        return masks

    @torch.inference_mode()
    def _segment(self, picture: Image.Image, boxes: Sequence[Box]) -> list[Mask | None]:
        reduced = picture.reduce(max(max(picture.size) // MASK_SIDE, 1))
        pixels_BCHW = self.processor(reduced, return_tensors="pt").pixel_values.to(self.model.device)
        embeddings = self.model.get_image_embeddings(pixels_BCHW)
        # SAM pads the picture to a square, and SAM 2 stretches it.
        filled = np.tile(np.divide(picture.size, max(picture.size)), 2) if self.pads else 1
        regions_ND = torch.tensor(np.array(boxes) * filled, dtype=torch.float32)
        masks = []
        for start in range(0, len(boxes), BOXES_AT_ONCE):
            part_ND = regions_ND[start : start + BOXES_AT_ONCE]
            prompts_BND = (part_ND * pixels_BCHW.shape[-1])[None].to(self.model.device)
            output = self.model(image_embeddings=embeddings, input_boxes=prompts_BND, multimask_output=False)
            for logits_CHW, region_D, box in zip(output.pred_masks[0].cpu(), part_ND, boxes[start:], strict=False):
                mask_HW = mask_in_box(logits_CHW[0], region_D.tolist(), to_pixels(box, picture.size), MASK_SIDE)
                masks.append(_tidied(mask_HW))
        return masks


def _bytes(masks: Sequence[Mask | None]) -> int:
    return sum(100 if mask_HW is None else mask_HW.nbytes for mask_HW in masks)


def _tidied(mask_HW: Mask) -> Mask | None:
    least = SPECK * mask_HW.sum()
    for side in (True, False):
        _, parts_HW, stats, _ = cv2.connectedComponentsWithStats((mask_HW == side).view(np.uint8))
        specks = np.flatnonzero(stats[:, 4] < (least if side else least / 10))
        mask_HW = mask_HW ^ np.isin(parts_HW, specks[specks > 0])
    return mask_HW if mask_HW.any() else None
