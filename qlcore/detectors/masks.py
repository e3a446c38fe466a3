"""An object's mask from a network's coarse grid of logits."""

from collections.abc import Sequence

import numpy as np
import torch
from torchvision.ops import roi_align

from qlcore.layout import Mask


def mask_in_box(logits_HW: torch.Tensor, region: Sequence[float], box_px: Sequence[int], most_side: int) -> Mask:
    """The mask that spans the box, which lies at `region` of the square grid, in 0..1.

    Logits are interpolated to the picture's pixels before the threshold, which keeps outlines smooth.
    """
    sides = np.array([box_px[3] - box_px[1], box_px[2] - box_px[0]])
    shape = np.ceil(sides * min(1, most_side / sides.max())).astype(int).tolist()
    roi = torch.tensor([[0, *region]], dtype=torch.float32)
    sampled = roi_align(logits_HW[None, None], roi, shape, len(logits_HW), sampling_ratio=1, aligned=True)
    return sampled[0, 0].numpy() > 0
