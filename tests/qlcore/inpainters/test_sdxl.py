"""Our batched inpainting against diffusers' pipeline, on the same weights."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from diffusers import EulerDiscreteScheduler
from PIL import Image
from safetensors.torch import save_file

from qlcore.canvas import SDXL_SHAPES, training_size
from qlcore.diffusion.denoiser import Denoiser
from qlcore.diffusion.support import check_supported
from qlcore.errors import ItemError, Refused
from qlcore.inpainters import AS_DIFFUSERS, InpaintRequest, inpaint, inpaint_canvas
from qlcore.pack import load_pack
from qlcore.settings import resolve
from qlcore.weights import locate
from tests.support.adapters import changed, difference, train, training_sample
from tests.support.diffusers_inpainting import STEPS, call_diffusers, diffusers_pipeline
from tests.support.packs import on_cpu, write_pack

PLAIN = AS_DIFFUSERS | {"anchored.steps": STEPS}
SOURCE = training_sample(3, count=2)
SMALL = SOURCE.picture.resize((80, 64))


def hole(size):
    """Its edges lie inside latent cells."""
    mask = np.zeros(size[::-1], bool)
    mask[size[1] // 3 + 1 : -7, 10 : size[0] // 2 + 3] = True
    return mask


def request(**changes):
    return replace(InpaintRequest(SMALL, hole(SMALL.size), "one cat", 1, 7), **changes)


@pytest.fixture(scope="module", params=[9, 4])
def both(request, models, mini):
    ours = models if request.param == 9 else on_cpu(mini.model_copy(update={"inpainter": None}))
    pipeline = diffusers_pipeline(ours.pack)
    assert pipeline.unet.config.in_channels == request.param
    return ours, pipeline


def test_a_mixed_batch_equals_diffusers_at_full_and_partial_strength(both, settings):
    models, pipeline = both
    asked = [request(), request(strength=0.7), request(prompt="two eggs", seed=8, mask=~hole(SMALL.size))]
    ours = inpaint(models, changed(settings, PLAIN), asked)
    assert max(difference(a.picture, call_diffusers(pipeline, b)) for a, b in zip(ours, asked, strict=True)) <= 2
    assert [one.passes for one in ours] == [8, 4, 8]
    assert difference(ours[0].picture, ours[1].picture) > 10


def test_the_template_and_the_negative_prompt_equal_diffusers_and_verbatim_leaves_them_out(both, settings):
    models, pipeline = both
    worded = changed(settings, PLAIN | {"inpaint.prompt": "{prompt} at night", "inpaint.negative_prompt": "dogs"})
    ours, verbatim, empty = inpaint(models, worded, [request(), request(verbatim=True), request(prompt="")])
    assert (
        difference(ours.picture, call_diffusers(pipeline, request(prompt="one cat at night"), negative_prompt="dogs"))
        <= 2
    )
    assert difference(verbatim.picture, call_diffusers(pipeline, request())) <= 2
    assert difference(empty.picture, call_diffusers(pipeline, request(prompt=""), guidance_scale=1)) <= 2
    assert difference(ours.picture, verbatim.picture) > 10


def test_a_crop_equals_diffusers_padding_mask_crop(both, settings):
    models, pipeline = both
    mask = np.zeros((128, 128), bool)
    mask[60:76, 40:56] = True
    whole = request(picture=SOURCE.picture, mask=mask, strength=0.99)
    window = pipeline.mask_processor.get_crop_region(Image.fromarray(mask), 64, 64, pad=8)
    crop, crop_mask = (
        one.crop(window).resize((64, 64), Image.Resampling.LANCZOS)
        for one in (whole.picture, Image.fromarray(mask).convert("L"))
    )
    [ours] = inpaint(models, changed(settings, PLAIN), [replace(whole, picture=crop, mask=np.asarray(crop_mask) > 127)])
    pasted = pipeline.image_processor.apply_overlay(Image.fromarray(mask), whole.picture, ours.picture, window)
    assert difference(pasted, call_diffusers(pipeline, whole, width=64, height=64, padding_mask_crop=8)) <= 2
    assert difference(pasted, whole.picture) > 10


def test_an_untrained_adapter_equals_diffusers_with_its_ip_adapter(both, settings):
    models, pipeline = both
    checkpoint = locate(models.pack, "ip_adapter")
    pipeline.load_ip_adapter(str(checkpoint.parent), "", checkpoint.name, image_encoder_folder="image_encoder")
    pipeline.feature_extractor = type(pipeline.feature_extractor).from_pretrained(locate(models.pack, "image_encoder"))
    pipeline.set_ip_adapter_scale({"down": {"block_2": [0.0, 0.8]}})
    try:
        expected = call_diffusers(pipeline, request(), ip_adapter_image=SOURCE.picture)
    finally:
        pipeline.unload_ip_adapter()
    [trained] = train(models, settings, [SOURCE], 0, unet="inpainter")
    ours, without = inpaint(models, changed(settings, PLAIN), [request(adapter=trained.adapter), request()])
    assert difference(ours.picture, expected) <= 2 < difference(without.picture, expected)


@pytest.mark.parametrize(
    "options", [{"timestep_spacing": "trailing"}, {"prediction_type": "v_prediction", "use_karras_sigmas": True}]
)
def test_a_lora_and_scheduler_options_equal_diffusers(mini, settings, tmp_path, options):
    generator = torch.Generator().manual_seed(0)
    lora = {}
    # In the key layout of SDXL-Lightning's files.
    for layer in ("down_blocks_1_attentions_0_transformer_blocks_0_attn1_to_v", "up_blocks_1_attentions_1_proj_out"):
        lora[f"lora_unet_{layer}.lora_down.weight"] = torch.randn(4, 96, generator=generator) / 4
        lora[f"lora_unet_{layer}.lora_up.weight"] = torch.randn(96, 4, generator=generator) / 4
        lora[f"lora_unet_{layer}.alpha"] = torch.tensor(2.0)
    save_file(lora, tmp_path / "lora.safetensors")
    entry = {
        "folder": str(locate(mini, "inpainter")),
        "lora": {"folder": str(tmp_path), "path": "lora.safetensors"},
        "scheduler": "EulerDiscreteScheduler",
        "scheduler_options": options,
    }
    pack = write_pack(tmp_path, inpainter=entry)
    scheduler = EulerDiscreteScheduler.from_pretrained(locate(mini, "backbone") / "scheduler", **options)
    pipeline = diffusers_pipeline(pack, scheduler=scheduler)
    without = call_diffusers(pipeline, request(), guidance_scale=1)
    pipeline.load_lora_weights(tmp_path, weight_name="lora.safetensors")
    [ours] = inpaint(on_cpu(pack), changed(settings, PLAIN | {"edit.guidance": 1}), [request()])
    assert difference(ours.picture, call_diffusers(pipeline, request(), guidance_scale=1)) <= 2
    assert difference(ours.picture, without) > 10


def test_a_lora_of_another_model_is_refused(mini, tmp_path):
    lora = {f"unet.blocks.0.to_q.lora_{half}.weight": torch.ones(4, 4) for half in "AB"}
    save_file(lora, tmp_path / "lora.safetensors")
    entry = {"folder": str(locate(mini, "inpainter")), "lora": {"folder": str(tmp_path), "path": "lora.safetensors"}}
    with pytest.raises(Refused, match=r"lora\.safetensors does not fit"):
        Denoiser(on_cpu(write_pack(tmp_path, inpainter=entry)), "inpainter")


@pytest.mark.parametrize(
    ("file", "change", "named"),
    [
        ("scheduler/scheduler_config.json", {"_class_name": "LCMScheduler"}, "LCMScheduler"),
        ("scheduler/scheduler_config.json", {"prediction_type": "sample"}, "prediction_type 'sample'"),
        ("unet/config.json", {"in_channels": 9}, "in_channels 9, not 4"),
        ("unet/config.json", {"time_cond_proj_dim": 256}, "time_cond_proj_dim"),
        ("unet/config.json", {"addition_embed_type": None}, "not SDXL's"),
        ("vae/config.json", {"latents_mean": [0, 1, 2, 3]}, "latents_mean"),
    ],
)
def test_a_backbone_that_would_be_sampled_wrongly_is_refused(mini, tmp_path, file, change, named):
    shutil.copytree(locate(mini, "backbone"), tmp_path / "sdxl", ignore=shutil.ignore_patterns("*.safetensors"))
    path = tmp_path / "sdxl" / file
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(Refused, match=named):
        check_supported(write_pack(tmp_path, backbone={"folder": "sdxl"}), "backbone")


def test_the_published_sdxl_is_supported_but_not_with_another_scheduler(shared, tmp_path):
    published = {"folder": str(shared / "model-configs/stabilityai/stable-diffusion-xl-base-1.0")}
    check_supported(write_pack(tmp_path, backbone=published), "backbone")
    pack = write_pack(tmp_path, backbone=published, inpainter=published | {"scheduler": "LCMScheduler"})
    with pytest.raises(Refused, match=r"LCMScheduler.*kind: diffusers"):
        check_supported(pack, "inpainter")


def test_reusing_deep_features_skips_the_deep_levels_and_stays_near(models, settings, monkeypatch):
    whole, call = [], Denoiser.__call__

    def counting(self, x, timestep, condition, blocks, deep=None):
        prediction = call(self, x, timestep, condition, blocks, deep)
        whole.append(deep is None)
        if len(whole) == 1:
            assert torch.equal(call(self, x, timestep, condition, blocks, prediction.deep_BCHW)[0], prediction[0])
        return prediction

    steps = PLAIN | {"anchored.steps": 8, "anchored.guided_share": 0.25}
    plain, other = inpaint(models, changed(settings, steps), [request(), request(seed=8)])
    monkeypatch.setattr(Denoiser, "__call__", counting)
    [reused] = inpaint(models, changed(settings, steps | {"inpaint.deep_interval": 2}), [request()])
    assert whole == [True, True, False, False, *[True, False] * 3]
    near, far = (np.abs(np.asarray(one.picture, int) - plain.picture).mean() for one in (reused, other))
    assert 0 < near < far / 2


def test_holding_keeps_the_ground_around_a_hole_but_is_not_done_for_a_background(models, settings):
    small = np.zeros((64, 80), bool)
    small[30:50, 20:44] = True
    asked = [request(mask=small), request(mask=~small, prompt="at night", strength=0.99)]
    (held, scene), (free, free_scene) = (
        inpaint(models, changed(settings, PLAIN | {"inpaint.hold": hold}), asked) for hold in (True, False)
    )
    near, far = (np.abs(np.asarray(one.picture, int) - SMALL)[~small].mean() for one in (held, free))
    assert near < 0.7 * far
    assert difference(scene.picture, free_scene.picture) <= 1


def test_a_prompt_that_the_template_makes_too_long_fails_alone(models, settings):
    worded = changed(settings, {"anchored.steps": 1, "inpaint.prompt": "{prompt}" + " cat" * 12})
    long, short = inpaint(models, worded, [request(prompt="one cat in the snow"), request()])
    assert isinstance(long, ItemError)
    assert short.picture.size == SMALL.size


@pytest.mark.parametrize(
    ("size", "canvas"),
    [((4000, 3000), (1152, 896)), ((1920, 1080), (1344, 768)), ((427, 640), (832, 1216)), ((90, 91), (1024, 1024))],
)
def test_sdxl_draws_in_its_own_shapes_and_trains_at_512(size, canvas):
    pack = load_pack("sdxl")
    settings = resolve(pack.settings)
    assert inpaint_canvas(pack, settings, size) == canvas
    assert tuple(sorted(canvas, reverse=True)) in SDXL_SHAPES
    assert np.prod(training_size(size, settings)) == pytest.approx(512**2, rel=0.05)
