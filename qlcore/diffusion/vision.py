"""The IP-Adapter's CLIP image encoder."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from PIL import Image
from torch import Tensor
from transformers import CLIPImageProcessorPil, CLIPVisionModelWithProjection

from qlcore.diffusion.loading import load_frozen
from qlcore.models import Models
from qlcore.threads import in_threads
from qlcore.weights import locate

CHUNK = 16


class Seen(NamedTuple):
    embedding_BD: Tensor
    """The projected CLS token, which is what the IP-Adapter takes."""
    patches_BND: Tensor
    """The last layer but one, row by row."""


class ImageEncoder:
    def __init__(self, models: Models) -> None:
        folder = locate(models.pack, "image_encoder")
        self.model = load_frozen(CLIPVisionModelWithProjection, folder, models.device, models.dtype)
        side = self.model.config.image_size
        # Stretched, not cropped: a crop loses objects and takes the patches out of line with the boxes.
        framing = {"size": {"height": side, "width": side}, "do_center_crop": False}
        # The published encoders come without a preprocessor file, and use CLIP's defaults.
        self.processor = (
            CLIPImageProcessorPil.from_pretrained(folder, **framing)
            if (folder / "preprocessor_config.json").exists()
            else CLIPImageProcessorPil(**framing)
        )

    @torch.no_grad()
    def encode(self, pictures: Sequence[Image.Image]) -> Seen:
        # The processor would resize just so, but in one thread and after copying each photograph twice.
        size = (self.model.config.image_size,) * 2
        shrunk = in_threads(lambda picture: picture.resize(size, self.processor.resample), pictures)
        parts = []
        for start in range(0, len(pictures), CHUNK):
            pixels_BCHW = self.processor(shrunk[start : start + CHUNK], return_tensors="pt").pixel_values
            output = self.model(pixels_BCHW.to(self.model.device, self.model.dtype), output_hidden_states=True)
            parts.append((output.image_embeds.float(), output.hidden_states[-2][:, 1:].float()))
        return Seen(*(torch.cat(column) for column in zip(*parts, strict=True)))


def load_vision(models: Models) -> ImageEncoder:
    return ImageEncoder(models)
