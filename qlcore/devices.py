"""Choosing the device, and saying why one cannot be used. Importing this module loads no torch."""

from __future__ import annotations

import logging
import os
import shutil
import sysconfig
import warnings
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from qlcore.errors import Refused
from qlcore.pack import Pack
from qlcore.settings.runtime import RuntimeSettings

if TYPE_CHECKING:
    import torch

TRITON_CAPABILITY = (8, 0)
"""The oldest cards for which Triton makes kernels."""

log = logging.getLogger(__name__)


def check_device(pack: Pack, runtime: RuntimeSettings) -> None:
    """Refuse unless this machine has the device that the run needs. Loads torch only if it needs a GPU."""
    if runtime.device != "cpu" and (pack.needs_gpu or runtime.device != "auto"):
        choose_device(pack, runtime)


def choose_device(pack: Pack, runtime: RuntimeSettings) -> torch.device:
    import torch

    if runtime.device == "cpu":
        return torch.device("cpu")
    if runtime.device == "mps" or (runtime.device == "auto" and pack.needs_gpu and torch.backends.mps.is_available()):
        if not torch.backends.mps.is_available():
            raise Refused("runtime.device is mps, which needs a Mac with Apple silicon and a torch built for it.")
        return torch.device("mps")
    device = torch.device("cuda", int(runtime.device.partition(":")[2] or 0))
    if (obstacle := _cuda_obstacle(device)) is None:
        torch.cuda.set_device(device)
        # Even uncompiled, torch would hand some operations to Triton, which needs a C compiler and a recent card.
        torch.backends.python_native.triton.enabled = False  # type: ignore[attr-defined]
        return device
    if runtime.device != "auto":
        raise Refused(f"runtime.device is {runtime.device}, but {obstacle}.")
    if pack.needs_gpu:
        raise Refused(
            f"The pack {pack.name} needs a GPU, but {obstacle}. Use `--models photo`, which edits photographs on a "
            "CPU, or `--set runtime.device=cpu` to spend hours on each picture."
        )
    if torch.cuda.is_available():
        log.warning("Using the CPU, because %s.", obstacle)
    return torch.device("cpu")


def choose_dtype(name: str, device: torch.device) -> torch.dtype:
    import torch

    if name != "auto":
        return getattr(torch, name)
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    if device.type == "mps":
        return torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def device_name(device: torch.device) -> str:
    import torch

    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return "Apple GPU" if device.type == "mps" else "CPU"


def launch_kernel(device: torch.device) -> None:
    """Raises RuntimeError if torch cannot compute on the device."""
    import torch

    ones = torch.ones(8, 8, device=device)
    (ones @ ones).sum().item()


@cache
def compile_obstacle(device: torch.device) -> str | None:
    """Why `torch.compile` cannot work here, as the end of a sentence. None: it can."""
    import torch

    if device.type == "mps":
        return "compiling is not supported on Apple's GPUs"
    if device.type == "cuda":
        if (capability := torch.cuda.get_device_capability(device)) < TRITON_CAPABILITY:
            return "Triton does not support the {} (sm_{}{})".format(device_name(device), *capability)
        if find_spec("triton") is None:
            return "Triton is not installed"
    variable, usual = ("CC", ("gcc", "clang")) if device.type == "cuda" else ("CXX", ("g++", "clang++"))
    compilers = [os.environ[variable]] if os.environ.get(variable) else usual
    if not any(map(shutil.which, compilers)):
        return f"there is no {compilers[0]}"
    if not Path(sysconfig.get_config_var("INCLUDEPY") or sysconfig.get_path("include"), "Python.h").is_file():
        return "Python's headers are not installed (python3-dev on Debian and Ubuntu)"
    return None


def _cuda_obstacle(device: torch.device) -> str | None:
    import torch

    if not torch.backends.cuda.is_built():
        return f"torch {torch.__version__} was built without CUDA"
    # torch only warns of a card that it has no kernels for, and counts cards that its driver is too old to run.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            torch.cuda.init()
        except RuntimeError as error:
            if "too old" in str(error):
                return f"the NVIDIA driver is too old for this torch, which is built for CUDA {torch.version.cuda}"
            return f"CUDA does not start ({_first_sentence(error)})"
        if device.index >= (count := torch.cuda.device_count()):
            return f"torch sees {count} CUDA devices"
        try:
            launch_kernel(device)
        except RuntimeError as error:
            return "the {} (sm_{}{}) does not run this torch, which has kernels for {} ({})".format(
                device_name(device),
                *torch.cuda.get_device_capability(device),
                ", ".join(torch.cuda.get_arch_list()),
                _first_sentence(error),
            )
    return None


def _first_sentence(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")
