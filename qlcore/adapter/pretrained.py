"""The pretrained IP-Adapter from which every fine-tune starts."""

import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor

from qlcore.diffusion.denoiser import load_denoiser
from qlcore.errors import Refused
from qlcore.models import Models
from qlcore.weights import locate

PROJECTION = ("proj.weight", "proj.bias", "norm.weight", "norm.bias")


class IPAdapter:
    def __init__(self, models: Models) -> None:
        path, denoiser = locate(models.pack, "ip_adapter"), models.get(load_denoiser)
        self._tensors = load_file(path)
        self._keys = {
            layer: [f"ip_adapter.{number}.to_{part}_ip.weight" for part in "kv"]
            for layer, number in denoiser.ip_numbers.items()
        }
        projection = [f"image_proj.{name}" for name in PROJECTION]
        expected = {*projection, *(key for keys in self._keys.values() for key in keys)}
        if odd := sorted(expected ^ set(self._tensors)):
            problem = "missing" if odd[0] in expected else "unexpected"
            raise Refused(f"The IP-Adapter {path} does not fit the UNet: {odd[0]} is {problem}.")
        self._projection = [self._tensors[key].to(models.device, torch.float32) for key in projection]

    def keys_values(self, layers: list[str]) -> Tensor:
        """The matrix from an image token to the keys and values of all the `layers`, side by side."""
        return torch.cat([self._tensors[key] for layer in layers for key in self._keys[layer]]).float().T.contiguous()

    def tokens(self, feature_SD: Tensor) -> Tensor:
        """The frozen image projection."""
        weight, bias, gain, shift = self._projection
        return F.layer_norm(F.linear(feature_SD, weight, bias).unflatten(-1, (-1, len(gain))), gain.shape, gain, shift)


def load_ip_adapter(models: Models) -> IPAdapter:
    return IPAdapter(models)
