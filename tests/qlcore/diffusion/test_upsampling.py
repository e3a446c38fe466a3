import pytest
import torch
from diffusers.models.upsampling import Upsample2D

from qlcore.diffusion.upsampling import Doubling


@pytest.mark.parametrize("size", [None, (10, 2), (9, 2), (10, 1)])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-6), (torch.bfloat16, 0.01)])
def test_values_and_gradients_are_those_of_diffusers(size, dtype, tolerance):
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        plain = Upsample2D(6, use_conv=True, out_channels=4).to(dtype).requires_grad_(False)
        x = torch.randn(2, 6, 5, 1, dtype=dtype, requires_grad=True)
    results = [upsample(x, size) for upsample in (Doubling(plain), plain)]
    gradients = [torch.autograd.grad(result.square().sum(), x)[0] for result in results]
    for ours, theirs in (results, gradients):
        assert ours.shape == theirs.shape
        assert (ours - theirs).norm() < tolerance * theirs.norm()
