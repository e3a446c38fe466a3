"""A trained adapter as editing needs it. F is constant for an image, so only its keys and values remain."""

from dataclasses import dataclass
from typing import Self

from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from qlcore.errors import ItemError


@dataclass(frozen=True, eq=False)
class BakedAdapter:
    site: str
    kept_ND: Tensor
    """For each image token, the keys and then the values of each of the site's layers in turn."""
    dropped_ND: Tensor
    """The same without the image condition."""

    def to_bytes(self) -> bytes:
        return save({f"{self.site}/kept": self.kept_ND, f"{self.site}/dropped": self.dropped_ND})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        try:
            tensors = load(data)
        except SafetensorError as error:
            raise ItemError(f"The adapter file is damaged: {error}") from None
        site = next(iter(tensors), "").partition("/")[0]
        if set(tensors) != {f"{site}/kept", f"{site}/dropped"}:
            raise ItemError(f"The adapter file holds {sorted(tensors)}, not one site's kept and dropped tensors.")
        return cls(site, tensors[f"{site}/kept"], tensors[f"{site}/dropped"])
