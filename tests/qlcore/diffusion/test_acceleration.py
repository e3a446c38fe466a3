"""The fast path against the plain one. The tests that compile or need a GPU run with `make test-slow`."""

from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from qlcore.adapter import stack
from qlcore.batching import in_batches
from qlcore.diffusion import acceleration, blocks, pipeline
from qlcore.diffusion.pipeline import SampleRequest, generate
from qlcore.errors import ItemError
from qlcore.models import Models
from qlcore.settings.editing import EditSettings
from qlcore.settings.runtime import RuntimeSettings
from tests.support.adapters import in_order, train, training_sample

STEPS = 12
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@contextmanager
def without_graphs():
    with pytest.MonkeyPatch.context() as patch:
        for module in (stack, pipeline):
            patch.setattr(module, "replayed", lambda step, *_, **__: step)
        yield


def gpu(mini, **runtime):
    return Models(mini, RuntimeSettings(device="cuda", **runtime))


@pytest.mark.slow
@pytest.mark.timeout(3600)
@pytest.mark.parametrize(
    ("device", "compiling", "dtype", "compared", "tolerance", "levels"),
    [
        ("cpu", "always", "float32", STEPS, 0.002, 0.1),
        pytest.param("cuda", "never", "float32", STEPS, 0.002, 0.1, marks=needs_gpu),
        pytest.param("cuda", "always", "float32", STEPS, 0.002, 0.1, marks=needs_gpu),
        pytest.param("cuda", "always", "bfloat16", 6, 0.01, 3, marks=needs_gpu),
    ],
)
def test_graphed_and_compiled_match_eager(mini, settings, device, compiling, dtype, compared, tolerance, levels):
    """Training magnifies bfloat16's rounding step by step, so only its first steps are compared."""
    samples = [training_sample(seed) for seed in range(3)]
    eager, fast = (
        Models(mini, RuntimeSettings(device=device, compile=one, dtype=dtype)) for one in ("never", compiling)
    )
    with without_graphs():
        expected = train(eager, settings, samples, STEPS)
    # An earlier stack of other pictures must leave nothing behind.
    train(fast, settings, [training_sample(seed) for seed in range(10, 13)], STEPS)
    with torch.compiler.set_stance("fail_on_recompile"):
        trained = train(fast, settings, samples, STEPS)
    for ours, plain in zip(trained, expected, strict=True):
        # Each step's loss depends on that step's noise, so a replay with stale noise would show.
        assert np.std(plain.losses) > 3 * tolerance * np.mean(plain.losses)
        assert ours.losses[:compared] == pytest.approx(plain.losses[:compared], rel=tolerance)

    requests = [
        SampleRequest(size=(128, 128), prompt="two cats", seed=i, adapter=t.adapter) for i, t in enumerate(expected)
    ]
    with without_graphs():
        pictures = in_order(generate(eager, EditSettings(steps=6), requests))
    for ours, plain in zip(in_order(generate(fast, EditSettings(steps=6), requests)), pictures, strict=True):
        assert np.abs(np.asarray(ours, float) - np.asarray(plain, float)).mean() < levels


@needs_gpu
@pytest.mark.slow
def test_a_graphed_fine_tune_resumes(mini, settings):
    models, saved = gpu(mini, dtype="float32", checkpoint_seconds=1e-9), []
    [whole] = train(models, settings, [training_sample(1)], STEPS, on_checkpoint=lambda _, data: saved.append(data))
    [resumed] = train(models, settings, [replace(training_sample(1), checkpoint=saved[4])], STEPS)
    assert resumed.losses == pytest.approx(whole.losses, rel=0.002)


@needs_gpu
@pytest.mark.slow
def test_float16_trains_like_float32(mini, settings):
    [half], [full] = (
        train(gpu(mini, dtype=dtype), settings, [training_sample(1)], STEPS) for dtype in ("float16", "float32")
    )
    assert half.losses == pytest.approx(full.losses, rel=0.05)


@pytest.mark.parametrize(
    ("device", "rows", "passes", "run_passes", "expected"),
    [
        ("cuda", 16, 4200, 0, (16, True)),
        ("cuda", 13, 4200, 10**6, (16, True)),
        ("cuda", 9, 4200, 10**6, (9, False)),
        ("cuda", 1, 4200, 4200, (1, False)),
        ("cuda", 16, 60, 1000, (16, False)),
        ("cuda", 16, 60, 10**5, (16, True)),
        ("cpu", 16, 4200, 10**6, (16, False)),
    ],
)
def test_compiling_is_chosen_only_where_it_repays(monkeypatch, device, rows, passes, run_passes, expected):
    monkeypatch.setattr(blocks, "compiled", lambda: "compiled")
    monkeypatch.setattr(acceleration, "compile_obstacle", lambda _: None)
    models = SimpleNamespace(device=torch.device(device), runtime=RuntimeSettings())
    chosen = acceleration.choose_execution(models, object(), rows, 16, passes, run_passes)
    assert (chosen.rows, chosen.blocks == "compiled") == expected


@pytest.mark.parametrize("obstacle", ["there is no g++", None])
def test_where_compiling_cannot_work_it_runs_uncompiled_and_says_so_once(models, monkeypatch, caplog, obstacle):
    tuning = []

    def broken(graph, inputs):
        tuning.append(torch.backends.cudnn.benchmark)
        raise OSError("the compiler crashed")

    failing = blocks.PLAIN._replace(to_tokens=torch.compile(blocks.to_tokens, backend=broken))
    monkeypatch.setattr(blocks, "compiled", lambda: failing)
    monkeypatch.setattr(acceleration, "compile_obstacle", lambda _: obstacle)
    monkeypatch.setattr(acceleration, "_obstacles", [])
    requests, one_step = [SampleRequest(size=(64, 64), prompt="one cat", seed=0)], EditSettings(steps=1)
    expected = in_order(generate(models, one_step, requests))
    monkeypatch.setattr(models, "runtime", RuntimeSettings(compile="always"))
    for _ in range(2):
        assert in_order(generate(models, one_step, requests)) == expected
    [said] = [message for message in caplog.messages if "uncompiled" in message]
    assert (obstacle or "compiling failed") in said
    assert tuning == ([] if obstacle else [True])
    assert not torch.backends.cudnn.benchmark


def test_out_of_memory_halves_the_batch_and_fails_only_what_never_fits():
    sizes = []

    def work(batch):
        sizes.append(len(batch))
        if len(batch) > 2 or 6 in batch:
            torch.empty(2**60, dtype=torch.uint8)
        return [item * 10 for item in batch]

    *done, failed = in_order(in_batches(range(7), 8, work))
    assert done == [0, 10, 20, 30, 40, 50]
    assert isinstance(failed, ItemError)
    assert sizes[:3] == [7, 3, 1]


def test_other_errors_are_not_taken_for_lack_of_memory():
    with pytest.raises(RuntimeError, match="size"):
        list(in_batches([1], 1, lambda _: torch.zeros(2) + torch.zeros(3)))
