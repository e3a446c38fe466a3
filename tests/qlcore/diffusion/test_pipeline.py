import pytest
import torch
from diffusers import StableDiffusionXLPipeline
from PIL import Image

from qlcore.diffusion.autoencoder import Autoencoder
from qlcore.diffusion.denoiser import Denoiser
from qlcore.diffusion.pipeline import SampleRequest, generate, passes
from qlcore.diffusion.vision import load_vision
from qlcore.errors import ItemError
from qlcore.models import Models
from qlcore.settings.editing import EditSettings
from qlcore.settings.runtime import RuntimeSettings
from qlcore.weights import locate
from tests.support.adapters import changed, difference, in_order, train, training_sample

SIZE = (128, 128)
QUICK = EditSettings(steps=4)


@pytest.fixture(scope="module")
def adapters(models, settings):
    return [trained.adapter for trained in train(models, settings, [training_sample(1), training_sample(2)], steps=3)]


@pytest.mark.parametrize(
    ("site", "scale", "size"),
    [
        ("down_blocks.2.attentions.1", {"down": {"block_2": [0.0, 0.8]}}, SIZE),
        ("all", 0.8, (160, 112)),
    ],
)
def test_untrained_adapter_samples_as_diffusers_with_its_ip_adapter(models, settings, site, scale, size):
    checkpoint = locate(models.pack, "ip_adapter")
    pipeline = StableDiffusionXLPipeline.from_pretrained(locate(models.pack, "backbone"), dtype=torch.float32)
    pipeline.load_ip_adapter(str(checkpoint.parent), "", checkpoint.name, image_encoder_folder="image_encoder")
    pipeline.feature_extractor = type(pipeline.feature_extractor).from_pretrained(locate(models.pack, "image_encoder"))
    source = training_sample(3)

    def theirs(weight):
        pipeline.set_ip_adapter_scale(weight)
        return pipeline(
            "two cats on a beach",
            ip_adapter_image=source.picture,
            width=size[0],
            height=size[1],
            num_inference_steps=6,
            guidance_scale=5,
            generator=torch.Generator().manual_seed(7),
        ).images[0]

    [trained] = train(models, changed(settings, {"adapter.site": site}), [source], steps=0)
    request = SampleRequest(size=size, prompt="two cats on a beach", seed=7, adapter=trained.adapter)
    [ours] = in_order(generate(models, EditSettings(steps=6), [request]))
    assert difference(ours, theirs(scale)) <= 2
    assert difference(ours, theirs(0.0)) > 10


def test_a_row_equals_the_same_edit_alone(models, adapters):
    requests = [
        SampleRequest(size=SIZE, prompt="two cats", seed=1, adapter=adapters[0]),
        SampleRequest(size=SIZE, prompt="six eggs at night", seed=2, adapter=adapters[1]),
        SampleRequest(size=SIZE, prompt="one cow", seed=3, adapter=adapters[0], start=training_sample(1).picture),
        SampleRequest(size=(160, 112), prompt="one cow", seed=3),
    ]
    together = in_order(generate(models, QUICK, requests))
    backwards = in_order(generate(models, QUICK, requests[::-1]))[::-1]
    [alone] = in_order(generate(models, QUICK, requests[2:3]))
    assert max(difference(a, b) for a, b in zip(together, backwards, strict=True)) <= 1
    assert difference(together[2], alone) <= 1


def test_lambda_zero_equals_no_adapter_and_adapters_differ(models, adapters):
    requests = [SampleRequest(size=SIZE, prompt="two cats", seed=1, adapter=adapter) for adapter in (None, *adapters)]
    none, off, _ = in_order(generate(models, EditSettings(steps=4, adapter_scale=0), requests))
    first, second = in_order(generate(models, QUICK, requests[1:]))
    assert difference(none, off) <= 1
    assert min(difference(first, second), difference(first, none)) > 10


def test_passes_counts_the_unet_calls(models, monkeypatch):
    calls, call = [], Denoiser.__call__
    monkeypatch.setattr(Denoiser, "__call__", lambda *arguments: calls.append(1) or call(*arguments))
    settings = EditSettings(steps=8, guided_share=0.5)
    list(
        generate(
            models,
            settings,
            [SampleRequest(size=SIZE, prompt="", seed=0, start=training_sample(1).picture)],
            strength=0.5,
        )
    )
    assert len(calls) == passes(settings, 0.5) == 6


def test_a_prompt_past_the_token_limit_fails_alone(models):
    requests = [SampleRequest(size=SIZE, prompt=prompt, seed=0) for prompt in ("cats " * 40, "cats")]
    long, short = in_order(generate(models, EditSettings(steps=1), requests))
    assert isinstance(long, ItemError)
    assert "42 tokens" in str(long)
    assert short.size == SIZE


def test_the_image_encoder_sees_both_ends_of_a_wide_picture(models):
    plain = Image.new("RGB", (1536, 512), "gray")
    pictures = [plain, plain.copy(), plain.copy()]
    pictures[1].paste("red", (0, 256, 96, 288))
    pictures[2].paste("red", (1440, 256, 1536, 288))
    encoder, inputs = models.get(load_vision), []
    embeddings = encoder.model.vision_model.embeddings
    hook = embeddings.register_forward_hook(lambda _, __, tokens: inputs.append(tokens[:, 1:]))
    assert encoder.encode(pictures).patches_BND.shape[:2] == (3, 256)
    hook.remove()
    [patches] = inputs
    moved = [divmod(int((patches[i] - patches[0]).norm(dim=-1).argmax()), 16) for i in (1, 2)]
    assert moved == [(8, 0), (8, 15)]


def test_the_vae_never_runs_in_float16(mini):
    assert Autoencoder(Models(mini, RuntimeSettings(device="cpu", dtype="float16"))).vae.dtype == torch.float32
