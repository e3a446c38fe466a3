"""Scenes as training samples, and quick fine-tunes of them."""

import numpy as np

from qlcore.adapter.finetune import TrainingSample, finetune
from qlcore.datasets.scenes import draw_scene
from qlcore.layout import Layout
from qlcore.settings import resolve


def training_sample(seed, **scene):
    drawn = draw_scene(seed, **scene)
    return TrainingSample(drawn.picture, Layout(caption=drawn.caption, objects=drawn.objects))


def changed(settings, changes):
    return resolve(settings.model_dump(), changes)


def in_order(results):
    return [result for _, result in sorted(results, key=lambda pair: pair[0])]


def train(models, settings, samples, steps, **options):
    return in_order(finetune(models, changed(settings, {"finetune.steps": steps}), samples, **options))


def difference(a, b):
    """The largest difference between two pictures, in 8-bit levels."""
    return np.abs(np.asarray(a, int) - np.asarray(b, int)).max()
