"""Fine-tuning one adapter for each image."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from PIL import Image
from safetensors.torch import load

from qlcore import detectors, inpainters
from qlcore.adapter import probe, stops_early
from qlcore.adapter.network import Features, QLAdapter
from qlcore.adapter.pretrained import load_ip_adapter
from qlcore.adapter.site import check_site
from qlcore.adapter.stack import Example
from qlcore.adapter.trainer import Trained, Trainer
from qlcore.canvas import training_size
from qlcore.diffusion.autoencoder import load_autoencoder
from qlcore.diffusion.blocks import PLAIN
from qlcore.diffusion.denoiser import denoiser_loader
from qlcore.diffusion.support import UNetRole, unet_role
from qlcore.diffusion.text import load_text
from qlcore.diffusion.vision import load_vision
from qlcore.errors import ItemError
from qlcore.layout import Layout, cover_boxes
from qlcore.models import Models
from qlcore.settings import Settings


@dataclass(frozen=True)
class TrainingSample:
    picture: Image.Image
    layout: Layout
    checkpoint: bytes | None = None
    """What `on_checkpoint` last gave for this picture and these settings."""


def finetune(
    models: Models,
    settings: Settings,
    samples: Sequence[TrainingSample],
    on_checkpoint: Callable[[int, bytes], None] | None = None,
    on_steps: Callable[[int], None] | None = None,
    unet: UNetRole = "backbone",
) -> Iterator[tuple[int, Trained | ItemError]]:
    """Each sample's index and its adapter for that UNet, as it finishes. `on_steps` hears of each few image-steps."""
    check_site(models.pack, settings, unet)
    models.keep_only(load_vision, load_text, load_autoencoder)
    examples: dict[int, Example] = {}
    for index, sample in enumerate(samples):
        try:
            examples[index] = encode(models, settings, sample, unet)
        except ItemError as error:
            yield index, error
    if not examples:
        return
    empty_text = models.get(load_text).encode([""])

    probing = stops_early(settings, unet)
    for_probes = (*inpainters.loaders(models.pack), *detectors.loaders("detector")) if probing else ()
    models.keep_only(denoiser_loader(models.pack, unet), load_ip_adapter, *for_probes)
    probes = {i: probe.plan_probe(models, settings, samples[i].picture, samples[i].layout) for i in examples if probing}
    denoiser = models.get(denoiser_loader(models.pack, unet))
    untrained = untrained_adapter(models, settings, next(iter(examples.values())).features, unet)
    yield from Trainer(
        models, settings, denoiser, untrained, empty_text, examples, probes, on_checkpoint, on_steps
    ).run()


def encode(models: Models, settings: Settings, sample: TrainingSample, unet: UNetRole = "backbone") -> Example:
    """Run the frozen encoders. They see the picture alone, so that not even rounding depends on its neighbours."""
    size, autoencoder = training_size(sample.picture.size, settings), models.get(load_autoencoder)
    caption = models.get(load_text).encode([sample.layout.caption])
    seen = models.get(load_vision).encode([sample.picture])
    boxes = [(0.0, 0.0, 1.0, 1.0), *(instance.box for instance in sample.layout.objects)]
    boxes_SND = torch.tensor([boxes], dtype=torch.float32, device=models.device)
    real_SN = torch.ones(1, len(boxes), dtype=torch.bool, device=models.device)
    pixels_BCHW, known_CHW = autoencoder.pixels([sample.picture], size), None
    if unet_role(models.pack, unet) == "inpainter":
        # As in a class edit: the UNet sees the ground, and must learn where in the mask each object is.
        mask_BCHW = torch.from_numpy(cover_boxes(sample.layout.objects, size, probe.MARGIN))[None, None].to(pixels_BCHW)
        around_BCHW = autoencoder.encode_pixels(pixels_BCHW * (1 - mask_BCHW), PLAIN)
        [known_CHW] = torch.cat([F.interpolate(mask_BCHW, around_BCHW.shape[2:]).float(), around_BCHW], 1)
    return Example(
        size=size,
        features=Features(seen.embedding_BD, seen.patches_BND, caption.tokens_BND.float(), boxes_SND, real_SN),
        latent_CHW=autoencoder.encode_pixels(pixels_BCHW, PLAIN)[0],
        seed=zlib.crc32(sample.picture.tobytes(), settings.finetune.seed),
        known_CHW=known_CHW,
        state=load(sample.checkpoint) if sample.checkpoint else None,
    )


def untrained_adapter(models: Models, settings: Settings, like: Features, unet: UNetRole = "backbone") -> QLAdapter:
    pretrained, denoiser = models.get(load_ip_adapter), models.get(denoiser_loader(models.pack, unet))
    keys_values = pretrained.keys_values(denoiser, settings.adapter.site)
    return QLAdapter(pretrained, keys_values, like, settings.adapter, settings.finetune.seed).to(models.device)
