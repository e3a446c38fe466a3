"""The instruction editors' real pipeline classes with tiny random weights, saved as the hub has them."""

import diffusers as df
import torch
import transformers as tf
from safetensors.torch import save_file
from tokenizers.pre_tokenizers import ByteLevel

from qlcore.pack import BUILT_IN

MINI = BUILT_IN / "mini/sdxl"
WIDTH = 16


def save_editor(preset, folder):
    """The entries that point a preset at new weights in `folder`."""
    with torch.random.fork_rng():
        torch.manual_seed(0)
        PIPELINES[preset]().save_pretrained(folder)
        if preset != "ic-edit":
            return {"folder": str(folder)}
        layer = "transformer.transformer_blocks.0.attn.to_v"
        lora = {f"{layer}.lora_A.weight": torch.randn(2, WIDTH), f"{layer}.lora_B.weight": torch.randn(WIDTH, 2)}
    save_file(lora, folder / "lora.safetensors")
    return {"folder": str(folder), "lora": {"folder": str(folder), "path": "lora.safetensors"}}


def _clip():
    return {
        "text_encoder": tf.CLIPTextModel.from_pretrained(MINI / "text_encoder"),
        "tokenizer": tf.CLIPTokenizer.from_pretrained(MINI / "tokenizer"),
    }


def _pix2pix():
    clip = _clip()
    unet = df.UNet2DConditionModel(
        in_channels=8,
        block_out_channels=(32, 32),
        layers_per_block=1,
        down_block_types=("DownBlock2D", "CrossAttnDownBlock2D"),
        up_block_types=("CrossAttnUpBlock2D", "UpBlock2D"),
        cross_attention_dim=clip["text_encoder"].config.hidden_size,
    )
    return df.StableDiffusionInstructPix2PixPipeline(
        vae=df.AutoencoderKL.from_pretrained(MINI / "vae"),
        unet=unet,
        scheduler=df.PNDMScheduler(),
        safety_checker=None,
        feature_extractor=None,
        requires_safety_checker=False,
        **clip,
    )


def _flux_fill():
    clip = _clip()
    pieces = ["<pad>", "</s>", "<unk>", "\N{LOWER ONE EIGHTH BLOCK}", *"abcdefghijklmnopqrstuvwxyz"]
    transformer = df.FluxTransformer2DModel(
        in_channels=16 + 16 + 64,  # 2x2 patches of the latents, the masked source's latents and the mask
        out_channels=16,
        num_layers=1,
        num_single_layers=1,
        attention_head_dim=WIDTH,
        num_attention_heads=1,
        joint_attention_dim=WIDTH,
        pooled_projection_dim=clip["text_encoder"].config.hidden_size,
        guidance_embeds=True,
        axes_dims_rope=(4, 6, 6),
    )
    return df.FluxFillPipeline(
        scheduler=df.FlowMatchEulerDiscreteScheduler(),
        vae=df.AutoencoderKL.from_pretrained(MINI / "vae", shift_factor=0.0),
        text_encoder_2=tf.T5EncoderModel(tf.T5Config(vocab_size=64, d_model=WIDTH, d_ff=WIDTH, num_layers=1)),
        tokenizer_2=tf.T5Tokenizer([(piece, 0.0) for piece in pieces], extra_ids=0),
        transformer=transformer,
        **clip,
    )


def _qwen_edit():
    marks = ["<|im_start|>", "<|im_end|>", "<|vision_start|>", "<|vision_end|>", "<|image_pad|>", "<|video_pad|>"]
    tokens = [*sorted(ByteLevel.alphabet()), "<|endoftext|>", *marks]
    numbers = {token: number for number, token in enumerate(tokens)}
    tokenizer = tf.Qwen2Tokenizer(numbers, merges=[], additional_special_tokens=marks)
    sizes = {"hidden_size": WIDTH, "intermediate_size": WIDTH}
    config = tf.Qwen2_5_VLConfig(
        text_config={
            **sizes,
            "vocab_size": len(tokens),
            "num_hidden_layers": 1,
            "num_attention_heads": 2,
            "num_key_value_heads": 2,
            "rope_parameters": {"rope_type": "default", "rope_theta": 1e6, "mrope_section": [1, 1, 2]},
        },
        vision_config={**sizes, "depth": 1, "num_heads": 2, "out_hidden_size": WIDTH},
        image_token_id=numbers["<|image_pad|>"],
        vision_start_token_id=numbers["<|vision_start|>"],
    )
    transformer = df.QwenImageTransformer2DModel(
        in_channels=16,
        out_channels=4,
        num_layers=1,
        attention_head_dim=WIDTH,
        num_attention_heads=1,
        joint_attention_dim=WIDTH,
        axes_dims_rope=(4, 6, 6),
    )
    vae = df.AutoencoderKLQwenImage(
        base_dim=4,
        z_dim=4,
        dim_mult=[1] * 5,
        num_res_blocks=1,
        temperal_downsample=[False] * 4,
        latents_mean=[0.0] * 4,
        latents_std=[1.0] * 4,
    )
    images = tf.Qwen2VLImageProcessor(size={"shortest_edge": 56**2, "longest_edge": 112**2})
    return df.QwenImageEditPipeline(
        scheduler=df.FlowMatchEulerDiscreteScheduler(),
        vae=vae,
        text_encoder=tf.Qwen2_5_VLForConditionalGeneration(config),
        tokenizer=tokenizer,
        processor=tf.Qwen2VLProcessor(images, tokenizer, tf.Qwen2VLVideoProcessor()),
        transformer=transformer,
    )


PIPELINES = {"instruct-pix2pix": _pix2pix, "magicbrush": _pix2pix, "ic-edit": _flux_fill, "qwen-image-edit": _qwen_edit}
