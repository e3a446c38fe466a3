import io
import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

from qlcore.datasets.scenes import CLASSES, PLACES, compose, sprites
from qlcore.diffusion.autoencoder import load_autoencoder
from qlcore.diffusion.vision import load_vision
from qlcore.edits import Edit
from qlcore.errors import ItemError
from qlcore.layout import Layout, cover
from qlcore.metrics import ScoreRequest, score_edits
from qlcore.metrics.pixels import MAX_PSNR, kept_psnr
from qlcore.planner import plan_target

SEEDS = range(30)
KINDS = ("class", "subset", "remove", "add", "scene")


def perfect_edit(seed, kind, wrong=False):
    """A scene and the same scene drawn with the edit made. A `wrong` one has another class or place than was asked."""
    rng = np.random.default_rng(seed)
    old, new, third = rng.permutation(CLASSES)[:3].tolist()
    here, there, elsewhere = rng.permutation(PLACES)[:3].tolist()
    count = 2 + seed % 9

    def draw(labels, place=here):
        figures = [sprites()[CLASSES.index(label)] if label else sprites()[0] * 0 for label in labels]
        return compose(np.random.default_rng(seed), [old] * count, figures, place)

    full = draw([old] * count)
    if kind == "add":
        last = replace(full.objects[-1], mask=None)
        target = plan_target(Layout(caption="", objects=full.objects[:-1]), Edit(kind="scene", scene=there), 0)
        target = replace(target, edit=Edit(kind="count", operation="add", number=1), drawn=(last,))
        others = [old] * (count - 1)
        return ScoreRequest(draw([*others, None]).picture, draw([*others, third if wrong else old]).picture, target)
    edit = {
        "class": Edit(kind="class", into=new),
        "subset": Edit(kind="class", into=new, number=1),
        "remove": Edit(kind="count", operation="remove", number=1),
        "scene": Edit(kind="scene", scene=there),
    }[kind]
    target = plan_target(Layout(caption="", objects=full.objects), edit, seed)
    instead = None if kind == "remove" else third if wrong else new
    labels = [instead if one in target.erased else old for one in full.objects]
    result = draw(labels, (elsewhere if wrong else there) if kind == "scene" else here)
    return ScoreRequest(full.picture, result.picture, target)


def jpeg(picture, quality):
    picture.save(stored := io.BytesIO(), "JPEG", quality=quality)
    return Image.open(stored).convert("RGB")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("scenes", [len(SEEDS), pytest.param(200, marks=pytest.mark.slow)])
def test_a_perfect_edit_succeeds(models, settings, kind, scenes):
    scores = score_edits(models, settings, [perfect_edit(seed, kind) for seed in range(scenes)])
    happened, succeeded = sum(one.edit_happened for one in scores), sum(one.success for one in scores)
    print(f"{kind}: of {len(scores)}, {happened} happened and {succeeded} succeeded")
    # The judge misses some sprites that are stretched to the box of another class.
    assert happened >= 0.95 * len(scores)
    assert succeeded >= 0.9 * len(scores)
    for one in scores:
        assert not one.oa or (one.edit_happened, one.success, one.ap) == (True, True, 1)
        assert one.measures["kept_psnr"] == MAX_PSNR or kind == "scene"
        assert one.measures["image_reward"] is None


@pytest.mark.parametrize("kind", ["class", "subset", "add", "scene"])
def test_another_edit_than_was_asked_for_has_not_happened(models, settings, kind):
    scores = score_edits(models, settings, [perfect_edit(seed, kind, wrong=True) for seed in SEEDS])
    assert [one.edit_happened for one in scores] == [False] * len(SEEDS)


@pytest.mark.parametrize("encoding", ["none", "jpeg 75", "jpeg 30", "vae"])
def test_a_copy_never_succeeds_however_it_is_encoded(models, settings, encoding):
    jobs = [perfect_edit(seed, KINDS[seed % len(KINDS)]) for seed in SEEDS]
    copies = [job.source for job in jobs]
    if encoding == "vae":
        with torch.no_grad():
            autoencoder = models.get(load_autoencoder)
            copies = autoencoder.decode(autoencoder.encode(copies, (128, 128)))
    elif encoding != "none":
        copies = [jpeg(picture, int(encoding[-2:])) for picture in copies]
    scores = score_edits(models, settings, [replace(job, result=copy) for job, copy in zip(jobs, copies, strict=True)])
    assert {(one.edit_happened, one.success) for one in scores} == {(False, False)}
    if encoding == "none":
        assert [one.oa for one in scores] == [job.target.edit.kind == "scene" for job in jobs]


def test_scores_do_not_depend_on_the_batch_and_an_unknown_class_fails_alone(models, settings):
    jobs = [perfect_edit(seed, kind) for seed, kind in enumerate(KINDS)]
    lions = plan_target(Layout(caption="", objects=jobs[0].target.erased), Edit(kind="class", into="lion"), 0)
    failed, *together = score_edits(models, settings, [replace(jobs[0], target=lions), *jobs])
    assert isinstance(failed, ItemError)
    assert "'lion'" in str(failed)
    for job, scores in zip(jobs, together, strict=True):
        [alone] = score_edits(models, settings, [job])
        assert (alone.found_labels, alone.success) == (scores.found_labels, scores.success)
        assert alone.measures["clip_score"] == pytest.approx(scores.measures["clip_score"], abs=1e-3)


def test_clip_prefers_the_edited_picture_at_any_size(models, settings):
    job = perfect_edit(0, "class")
    edited, unedited = score_edits(
        models, settings, [replace(job, result=job.result.resize((300, 300))), replace(job, result=job.source)]
    )
    assert edited.success
    assert 100 > edited.measures["clip_score"] > unedited.measures["clip_score"] + 10


def test_what_cannot_be_measured_is_null(models, settings):
    job = perfect_edit(0, "scene")
    [wordy] = score_edits(models, settings, [replace(job, target=replace(job.target, prompt="a dog " * 99))])
    assert (wordy.measures["clip_score"], wordy.success) == (None, True)
    projection = models.get(load_vision).model.visual_projection
    with projection.register_forward_hook(lambda _module, _inputs, output: output * math.nan):
        [blind] = score_edits(models, settings, [job])
    assert (blind.oa, blind.measures["clip_score"], blind.edit_happened, blind.success) == (1, None, None, None)


def test_kept_psnr_looks_only_at_what_had_to_stay():
    job = perfect_edit(0, "class")
    grey, lighter = (Image.new("RGB", (128, 128), (level,) * 3) for level in (100, 110))
    assert kept_psnr(grey, lighter, job.target) == pytest.approx(20 * math.log10(255 / 10))
    assert kept_psnr(grey, lighter, replace(job.target, edit=Edit(kind="style", style="ink"))) is None
    everything = replace(job.target.erased[0], box=(0, 0, 1, 1))
    assert kept_psnr(grey, lighter, replace(job.target, erased=(everything,))) is None
    scene = perfect_edit(0, "scene").target
    objects_kept = Image.composite(grey, lighter, Image.fromarray(cover(scene.kept, grey.size)))
    assert kept_psnr(grey, objects_kept, scene) == MAX_PSNR > kept_psnr(grey, objects_kept, job.target)
