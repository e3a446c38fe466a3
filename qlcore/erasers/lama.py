"""LaMa, an inpainting network that needs no prompt, run from an ONNX file."""

from __future__ import annotations

import os
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from qlcore.erasers import Bytes
from qlcore.erasers.scaling import fill_at_size
from qlcore.errors import ItemError, Refused
from qlcore.layout import Mask
from qlcore.retouch.pixels import to_bytes

if TYPE_CHECKING:
    import torch

SIDE = 512
"""Of the input, where the file leaves it open. LaMa fills worse at much more."""
MOST_HIDDEN = 0.6
"""Neighbours are hidden from the network only while that leaves it enough of the window to go by."""
TOLERANCE = 2
"""In 8-bit levels, which allows for half precision."""


class Lama:
    def __init__(self, session: Any, name: str) -> None:
        self.session, self.lock = session, Lock()
        inputs = {one.shape[1]: one for one in session.get_inputs() if len(one.shape) == 4}
        if len(session.get_inputs()) != 2 or inputs.keys() != {3, 1}:
            shapes = ", ".join(f"{one.name} {one.shape}" for one in session.get_inputs())
            raise Refused(f"The eraser {name} takes {shapes}. LaMa takes a picture of 3 channels and a mask of 1.")
        self.inputs = inputs[3], inputs[1]
        self.height, self.width = (side if isinstance(side, int) else SIDE for side in inputs[3].shape[2:])
        self.scale = self._output_scale(name)

    def __call__(self, picture_HWC: Bytes, hole_HW: Mask, avoid_HW: Mask) -> Bytes:
        """The picture with its hole filled. What lies under `avoid_HW` is kept, and not carried into the hole."""
        if not hole_HW.any():
            return picture_HWC.copy()
        height, width = hole_HW.shape
        shrink = min(1, self.width / width, self.height / height)
        size = max(round(width * shrink), 1), max(round(height * shrink), 1)
        return fill_at_size(self._fill, picture_HWC, hole_HW, avoid_HW, size)

    def _fill(self, picture_HWC: Bytes, hole_HW: Mask, avoid_HW: Mask) -> Bytes:
        """For a picture that is no larger than the network's input, which its mirror images fill up."""
        hidden_HW = hole_HW | avoid_HW
        if hidden_HW.mean() > MOST_HIDDEN:
            hidden_HW = hole_HW
        height, width = hole_HW.shape
        padding = (0, self.height - height), (0, self.width - width)
        padded_HWC = np.pad(picture_HWC, (*padding, (0, 0)), "symmetric")
        output_HWC = self._run(padded_HWC, np.pad(hidden_HW, padding, "symmetric"))[:height, :width]
        if not np.isfinite(output_HWC).all():
            raise ItemError("The eraser gave non-finite pixels. Use its float32 file.")
        return np.where(hole_HW[..., None], to_bytes(output_HWC * self.scale), picture_HWC)

    def _run(self, picture_HWC: Bytes, mask_HW: Mask) -> NDArray[np.float32]:
        # Not every export blanks the hole itself.
        values = (picture_HWC * ~mask_HW[..., None]).transpose(2, 0, 1)[None] / 255, mask_HW[None, None]
        feed = {
            one.name: np.ascontiguousarray(value, np.float16 if "float16" in one.type else np.float32)
            for one, value in zip(self.inputs, values, strict=True)
        }
        with self.lock:  # One window already takes every core, and each one more would take its own memory.
            output_BCHW = self.session.run(None, feed)[0]
        return np.moveaxis(output_BCHW[0], 0, -1).astype(np.float32)

    def _output_scale(self, name: str) -> int:
        """What turns the output into 0..255. Exports differ, so it is read off a known picture."""
        y_HW, x_HW = np.mgrid[0 : 1 : self.height * 1j, 0 : 1 : self.width * 1j]
        picture_HWC = to_bytes(np.stack([50 + 180 * x_HW, 230 - 130 * y_HW, 50 + 80 * x_HW * y_HW], -1))
        hole_HW = (abs(x_HW - 0.4) < 0.1) & (abs(y_HW - 0.6) < 0.1)
        output_HWC = self._run(picture_HWC, hole_HW)
        for scale in (1, 255) if output_HWC.shape == picture_HWC.shape else ():
            if np.abs(output_HWC * scale - picture_HWC)[~hole_HW].max() <= TOLERANCE:
                if not output_HWC[hole_HW].mean() * scale > TOLERANCE:
                    raise Refused(f"The eraser {name} leaves the hole of a test picture empty. Use an export of LaMa.")
                return scale
        raise Refused(
            f"The eraser {name} changes a test picture outside its mask. Use an export of LaMa that takes RGB in 0..1 "
            "and a mask that is 1 in the hole, or set `eraser: null` in the pack for PatchMatch."
        )


def load(path: Path, device: torch.device | str) -> Lama:
    """It runs on the GPU where the onnxruntime-gpu package is installed, and otherwise on the CPU."""
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if (threads := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
        options.intra_op_num_threads = int(threads)
    kind, _, index = str(device).partition(":")
    providers: list[Any] = ["CPUExecutionProvider"]
    if kind == "cuda" and "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        providers.insert(0, ("CUDAExecutionProvider", {"device_id": int(index or 0)}))
    return Lama(onnxruntime.InferenceSession(str(path), options, providers), path.name)
