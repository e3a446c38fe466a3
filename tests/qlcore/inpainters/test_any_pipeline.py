from dataclasses import replace
from unittest.mock import Mock

import diffusers as df
import numpy as np
import pytest
import torch
import transformers as tf
from diffusers.pipelines.qwenimage import pipeline_qwenimage_edit_inpaint
from PIL import Image, ImageOps
from safetensors.torch import save_file
from tokenizers.pre_tokenizers import ByteLevel

from qlcore import pipelines
from qlcore.datasets.scenes import draw_scene
from qlcore.errors import Refused
from qlcore.inpainters import InpaintRequest, any_pipeline, inpaint, inpaint_roles, takes_adapter
from qlcore.pack import load_pack
from qlcore.settings import resolve
from qlcore.weights import check_available, fingerprint
from tests.support.packs import on_cpu, write_pack
from tests.support.tiny_editors import MINI, PIPELINES, WIDTH

MASK = np.zeros((64, 96), bool)
MASK[16:48, 32:80] = True
REQUEST = InpaintRequest(draw_scene(0).picture.resize((96, 64)), MASK, "a cat", 1.0, 0)
SDXL = {"kind": "diffusers", "folder": str(MINI)}


def klein():
    tokens = [*sorted(ByteLevel.alphabet()), "<|endoftext|>"]
    tokenizer = tf.Qwen2Tokenizer({token: number for number, token in enumerate(tokens)}, merges=[])
    tokenizer.chat_template = "{% for message in messages %}{{ message.content }}{% endfor %}"
    heads = {"num_attention_heads": 1, "num_key_value_heads": 1, "head_dim": 8}
    # The pipeline reads layers 9, 18 and 27.
    config = tf.Qwen3Config(vocab_size=len(tokens), hidden_size=8, intermediate_size=8, num_hidden_layers=28, **heads)
    return df.Flux2KleinPipeline(
        scheduler=df.FlowMatchEulerDiscreteScheduler(use_dynamic_shifting=True),
        vae=df.AutoencoderKLFlux2(
            block_out_channels=(4,) * 4, layers_per_block=1, latent_channels=4, norm_num_groups=2
        ),
        text_encoder=tf.Qwen3ForCausalLM(config),
        tokenizer=tokenizer,
        transformer=df.Flux2Transformer2DModel(
            in_channels=16,
            num_layers=1,
            num_single_layers=1,
            attention_head_dim=WIDTH,
            num_attention_heads=1,
            joint_attention_dim=24,
            axes_dims_rope=(4, 4, 4, 4),
            guidance_embeds=False,
        ),
        is_distilled=True,
    )


def saved(build, folder):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        build().save_pretrained(folder)
    return {"folder": str(folder)}


def run(pack, requests, **changes):
    settings = resolve(pack.settings, {"anchored.steps": 2}, changes)
    return inpaint(on_cpu(pack), settings, requests)


@pytest.mark.parametrize(
    ("preset", "build", "passes"), [("flux2-klein", klein, 2), ("qwen-image-edit", PIPELINES["qwen-image-edit"], 4)]
)
def test_each_preset_drives_its_real_pipeline_class(tmp_path, monkeypatch, preset, build, passes):
    # Qwen's pipeline enlarges every picture to a megapixel.
    monkeypatch.setattr(pipeline_qwenimage_edit_inpaint, "calculate_dimensions", lambda *_: (192, 128, None))
    entry = load_pack(preset).inpainter.model_dump(exclude={"hub", "revision"}, exclude_defaults=True)
    pack = write_pack(tmp_path, preset, inpainter=entry | saved(build, tmp_path / "model"))
    check_available(pack, inpaint_roles(pack))
    assert not takes_adapter(pack)
    changes = [{}, {}, {"seed": 1}, {"prompt": "snow"}, {"mask": ~MASK}, {"strength": 0.1}]
    changes.append({"picture": ImageOps.invert(REQUEST.picture)})
    first, again, *others = run(pack, [replace(REQUEST, **change) for change in changes])
    assert (first.picture.size, first.passes) == (REQUEST.picture.size, passes)
    assert first.picture == again.picture
    assert all(other.picture != first.picture for other in others)


def test_a_folders_own_inpainting_class_is_used_and_given_only_what_it_takes(tmp_path):
    pack = write_pack(tmp_path, inpainter={"kind": "diffusers"} | saved(PIPELINES["ic-edit"], tmp_path / "model"))
    models = on_cpu(pack)
    [answer] = inpaint(models, resolve({"anchored.steps": 2, "inpaint.negative_prompt": "blur"}), [REQUEST])
    assert type(models.get(any_pipeline.load_inpainter)) is df.FluxFillPipeline
    assert answer.passes == 2


def test_a_lora_a_scheduler_and_the_prompts_reach_the_pipeline_as_in_a_plain_call(tmp_path):
    theirs = df.StableDiffusionXLInpaintPipeline.from_pretrained(MINI, dtype=torch.float32, add_watermarker=False)
    name, layer = next((name, one) for name, one in theirs.unet.named_modules() if name.endswith("attn1.to_v"))
    noise = torch.Generator().manual_seed(0)
    down, up = (
        0.1 * torch.randn(shape, generator=noise) for shape in [(2, layer.in_features), (layer.out_features, 2)]
    )
    save_file({f"unet.{name}.lora_A.weight": down, f"unet.{name}.lora_B.weight": up}, tmp_path / "lora.safetensors")
    layer.weight.data += up @ down
    theirs.scheduler = df.LCMScheduler.from_config(theirs.scheduler.config, timestep_spacing="trailing")
    [expected] = theirs(
        "a photo of a cat",
        negative_prompt="a dog",
        image=REQUEST.picture,
        mask_image=Image.fromarray(255 * MASK.astype(np.uint8)),
        width=96,
        height=64,
        strength=1.0,
        num_inference_steps=2,
        guidance_scale=2,
        generator=torch.Generator().manual_seed(0),
    ).images
    entry = SDXL | {"scheduler": "LCMScheduler", "scheduler_options": {"timestep_spacing": "trailing"}}
    entry["arguments"] = {"guidance_scale": 2}
    plain = write_pack(tmp_path, inpainter=entry)
    pack = write_pack(tmp_path, inpainter=entry | {"lora": {"folder": ".", "path": "lora.safetensors"}})
    words = {"inpaint.prompt": "a photo of {prompt}", "inpaint.negative_prompt": "a dog"}
    ours, bare, faint = run(pack, [REQUEST, replace(REQUEST, verbatim=True), replace(REQUEST, strength=0.3)], **words)
    assert np.abs(np.asarray(ours.picture, int) - expected).max() <= 1
    assert bare.picture != ours.picture
    assert (ours.passes, faint.passes) == (4, 2)
    assert fingerprint(pack, "inpainter") != fingerprint(plain, "inpainter")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"pipeline": "StableDiffusionXLInpaintingPipeline"}, "Did you mean 'StableDiffusionXLInpaintPipeline'"),
        ({"pipeline": "StableDiffusionXLImg2ImgPipeline"}, "'mask_image'"),
        ({"arguments": {"guidance": 3}}, "Did you mean 'guidance_scale'"),
        ({"scheduler_options": {"spacing": "trailing"}}, "Did you mean 'timestep_spacing'"),
    ],
)
def test_a_bad_entry_is_refused_by_name(tmp_path, change, message):
    with pytest.raises(Refused, match=message):
        run(write_pack(tmp_path, inpainter=SDXL | change), [REQUEST])


@pytest.mark.parametrize(
    ("free", "way"), [(800, "to"), (799, "enable_model_cpu_offload"), (399, "enable_sequential_cpu_offload")]
)
def test_a_pipeline_that_does_not_fit_the_gpu_is_moved_there_in_parts(free, way):
    pipeline = Mock(components={name: torch.nn.Linear(10, 10, bias=False) for name in "ab"} | {"tokenizer": None})
    models = Mock(device=torch.device("cuda", 0), free_bytes=lambda: pipelines.WORKING_BYTES + free)
    pipelines._place(pipeline, models, "inpainter")
    assert [name for name, *_ in pipeline.method_calls] == [way]
