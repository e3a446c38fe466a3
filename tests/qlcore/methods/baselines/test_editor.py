from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from diffusers import FluxFillPipeline, StableDiffusionInstructPix2PixPipeline
from PIL import ImageOps

from qlcore.datasets.scenes import draw_scene
from qlcore.errors import ItemError, Refused
from qlcore.language.instructions import parse_instruction
from qlcore.layout import Layout
from qlcore.methods import find_method
from qlcore.methods.baselines.editor import instruction
from qlcore.methods.request import EditRequest
from qlcore.pack import load_pack
from qlcore.planner import plan_target
from qlcore.weights import check_available, fingerprint
from tests.support.packs import on_cpu, write_pack
from tests.support.tiny_editors import save_editor

PRESETS = load_pack("sdxl").editors
SCENE = draw_scene(0, count=2, label="dog")


def request(words="turn them into cats", seed=0):
    target = plan_target(Layout(caption=SCENE.caption, objects=SCENE.objects), parse_instruction(words), 0)
    return EditRequest(picture=SCENE.picture.resize((150, 100)), target=target, seed=seed)


def tiny(preset, folder, **changes):
    """The preset as it ships, but for its weights, size and number of steps."""
    entry = PRESETS[preset].model_dump(exclude={"hub", "revision"}, exclude_defaults=True)
    entry["arguments"]["num_inference_steps"] = 2
    return write_pack(folder, editors={"mine": entry | {"size": 64} | save_editor(preset, folder / "model") | changes})


def run(pack, settings, requests):
    results = [result for _, result in find_method("editor:mine").edit(on_cpu(pack), settings, requests)]
    return [result if isinstance(result, ItemError) else np.asarray(result.picture) for result in results]


@pytest.mark.parametrize("preset", PRESETS)
def test_each_preset_drives_its_real_pipeline_class(preset, tmp_path, settings):
    pack = tiny(preset, tmp_path)
    check_available(pack, find_method("editor:mine").roles)
    inverted = replace(request(), picture=ImageOps.invert(request().picture))
    first, again, *others = run(
        pack, settings, [request(), request(), request(seed=1), request("put them in the snow"), inverted]
    )
    assert first.shape == (100, 150, 3)
    assert (first == again).all()
    assert [(first != other).any() for other in others] == [True] * 3


def test_the_lora_changes_the_result_and_the_fingerprint(tmp_path, settings):
    with_lora, without = tiny("ic-edit", tmp_path), tiny("ic-edit", tmp_path, lora=None)
    assert (run(with_lora, settings, [request()])[0] != run(without, settings, [request()])[0]).any()
    assert fingerprint(with_lora, "editor:mine") != fingerprint(without, "editor:mine")


def test_a_diptych_redraws_and_returns_its_right_half(tmp_path, settings, monkeypatch):
    def whiten(self, prompt, image, mask_image, generator, output_type, num_inference_steps, guidance_scale):
        assert prompt.endswith("but turn the dogs into cats")
        assert np.array_equal(*np.hsplit(np.asarray(image), 2))
        assert image.width == 128
        return SimpleNamespace(images=[np.asarray(mask_image.convert("RGB")) / 255])

    monkeypatch.setattr(FluxFillPipeline, "__call__", whiten)
    assert (run(tiny("ic-edit", tmp_path), settings, [request()])[0] == 255).all()


@pytest.mark.parametrize(("level", "flagged", "message"), [(0, [True], "safety checker"), (np.nan, None, "non-finite")])
def test_a_blanked_or_broken_picture_is_no_result(tmp_path, settings, monkeypatch, level, flagged, message):
    def checker(self, image, *_):
        return image * level, flagged

    monkeypatch.setattr(StableDiffusionInstructPix2PixPipeline, "run_safety_checker", checker)
    assert message in str(run(tiny("magicbrush", tmp_path), settings, [request()])[0])


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"arguments": {"guidance_scal": 2}}, "mean 'guidance_scale'"), ({"scheduler": "DDIM"}, "mean 'DDIMScheduler'")],
)
def test_a_misspelt_option_is_refused(tmp_path, settings, changes, message):
    with pytest.raises(Refused, match=message):
        run(tiny("magicbrush", tmp_path, **changes), settings, [request()])


def test_a_value_that_the_pipeline_turns_down_fails_its_rows(tmp_path, settings):
    [failed] = run(tiny("magicbrush", tmp_path, arguments={"prompt_embeds": 1}), settings, [request()])
    assert "prompt_embeds" in str(failed)


def test_an_editor_that_the_pack_lacks_is_refused_before_any_work():
    with pytest.raises(Refused, match="Did you mean 'magicbrush'"):
        check_available(load_pack("sdxl"), find_method("editor:magic-brush").roles)


@pytest.mark.parametrize(
    ("words", "told"), [("add one", "add one dog"), ("put them at night", "put the dogs at night")]
)
def test_the_instruction_names_the_class(words, told):
    assert instruction(request(words).target) == told
