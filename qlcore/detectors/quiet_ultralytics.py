"""Imports ultralytics without its network calls, self-installing and changes to the whole process.

Import this module before any other use of that package.
"""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import cv2
import numpy as np
import torch
from PIL import Image
from platformdirs import user_cache_path

__all__ = ["LetterBox", "non_max_suppression", "torch_safe_load"]

SWITCHES = {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "0", "ULTRALYTICS_SAFE_LOAD": "1", "YOLO_VERBOSE": "0"}


@contextmanager
def _contained() -> Iterator[None]:
    environment, image_open, save, threads = dict(os.environ), Image.open, torch.save, cv2.getNumThreads()
    # Its settings file goes to our cache, so that a user's own ultralytics settings are neither read nor rewritten.
    os.environ.update(SWITCHES, YOLO_CONFIG_DIR=str(user_cache_path("ql-edit")))
    try:
        with warnings.catch_warnings(), np.printoptions():
            yield
    finally:
        # Among what it sets is OMP_NUM_THREADS=1, which every child process would inherit.
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        os.environ.update(environment | SWITCHES)
        Image.open, torch.save = image_open, save
        cv2.setNumThreads(threads)


with _contained():
    from ultralytics.data.augment import LetterBox
    from ultralytics.nn.tasks import torch_safe_load
    from ultralytics.utils.nms import non_max_suppression
