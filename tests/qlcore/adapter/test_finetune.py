import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load, load_file, save, save_file

from qlcore.adapter import finetune
from qlcore.adapter.baked import BakedAdapter
from qlcore.adapter.ilfm import patch_boxes
from qlcore.adapter.network import Features
from qlcore.adapter.site import check_site
from qlcore.adapter.stack import Stack
from qlcore.adapter.stacked import restack
from qlcore.diffusion.denoiser import Denoiser, load_denoiser
from qlcore.errors import ItemError, Refused
from qlcore.models import Models
from qlcore.weights import locate
from tests.support.adapters import changed, train, training_sample

STEPS = 5


@pytest.fixture(scope="module")
def samples():
    return [training_sample(1, count=2), training_sample(2, count=9), training_sample(3, count=5)]


@pytest.fixture(scope="module")
def stacked(models, settings, samples):
    return train(models, changed(settings, {"finetune.keep_weights": True}), samples, STEPS)


@pytest.fixture(scope="module")
def network(models, settings, samples, stacked):
    """The first sample's trained modules, and its features."""
    features = finetune.encode(models, settings, samples[0]).features
    network = finetune.untrained_adapter(models, settings, features)
    restack(network, [load(stacked[0].weights)], models.device)
    return network.requires_grad_(False), features


def distance(a, b):
    return float((a.kept_ND.float() - b.kept_ND.float()).norm() / a.kept_ND.float().norm())


def test_stacked_training_equals_training_alone(models, settings, samples, stacked):
    [alone] = train(models, settings, samples[:1], STEPS)
    [untrained] = train(models, settings, samples[:1], 0)
    assert alone.losses == pytest.approx(stacked[0].losses, rel=1e-3)
    assert distance(alone.adapter, stacked[0].adapter) < 2e-3
    assert distance(alone.adapter, untrained.adapter) > 0.1


def test_baked_equals_unbaked(network, stacked):
    modules, features = network
    for kept, baked in ((True, stacked[0].adapter.kept_ND), (False, stacked[0].adapter.dropped_ND)):
        torch.testing.assert_close(modules(features, torch.tensor([kept]))[0], baked.float(), rtol=1e-3, atol=1e-3)


def test_boxes_and_caption_each_move_f_and_padding_does_not(models, settings, samples, network):
    modules, features = network
    other = finetune.encode(models, settings, samples[1]).features
    fused = modules.fuse(features)
    assert (modules.fuse(features._replace(boxes_SND=features.boxes_SND / 2)) - fused).abs().max() > 1e-4
    assert (modules.fuse(features._replace(caption_SND=other.caption_SND)) - fused).abs().max() > 1e-4
    padded = Features(*(part[:1] for part in Features.join([features, other])))
    assert padded.boxes_SND.shape[1] == 10
    torch.testing.assert_close(modules.fuse(padded), fused, rtol=0, atol=1e-5)


@pytest.mark.parametrize(("module", "field"), [("ilfm", "objects"), ("cmam", "caption")])
def test_a_module_that_is_off_ignores_its_input(models, settings, samples, module, field):
    first = samples[0]
    twin = replace(first, layout=replace(first.layout, **{field: getattr(samples[1].layout, field)}))
    a, b = train(models, changed(settings, {f"adapter.{module}": False}), [first, twin], 2)
    assert distance(a.adapter, b.adapter) < 1e-4


def test_patch_boxes_are_x_then_y_row_by_row():
    assert patch_boxes(4, torch.device("cpu"))[1].tolist() == [0.5, 0, 1, 0.5]


def test_a_non_finite_loss_fails_that_image_alone(models, settings, samples, stacked, monkeypatch):
    encode = finetune.encode

    def poisoned(models, settings, sample, unet):
        example = encode(models, settings, sample, unet)
        return replace(example, latent_CHW=example.latent_CHW * torch.nan) if sample is samples[1] else example

    monkeypatch.setattr(finetune, "encode", poisoned)
    first, second = train(models, settings, samples[:2], STEPS)
    assert isinstance(second, ItemError)
    assert distance(first.adapter, stacked[0].adapter) < 2e-3


def test_an_overflow_halves_that_images_loss_scale_and_ruins_nothing(mini, settings, samples, monkeypatch):
    loss, saved = Stack._loss, []

    def overflowing(self, keys_values_SND):
        if self._taken == 1:
            keys_values_SND.register_hook(lambda gradient: gradient * torch.tensor([torch.inf, 1])[:, None, None])
        return loss(self, keys_values_SND)

    small = changed(settings, {"finetune.size": 64, "runtime.checkpoint_seconds": 1e-9})
    models = Models(mini, small.runtime)
    _, undisturbed = train(models, small, samples[:2], 3)
    monkeypatch.setattr(Stack, "_loss", overflowing)
    hit, neighbour = train(models, small, samples[:2], 3, on_checkpoint=lambda _, data: saved.append(load(data)))
    assert [float(state["loss_scale"]) for state in saved] == [1024, 1024, 512, 1024]
    assert hit.adapter.kept_ND.isfinite().all()
    assert neighbour.losses == undisturbed.losses


def test_a_velocity_model_trains_towards_the_velocity(models, settings, samples, monkeypatch):
    """The same UNet, restated as velocity, is wrong by its noise error over the root of alpha."""
    denoiser, call, alphas = models.get(load_denoiser), Denoiser.__call__, []

    def velocity(self, x, timestep, *arguments):
        noise, deep = call(self, x, timestep, *arguments)
        alphas.append(alpha := float(self.scheduler.alphas_cumprod[timestep]))
        return (noise - (1 - alpha) ** 0.5 * x) / alpha**0.5, deep

    [plain] = train(models, settings, samples[:1], 1)
    monkeypatch.setattr(Denoiser, "__call__", velocity)
    monkeypatch.setattr(denoiser, "predicts_velocity", True)
    [restated] = train(models, settings, samples[:1], 1)
    assert restated.losses[0] * alphas[0] == pytest.approx(plain.losses[0], rel=1e-3)


def test_resumed_equals_uninterrupted(mini, settings, samples, stacked):
    eager = Models(mini, changed(settings, {"runtime.checkpoint_seconds": 1e-9}).runtime)
    saved, steps = [], []
    train(eager, settings, samples[2:], 3, on_checkpoint=lambda _, data: saved.append(data))
    [resumed] = train(eager, settings, [replace(samples[2], checkpoint=saved[1])], STEPS, on_steps=steps.append)
    assert sum(steps) == STEPS - 2
    assert resumed.losses == pytest.approx(stacked[2].losses, rel=1e-3)
    assert distance(resumed.adapter, stacked[2].adapter) < 2e-3


def test_nothing_before_the_site_keeps_gradients(models, settings, samples):
    unet, seen = models.get(load_denoiser).unet, {}
    hooks = [
        unet.down_blocks[2]
        .attentions[i]
        .proj_out.register_forward_hook(lambda _, __, output, i=i: seen.update({i: output.requires_grad}))
        for i in (0, 1)
    ]
    train(models, settings, samples[:1], 1)
    for hook in hooks:
        hook.remove()
    assert seen == {0: False, 1: True}


def test_an_adapter_reloads_in_a_new_process_and_only_whole(stacked):
    data = stacked[0].adapter.to_bytes()
    program = (
        "import sys; from qlcore.adapter.baked import BakedAdapter as B;"
        "a = B.from_bytes(sys.stdin.buffer.read()); print(a.site, a.kept_ND.double().sum().item())"
    )
    printed = subprocess.run([sys.executable, "-c", program], input=data, capture_output=True, check=True).stdout
    assert printed.decode().split() == [
        "down_blocks.2.attentions.1",
        str(stacked[0].adapter.kept_ND.double().sum().item()),
    ]
    for damaged in (save(dict(list(load(data).items())[1:])), data[:-5]):
        with pytest.raises(ItemError):
            BakedAdapter.from_bytes(damaged)


def test_a_misspelt_site_is_refused(mini, settings):
    with pytest.raises(Refused, match=r"Did you mean 'down_blocks\.2\.attentions\.1'"):
        check_site(mini, changed(settings, {"adapter.site": "down_block.2.attention.1"}))


def altered(mini, tmp_path, role, file, change):
    """The pack with a copy of one model, in whose `file` the tensors are changed."""
    ref = getattr(mini, role)
    original = locate(mini, role)
    shutil.copytree(original.parent if ref.path else original, tmp_path / "model")
    tensors = load_file(tmp_path / "model" / file)
    change(tensors)
    save_file(tensors, tmp_path / "model" / file)
    return mini.model_copy(update={role: type(ref)(folder=tmp_path / "model", path=ref.path)})


def test_an_encoder_that_does_not_fit_the_adapter_is_refused_with_both_names(mini, settings, tmp_path):
    wide = {"image_proj.proj.weight": torch.zeros(512, 1024)}
    pack = altered(mini, tmp_path, "ip_adapter", "ip-adapter.safetensors", lambda tensors: tensors.update(wide))
    with pytest.raises(Refused, match=r"ip-adapter\.safetensors takes .* 1024 .*image_encoder gives 64"):
        check_site(pack, settings)


@pytest.mark.parametrize(
    ("role", "file", "key"),
    [
        ("ip_adapter", "ip-adapter.safetensors", "ip_adapter.1.to_k_ip.weight"),
        ("backbone", "unet/diffusion_pytorch_model.safetensors", "conv_in.bias"),
    ],
)
def test_a_missing_tensor_is_refused(mini, settings, tmp_path, role, file, key):
    pack = altered(mini, tmp_path, role, file, lambda tensors: tensors.pop(key))
    with pytest.raises(Refused, match=key):
        train(Models(pack, settings.runtime), settings, [training_sample(1)], 0)
