"""The two detectors. They differ in design and data, so that the judge does not share the layout detector's errors."""

import torch
import torch.nn.functional as F
from torch import Tensor
from torchvision.ops import box_convert

import qlcore.detectors.quiet_ultralytics  # noqa: F401
from qlcore.datasets.scenes import CLASSES, SIZE
from recipe.corpus import Mix, draw_corpus
from recipe.training import TrainingRun, fit

# isort: split
from ultralytics.cfg import get_cfg
from ultralytics.nn.tasks import DetectionModel, SegmentationModel, yaml_model_load


def train_layout(run: TrainingRun) -> None:
    _train(run, SegmentationModel("yolo11n-seg.yaml", nc=len(CLASSES), verbose=False), "segment")


def train_judge(run: TrainingRun) -> None:
    design = yaml_model_load("yolov8n.yaml")
    depth, width, most_channels = design["scales"]["n"]
    design["scales"]["n"] = [depth, width * 0.75, most_channels]
    _train(run, DetectionModel(design, nc=len(CLASSES), verbose=False), "detect")


def _train(run: TrainingRun, model: DetectionModel, task: str) -> None:
    corpus = draw_corpus(run, Mix(mixed=0.5, few=0.4, decoys=0.15))
    model.to(run.device)
    model.names, model.args = dict(enumerate(CLASSES)), get_cfg()

    def loss_of(rows_B: Tensor) -> Tensor:
        real_BN = corpus.classes_BN[rows_B] >= 0
        losses, _ = model(
            {
                "img": _degrade(run, corpus.pixels(rows_B)) / 2 + 0.5,
                "batch_idx": real_BN.nonzero()[:, 0].float(),
                "cls": corpus.classes_BN[rows_B][real_BN][:, None].float(),
                "bboxes": box_convert(corpus.boxes_BN4[rows_B][real_BN], "xyxy", "cxcywh"),
                "masks": corpus.owners_BHW[rows_B, 1::2, 1::2].long(),
            }
        )
        return losses.sum() / run.batch

    fit(run, model, loss_of, rate=3e-3)
    # Safe loading admits only the network's own classes, so the loss and the settings object must go.
    model.criterion, model.args = None, {"task": task, "imgsz": SIZE}
    torch.save({"model": model.cpu().half(), "train_args": model.args}, run.folder / f"{run.name}.pt")


def _degrade(run: TrainingRun, pixels_BCHW: Tensor) -> Tensor:
    """Blur, tint and grain, since the detectors will see what the UNet paints and not clean scenes."""
    blurred_BCHW = F.avg_pool2d(pixels_BCHW, 3, stride=1, padding=1, count_include_pad=False)
    softened_BCHW = pixels_BCHW.lerp(blurred_BCHW, run.uniform(0, 1, run.batch, 1, 1, 1))
    tinted_BCHW = softened_BCHW * run.uniform(0.8, 1.15, run.batch, 1, 1, 1) + run.uniform(
        -0.08, 0.08, run.batch, 3, 1, 1
    )
    return (tinted_BCHW + torch.randn_like(pixels_BCHW) * run.uniform(0, 0.06, run.batch, 1, 1, 1)).clamp(-1, 1)
