"""There is no telling which GPU a test machine has, so torch's answers about one are given here."""

import shutil
import subprocess
import sys
from unittest.mock import Mock

import pytest
import torch

from qlcore import devices, models
from qlcore.devices import check_device, choose_device, choose_dtype, compile_obstacle
from qlcore.errors import Refused
from qlcore.pack import load_pack
from qlcore.settings.runtime import RuntimeSettings
from tests.support.packs import on_cpu

SDXL, AUTO, CUDA = load_pack("sdxl"), RuntimeSettings(), torch.device("cuda", 0)
TROUBLES = {
    "Found no NVIDIA driver": ("init", "Found no NVIDIA driver on your system. Please check that you have one"),
    "driver is too old": ("init", "The NVIDIA driver on your system is too old (found version 12020). Please update"),
    r"V100 \(sm_70\).*sm_75": ("kernel", "CUDA error: no kernel image is available for execution on the device\nMore"),
}


@pytest.fixture
def card(monkeypatch):
    card = Mock(device_count=lambda: 1, is_available=lambda: True, get_arch_list=lambda: ["sm_75"])
    card.get_device_name.return_value, card.get_device_capability.return_value = "V100", (7, 0)
    monkeypatch.setattr(torch, "cuda", card)
    monkeypatch.setattr(devices, "launch_kernel", card.kernel)
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    compile_obstacle.cache_clear()
    yield card
    compile_obstacle.cache_clear()


@pytest.mark.parametrize("cause", TROUBLES)
def test_without_a_usable_gpu_sdxl_is_refused_with_the_cause_and_a_small_pack_takes_the_cpu(card, mini, cause):
    call, message = TROUBLES[cause]
    getattr(card, call).side_effect = RuntimeError(message)
    with pytest.raises(Refused, match=f"{cause}.*--models photo"):
        check_device(SDXL, AUTO)
    with pytest.raises(Refused, match=cause):
        check_device(mini, RuntimeSettings(device="cuda"))
    assert choose_device(mini, AUTO).type == choose_device(SDXL, RuntimeSettings(device="cpu")).type == "cpu"


def test_a_usable_gpu_is_taken_and_runs_no_triton_kernels_uncompiled(card):
    assert choose_device(SDXL, AUTO) == CUDA
    assert not torch.backends.python_native.triton.enabled
    with pytest.raises(Refused, match="sees 1 CUDA"):
        choose_device(SDXL, RuntimeSettings(device="cuda:1"))


def test_apples_gpu_is_taken_for_a_pack_that_needs_one(card, mini, monkeypatch):
    card.init.side_effect = RuntimeError("none")
    with pytest.raises(Refused, match="Apple silicon"):
        choose_device(mini, RuntimeSettings(device="mps"))
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert [choose_device(pack, AUTO).type for pack in (SDXL, mini)] == ["mps", "cpu"]
    assert choose_dtype("auto", torch.device("mps")) == torch.float16


@pytest.mark.parametrize(
    ("capability", "compiler", "headers", "cause"),
    [
        ((7, 5), True, True, "sm_75"),
        ((8, 0), False, True, "no gcc"),
        ((9, 0), True, False, "headers"),
        ((8, 6), True, True, None),
    ],
)
def test_what_stops_compiling_is_named(card, monkeypatch, tmp_path, capability, compiler, headers, cause):
    card.get_device_capability.return_value = capability
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setattr(devices, "find_spec", lambda _: True)
    monkeypatch.setattr(shutil, "which", lambda _: compiler)
    monkeypatch.setattr(devices.sysconfig, "get_config_var", lambda _: tmp_path)
    (tmp_path / ("Python.h" if headers else "other.h")).touch()
    assert cause in compile_obstacle(CUDA) if cause else compile_obstacle(CUDA) is None


def test_checking_a_small_pack_loads_no_torch():
    code = (
        "import sys; from qlcore.devices import *; from qlcore.pack import load_pack;"
        "check_device(load_pack('photo'), RuntimeSettings()); sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_where_memory_is_short_only_the_largest_idle_models_are_unloaded(mini, monkeypatch):
    held, loads, gib = on_cpu(mini), [], 2**30
    monkeypatch.setattr(models.Models, "total_bytes", lambda _: 16 * gib)
    monkeypatch.setattr(models.Models, "_used_bytes", lambda _: sum(loads) * gib)
    loaders = [lambda _, size=size: loads.append(size) for size in (0.5, 1, 4, 5)]
    for _ in range(2):
        for loader in loaders:
            held.get(loader)
        held.keep_only(loaders[-1])
    assert loads == [0.5, 1, 4, 5, 4]
