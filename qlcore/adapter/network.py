"""Everything that trains: ILFM, CMAM, their fusion (Eq. 5 and 6), and the site's image keys and values."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from qlcore.adapter.cmam import CMAM
from qlcore.adapter.ilfm import ILFM
from qlcore.adapter.pretrained import IPAdapter
from qlcore.adapter.stacked import Attention
from qlcore.settings.training import AdapterSettings


class Features(NamedTuple):
    """What the frozen encoders say of each image."""

    embedding_SD: Tensor
    patches_SND: Tensor
    caption_SND: Tensor
    boxes_SND: Tensor
    """The whole frame, then each object."""
    real_SN: Tensor

    @classmethod
    def join(cls, images: Sequence[Self]) -> Self:
        """Stack single images, padding their layouts to one length."""
        columns = zip(*images, strict=True)
        return cls(*(pad_sequence([part[0] for part in column], batch_first=True) for column in columns))


class QLAdapter(nn.Module):
    """The outputs into F start at zero, so the untrained adapter is exactly the pretrained IP-Adapter."""

    def __init__(
        self, pretrained: IPAdapter, keys_values: Tensor, like: Features, settings: AdapterSettings, seed: int
    ) -> None:
        super().__init__()
        generator = torch.Generator().manual_seed(seed)
        self.settings, self.pretrained = settings, pretrained
        feature, (_, patches, patch_width) = like.embedding_SD.shape[-1], like.patches_SND.shape
        if settings.ilfm:
            self.ilfm = ILFM(patches, patch_width, feature, settings, generator)
            self.fuse_layout = Attention(feature, feature, settings, generator, zero=True)
        if settings.cmam:
            self.cmam = CMAM(like.caption_SND.shape[-1], feature, settings, generator)
            self.fuse_text = Attention(feature, settings.width, settings, generator, zero=True)
        self.to_keys_values = nn.Parameter(keys_values[None])

    def fuse(self, features: Features) -> Tensor:
        """The fused feature F."""
        image_SND = features.embedding_SD[:, None]
        if self.settings.cmam:
            text_SND, image_SND = self.cmam(features.caption_SND, image_SND)
        if self.settings.ilfm:
            layout_SND = self.ilfm(features.patches_SND, features.boxes_SND, features.real_SN)
            image_SND = self.fuse_layout(image_SND, layout_SND)  # Eq. 5
        if self.settings.cmam:
            image_SND = self.fuse_text(image_SND, text_SND)  # Eq. 6
        return image_SND[:, 0]

    def forward(self, features: Features, kept_S: Tensor) -> Tensor:
        """Keys and values. A dropped condition is a zero F that still goes through the projection."""
        return self.pretrained.tokens(self.fuse(features) * kept_S[:, None]) @ self.to_keys_values
