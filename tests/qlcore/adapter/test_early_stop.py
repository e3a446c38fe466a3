from dataclasses import replace

import pytest

from qlcore.adapter import adapter_needs, probe
from qlcore.adapter.finetune import TrainingSample
from qlcore.adapter.stack import Stack
from qlcore.layout import Instance, Layout
from qlcore.models import Models
from tests.support.adapters import changed, train, training_sample

CAP = 5


@pytest.fixture(scope="module")
def quick(settings):
    """Probes are due at 0, 1, 2 and 4 steps."""
    return changed(settings, {"early_stop.first": 1, "finetune.size": 64})


@pytest.fixture
def passing_at(monkeypatch):
    """Make a picture of n objects pass from `steps[n]` on, and list the probes as (objects, steps)."""

    def install(steps):
        asked, first_seeds = [], {}

        def holds(models, settings, probes, adapters, seeds):
            now = [(len(one.wanted), seed) for one, seed in zip(probes, seeds, strict=True)]
            now = [(count, seed - first_seeds.setdefault(count, seed)) for count, seed in now]
            asked.extend(now)
            return [done >= steps[count] for count, done in now]

        monkeypatch.setattr(probe, "plan_probe", lambda _, __, picture, layout: probe.Probe(picture, layout.objects))
        monkeypatch.setattr(probe, "layout_holds", holds)
        return asked

    return install


def with_runtime(mini, settings, **runtime):
    return Models(mini, settings.runtime.model_copy(update=runtime))


def test_each_picture_stops_by_itself_and_a_waiting_one_takes_its_row(mini, quick, passing_at, monkeypatch):
    asked, stacks, run = passing_at({1: 0, 2: 1, 3: 99, 4: 2}), [], Stack.train

    def noting(self, steps):
        stacks.extend([([one.steps_done for one in self._examples], steps)] if steps else [])
        return run(self, steps)

    monkeypatch.setattr(Stack, "train", noting)
    samples = [training_sample(count, count=count) for count in (1, 2, 3, 4)]
    models = with_runtime(mini, quick, stack=2)
    trained = train(models, quick, samples, CAP, unet="inpainter")
    assert [len(one.losses) for one in trained] == [0, 1, CAP, 2]
    assert [done for count, done in asked if count == 3] == [0, 1, 2, 4]
    assert stacks == [([0, 0], 1), ([1, 0], 1), ([2, 1], 1), ([3], 1), ([4], 1)]

    # Stopping, restacking and changing neighbours leave what an uninterrupted fine-tune of the picture alone gives.
    [alone] = train(models, changed(quick, {"early_stop.enabled": False}), samples[2:3], CAP, unet="inpainter")
    assert trained[2].losses == pytest.approx(alone.losses, rel=1e-3)
    assert (trained[2].adapter.kept_ND - alone.adapter.kept_ND).norm() < 2e-3 * alone.adapter.kept_ND.norm()


def test_a_checkpoint_from_just_before_a_probe_is_probed(mini, quick, passing_at):
    passing_at({2: 2})
    models, sample, saved = with_runtime(mini, quick, checkpoint_seconds=1e-9), training_sample(2, count=2), []
    [whole] = train(models, quick, [sample], CAP, unet="inpainter", on_checkpoint=lambda _, data: saved.append(data))
    [resumed] = train(models, quick, [replace(sample, checkpoint=saved[-1])], CAP, unet="inpainter")
    assert len(saved) == len(whole.losses) == 2
    assert resumed.losses == whole.losses


def test_the_papers_adapter_takes_every_step_and_does_not_depend_on_the_probe(models, mini, quick, passing_at):
    asked = passing_at({1: 0})
    [trained] = train(models, quick, [training_sample(1, count=1)], 2)
    assert (len(trained.losses), asked) == (2, [])
    assert adapter_needs(mini, quick, "backbone") == (
        ("canvas", "adapter", "finetune"),
        ("backbone", "ip_adapter", "image_encoder"),
    )
    assert {"inpainter", "detector"} <= set(adapter_needs(mini, quick, "inpainter")[1])


def test_the_probe_passes_a_layout_that_is_drawn_and_fails_one_that_is_not(models, settings):
    easy = training_sample(5, count=2, label="apple")
    [trained] = train(models, settings, [easy], 200, unet="inpainter")
    assert trained.losses == []
    real = probe.plan_probe(models, settings, easy.picture, easy.layout)
    sliver = real._replace(wanted=[Instance("apple", (0.05, 0.5, 0.95, 0.56))])
    assert probe.layout_holds(models, settings, [real, sliver], [trained.adapter] * 2, [0, 0]) == [True, False]


def test_the_probe_does_not_ask_for_what_the_detector_misses_in_the_source(models, settings):
    sample = training_sample(5, count=2, label="apple")
    unseen = Instance("apple", (0.0, 0.0, 0.15, 0.12))
    for layout, wanted in (
        (replace(sample.layout, objects=(*sample.layout.objects, unseen)), list(sample.layout.objects)),
        (Layout(caption="one yak", objects=(Instance("yak", (0.1, 0.1, 0.6, 0.6)),)), []),
    ):
        assert probe.plan_probe(models, settings, sample.picture, layout).wanted == wanted
    [trained] = train(models, settings, [TrainingSample(sample.picture, layout)], 200, unet="inpainter")
    assert trained.losses == []
