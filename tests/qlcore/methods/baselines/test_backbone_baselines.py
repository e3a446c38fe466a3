import numpy as np
import pytest
from PIL import Image

from qlcore.datasets.scenes import draw_scene
from qlcore.detectors import detect
from qlcore.errors import ItemError
from qlcore.language.instructions import parse_instruction
from qlcore.layout import Layout, cover
from qlcore.methods import find_method
from qlcore.methods.baselines.inpaint import as_inpainting
from qlcore.methods.baselines.ledits import concepts
from qlcore.methods.request import EditRequest
from qlcore.planner import plan_target
from qlcore.settings import resolve
from tests.support.adapters import difference
from tests.support.diffusers_inpainting import call_diffusers, diffusers_pipeline

SCENE, OTHER = (draw_scene(seed, count=2, label="dog", place="in a meadow") for seed in (0, 1))
SAMPLERS = ["prompt-only", "sdedit", "ip-adapter", "ledits", "inpaint"]


def request(instruction="turn them into cats", scene=SCENE, seed=0, size=(128, 128)):
    target = plan_target(Layout(caption=scene.caption, objects=scene.objects), parse_instruction(instruction), 0)
    return EditRequest(picture=scene.picture.resize(size), target=target, seed=seed)


def run(models, name, requests, **changes):
    settings = resolve(models.pack.settings, {"edit.steps": 4}, changes)
    results = dict(find_method(name).edit(models, settings, requests))
    return [results[index] for index in range(len(requests))]


def distance(a, b):
    return np.abs(np.asarray(a.picture, float) - np.asarray(b.picture)).mean()


def test_copy_returns_the_source(models):
    assert distance(run(models, "copy", [request()])[0], SCENE) == 0


@pytest.mark.parametrize("name", SAMPLERS)
def test_a_result_follows_its_own_seed_and_size_and_a_bad_prompt_fails_alone(models, name):
    requests = [
        request(seed=1),
        request("put them on a " + "very " * 20 + "long beach"),
        request(size=(200, 140)),
        request(),
    ]
    reseeded, failed, wide, last = run(models, name, requests)
    assert isinstance(failed, ItemError)
    assert wide.picture.size == (200, 140)
    assert distance(last, run(models, name, [request()])[0]) < 0.05 < 0.5 < distance(last, reseeded)


@pytest.mark.parametrize("name", SAMPLERS)
def test_all_but_prompt_only_see_the_source(models, name):
    difference = distance(*run(models, name, [request(), request(scene=OTHER)]))
    assert (difference < 0.05) == (name == "prompt-only")


@pytest.mark.parametrize("instruction", ["turn one of them into a cat", "put them at night"])
def test_inpaint_is_one_call_of_diffusers_pasted_back(models, settings, instruction):
    asked = request(instruction)
    inpainting = as_inpainting(models, settings, asked)
    drawing = call_diffusers(diffusers_pipeline(models.pack), inpainting, num_inference_steps=2)
    expected = Image.composite(drawing, asked.picture, Image.fromarray(inpainting.mask))
    [edited] = run(models, "inpaint", [asked], edit={"steps": 2})
    assert difference(edited.picture, expected) <= 2 < difference(edited.picture, asked.picture)
    assert not (inpainting.mask & cover(asked.target.kept, (128, 128))).any()


def test_weaker_sdedit_stays_nearer_the_source(models):
    weak, strong = (run(models, "sdedit", [request()], baselines={"sdedit.strength": s})[0] for s in (0.25, 1))
    assert distance(weak, SCENE) < distance(strong, SCENE) / 2


def test_ledits_turns_dogs_into_cats_in_the_same_scene(models):
    [edited] = run(models, "ledits", [request()], edit={"steps": 12})
    assert "cat" in {one.label for one in detect(models, "judge", [edited.picture], [()], 0.5)[0]}
    assert distance(edited, SCENE) < distance(edited, OTHER)


@pytest.mark.parametrize(
    ("instruction", "expected"),
    [
        ("turn them into cats", {"dogs": True, "cats": False}),
        ("remove one", {"dogs": True}),
        ("add one", {"dogs": False}),
        ("put them on a beach", {"on a beach": False}),
    ],
)
def test_ledits_concepts(instruction, expected):
    assert concepts(request(instruction).target) == expected
