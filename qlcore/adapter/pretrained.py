"""The pretrained IP-Adapter from which every fine-tune starts."""

import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor

from qlcore.diffusion.denoiser import Denoiser
from qlcore.errors import Refused
from qlcore.models import Models
from qlcore.weights import locate

PROJECTION = tuple(f"image_proj.{name}" for name in ("proj.weight", "proj.bias", "norm.weight", "norm.bias"))


class IPAdapter:
    def __init__(self, models: Models) -> None:
        self._path = locate(models.pack, "ip_adapter")
        self._tensors = load_file(self._path)
        self._check(set(PROJECTION) - set(self._tensors))
        self._projection = [self._tensors[key].to(models.device, torch.float32) for key in PROJECTION]

    def keys_values(self, denoiser: Denoiser, site: str) -> Tensor:
        """The matrix from an image token to the keys and values of all the site's layers, side by side."""
        keys = {
            layer: [f"ip_adapter.{number}.to_{part}_ip.weight" for part in "kv"]
            for layer, number in denoiser.ip_numbers.items()
        }
        self._check({*PROJECTION, *(key for both in keys.values() for key in both)} ^ set(self._tensors))
        weights = [self._tensors[key] for layer in denoiser.site_layers(site) for key in keys[layer]]
        return torch.cat(weights).float().T.contiguous()

    def tokens(self, feature_SD: Tensor) -> Tensor:
        """The frozen image projection."""
        weight, bias, gain, shift = self._projection
        return F.layer_norm(F.linear(feature_SD, weight, bias).unflatten(-1, (-1, len(gain))), gain.shape, gain, shift)

    def _check(self, odd_keys: set[str]) -> None:
        if odd_keys:
            problem = "unexpected" if min(odd_keys) in self._tensors else "missing"
            raise Refused(f"The IP-Adapter {self._path} does not fit the UNet: {min(odd_keys)} is {problem}.")


def load_ip_adapter(models: Models) -> IPAdapter:
    return IPAdapter(models)
