"""YOLO checkpoints, with masks where the model has them.

The network is run directly. The ultralytics predictor would reset torch's thread count, pad a picture according to
its batch mates, and leave the rest of a batch empty when suppression is slow.
"""

import shutil
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from PIL import Image

from qlcore.boxes import Box, area, to_pixels
from qlcore.detectors.masks import mask_in_box
from qlcore.detectors.quiet_ultralytics import LetterBox, non_max_suppression, torch_safe_load
from qlcore.errors import Refused
from qlcore.language.nouns import class_name
from qlcore.layout import Instance
from qlcore.pack import DetectorRef
from qlcore.threads import in_threads

SUPPRESSION_IOU = 0.7
MASK_SIDE = 512
"""Longest side of a mask. The model's own grid is several times coarser."""


class Yolo:
    def __init__(self, network: torch.nn.Module, names: Sequence[str], size: int, device: torch.device) -> None:
        self.network, self.size, self.device = network, size, device
        self.names = [class_name(name) for name in names]
        self.classes = frozenset(self.names)
        self.letterbox = LetterBox((size, size))

    @torch.inference_mode()
    def __call__(self, pictures: Sequence[Image.Image], labels: Sequence[str], floor: float) -> list[list[Instance]]:
        squares = in_threads(lambda picture: self.letterbox(image=np.asarray(picture)), pictures)
        pixels_BHWC = torch.from_numpy(np.stack(squares))
        output = self.network(pixels_BHWC.to(self.device).permute(0, 3, 1, 2) / 255)[0]
        candidates, prototypes_BCHW = output if isinstance(output, tuple) else (output, None)
        return [
            self._instances(picture, candidates[row], None if prototypes_BCHW is None else prototypes_BCHW[row], floor)
            for row, picture in enumerate(pictures)
        ]

    def _instances(
        self, picture: Image.Image, candidates: torch.Tensor, prototypes_CHW: torch.Tensor | None, floor: float
    ) -> list[Instance]:
        end_to_end = getattr(self.network, "end2end", False)
        [rows] = non_max_suppression(candidates[None], floor, SUPPRESSION_IOU, nc=len(self.names), end2end=end_to_end)
        rows = rows.cpu()
        # Where the picture lies inside the padded square.
        extent = np.maximum(np.round(np.multiply(picture.size, self.size / max(picture.size))), 1)
        extent, corner = np.tile(extent, 2), np.tile((self.size - extent) // 2, 2)
        logits_NHW = None
        if prototypes_CHW is not None:
            logits_NHW = torch.einsum("nc,chw->nhw", rows[:, 6:].to(self.device), prototypes_CHW).cpu()
        instances = []
        for index, row in enumerate(rows.numpy()):
            box: Box = tuple(((row[:4] - corner) / extent).clip(0, 1).tolist())
            if area(box) > 0:
                box_px = to_pixels(box, picture.size)
                region = (box_px / np.tile(picture.size, 2) * extent + corner) / self.size
                mask = (
                    None if logits_NHW is None else mask_in_box(logits_NHW[index], region.tolist(), box_px, MASK_SIDE)
                )
                mask = mask if mask is not None and mask.any() else None
                instances.append(Instance(self.names[int(row[5])], box, float(row[4]), mask))
        return instances


def load(path: Path, ref: DetectorRef, device: torch.device) -> Yolo:
    # ultralytics rewrites some paths (it drops apostrophes) and downloads what it then cannot find.
    with TemporaryDirectory() as folder:
        try:
            checkpoint, _ = torch_safe_load(shutil.copyfile(path, Path(folder, "model.pt")), safe_only=True)
        except TypeError as error:
            raise Refused(
                f"Cannot load {ref}: it is damaged, or holds code other than a YOLO model's, which is never run. "
                "Use a checkpoint as ultralytics saves it."
            ) from error
    network = (checkpoint.get("ema") or checkpoint["model"]).float().eval().requires_grad_(False)
    with torch.random.fork_rng(devices=[]):  # Fusing builds layers, which draws from the global generator.
        network = network.fuse(verbose=False)
    network = network.to(device, memory_format=torch.channels_last)
    return Yolo(network, [network.names[index] for index in range(len(network.names))], ref.image_size, device)
