"""The Cross-Modal Augmentation Module (section 2.2 of the paper)."""

import torch
from torch import Tensor, nn

from qlcore.adapter.stacked import Attention, Linear, normalise
from qlcore.settings.training import AdapterSettings


class CMAM(nn.Module):
    def __init__(self, text_width: int, feature: int, settings: AdapterSettings, generator: torch.Generator) -> None:
        super().__init__()
        width = settings.width
        self.embed_text = Linear(text_width, width, generator)
        self.text_to_text = Attention(width, width, settings, generator, zero=False)
        self.text_to_image = Attention(width, feature, settings, generator, zero=False)
        self.connect = Linear(width, width, generator)
        self.image_to_text = Attention(feature, width, settings, generator, zero=True)

    def forward(self, caption_SND: Tensor, image_SND: Tensor) -> tuple[Tensor, Tensor]:
        """T' and I'_cls."""
        text_SND = self.embed_text(normalise(caption_SND))
        text_SND = self.connect(self.text_to_image(self.text_to_text(text_SND, text_SND), image_SND))
        return text_SND, self.image_to_text(image_SND, text_SND)
