"""Write a pack of full-size random weights in the hub's file layouts, for timing and for checking that everything fits.

    python -m benchmarks.random_pack CONFIGS FOLDER [--device cuda]

CONFIGS holds the hub's small files as <owner>/<repository>/...; FOLDER gets about 19 GB and `pack.yaml`.
"""

import argparse
import json
import shutil
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from pathlib import Path
from typing import Any

import torch
import transformers
import yaml
from diffusers import AutoencoderKL, UNet2DConditionModel
from safetensors.torch import save_file

import qlcore.detectors.quiet_ultralytics  # noqa: F401  (must come before any use of ultralytics)
from benchmarks.lama_stand_in import write_stand_in
from qlcore.metrics.image_reward import RENAMED, RewardNetwork
from qlcore.pack import load_pack

IMAGE_TOKENS = 4
BERT_WORDS = 30522
INPAINTING_CHANNELS = 9
Shapes = Mapping[str, Sequence[int]]


def write_random_pack(configs: Path, folder: Path, device: str = "cpu", reward_sizes: Sequence[int] = ()) -> Path:
    """The path of the new pack's file. It has every model of the `sdxl` pack but the open-vocabulary ones.

    The diffusion models take their sizes from `configs`. `reward_sizes` shrinks the reward model. The eraser has
    LaMa's signature and none of its cost.
    """
    real = load_pack("sdxl")
    roles = [role for role in real.roles() if not role.startswith("open_")]
    paths = {role: folder / real.model(role).hub / real.model(role).path for role in roles}
    for path in paths.values():
        path.parent.mkdir(parents=True, exist_ok=True)
    for role in ("backbone", "image_encoder"):
        _copy_files(configs / paths[role].relative_to(folder), paths[role])
    _write_inpainter_config(paths)

    contents = _diffusion_shapes(paths) | {paths["reward"]: _reward_shapes(reward_sizes)}
    # Two at a time, since each file is held whole in memory.
    with ThreadPoolExecutor(2) as pool, torch.random.fork_rng(devices=[]):
        writes = [pool.submit(_write_random, path, shapes, device) for path, shapes in contents.items()]
        torch.default_generator.manual_seed(0)
        _write_detectors(paths)
        _write_segmenter(paths["segmenter"])
        write_stand_in(paths["eraser"])
        _write_vocabulary(paths)
        for write in writes:
            write.result()

    entries = {
        role: {
            "folder": real.model(role).hub,
            **real.model(role).model_dump(exclude={"hub", "revision"}, exclude_defaults=True),
        }
        for role in roles
    }
    pack = folder / "pack.yaml"
    pack.write_text(yaml.safe_dump({"name": "random-sdxl", **entries, "settings": real.settings}, sort_keys=False))
    return pack


def ip_adapter_shapes(unet: UNet2DConditionModel, embedding_width: int) -> Shapes:
    """The official checkpoint numbers its layers by their place among all of the UNet's attention processors."""
    width = unet.config.cross_attention_dim
    shapes: dict[str, Sequence[int]] = {
        "image_proj.proj.weight": (IMAGE_TOKENS * width, embedding_width),
        "image_proj.proj.bias": (IMAGE_TOKENS * width,),
        "image_proj.norm.weight": (width,),
        "image_proj.norm.bias": (width,),
    }
    for number, name in enumerate(unet.attn_processors):
        if name.endswith("attn2.processor"):
            shape = unet.get_submodule(name.removesuffix(".processor")).to_k.weight.shape
            shapes |= {f"ip_adapter.{number}.to_{part}_ip.weight": tuple(shape) for part in "kv"}
    return shapes


def _write_inpainter_config(paths: Mapping[str, Path]) -> None:
    config = json.loads((paths["backbone"] / "unet/config.json").read_bytes())
    (paths["inpainter"] / "unet").mkdir(parents=True, exist_ok=True)
    (paths["inpainter"] / "unet/config.json").write_text(json.dumps(config | {"in_channels": INPAINTING_CHANNELS}))


def _diffusion_shapes(paths: Mapping[str, Path]) -> dict[Path, Shapes]:
    root = paths["backbone"]
    with torch.device("meta"):
        unet = UNet2DConditionModel.from_config(UNet2DConditionModel.load_config(root / "unet"))
        inpainter = UNet2DConditionModel.from_config(UNet2DConditionModel.load_config(paths["inpainter"] / "unet"))
        vae = AutoencoderKL.from_config(AutoencoderKL.load_config(root / "vae"))
        first = _encoder(transformers.CLIPTextModel, root / "text_encoder")
        second = _encoder(transformers.CLIPTextModelWithProjection, root / "text_encoder_2")
        vision = _encoder(transformers.CLIPVisionModelWithProjection, paths["image_encoder"])
    # The hub's file has this prefix, which transformers has since dropped from the class.
    first_shapes = {f"text_model.{key.removeprefix('text_model.')}": shape for key, shape in _shapes(first).items()}
    return {
        root / "unet/diffusion_pytorch_model.fp16.safetensors": _shapes(unet),
        paths["inpainter"] / "unet/diffusion_pytorch_model.fp16.safetensors": _shapes(inpainter),
        root / "vae/diffusion_pytorch_model.fp16.safetensors": _shapes(vae),
        root / "text_encoder/model.fp16.safetensors": first_shapes,
        root / "text_encoder_2/model.fp16.safetensors": _shapes(second),
        paths["image_encoder"] / "model.safetensors": _shapes(vision),
        paths["ip_adapter"]: ip_adapter_shapes(unet, vision.config.projection_dim),
    }


def _reward_shapes(sizes: Sequence[int]) -> Shapes:
    with torch.device("meta"):
        shapes = _shapes(RewardNetwork(*sizes))
    for theirs, ours in RENAMED.items():
        shapes = {key.replace(ours, theirs): shape for key, shape in shapes.items()}
    return shapes


def _write_vocabulary(paths: Mapping[str, Path]) -> None:
    """Random weights need no particular vocabulary, only one that keeps common words whole."""
    tokens = transformers.CLIPTokenizer.from_pretrained(paths["backbone"] / "tokenizer").get_vocab()
    words = [token.removesuffix("</w>") for token in sorted(tokens, key=tokens.get) if token.endswith("</w>")]
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words][:BERT_WORDS]
    paths["reward_tokenizer"].mkdir(exist_ok=True)
    (paths["reward_tokenizer"] / "vocab.txt").write_text("\n".join(vocabulary), encoding="utf-8")


def _write_detectors(paths: Mapping[str, Path]) -> None:
    """With their own initialisation, under which they find nothing: give boxes in the manifest."""
    from ultralytics.nn.tasks import SegmentationModel

    names = yaml.safe_load(files("ultralytics").joinpath("cfg/datasets/coco.yaml").read_bytes())["names"]
    yolo = SegmentationModel(paths["detector"].with_suffix(".yaml").name, nc=len(names), verbose=False)
    yolo.names = names
    torch.save({"model": yolo.half()}, paths["detector"])
    config = transformers.DetrConfig(backbone_config=transformers.ResNetConfig(out_features=["stage4"]), id2label=names)
    transformers.DetrForObjectDetection(config).save_pretrained(paths["judge"])
    transformers.DetrImageProcessor().save_pretrained(paths["judge"])


def _write_segmenter(folder: Path) -> None:
    """The library's default sizes are those of SAM 2.1 tiny."""
    transformers.Sam2Model(transformers.Sam2Config()).save_pretrained(folder)
    transformers.Sam2ImageProcessor().save_pretrained(folder)


def _encoder(model_class: Callable[[Any], Any], folder: Path) -> Any:
    return model_class(transformers.AutoConfig.from_pretrained(folder))


def _shapes(model: torch.nn.Module) -> Shapes:
    return {key: tensor.shape for key, tensor in model.state_dict().items()}


def _write_random(path: Path, shapes: Shapes, device: str) -> None:
    generator = torch.Generator(device).manual_seed(0)
    if path.suffix == ".pt":
        torch.save(_random(shapes, torch.float32, generator), path)
    else:
        save_file(_random(shapes, torch.float16, generator), path, {"format": "pt"})


def _random(shapes: Shapes, dtype: torch.dtype, generator: torch.Generator) -> dict[str, torch.Tensor]:
    """Layers that shrink their input a little, and neutral norms and biases, so that activations stay moderate."""
    tensors = {}
    for key, shape in shapes.items():
        tensor = torch.empty(tuple(shape), dtype=dtype, device=generator.device)
        if tensor.ndim > 1:
            bound = tensor[0].numel() ** -0.5
            tensor.uniform_(-bound, bound, generator=generator)
        else:
            tensor.fill_(key.endswith("weight"))
        tensors[key] = tensor.cpu()
    return tensors


def _copy_files(source: Path, target: Path) -> None:
    """Contents only, since a read-only folder's permissions must not come along."""
    for path in (*source.rglob("*.json"), *source.rglob("*.txt")):
        copy = target / path.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("configs", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    options = parser.parse_args()
    print(write_random_pack(options.configs, options.folder, options.device))
