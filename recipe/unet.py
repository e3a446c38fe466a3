"""The UNet and its IP-Adapter, trained together. The adapter is off in many samples, so the UNet also stands alone."""

import torch
from diffusers import EulerDiscreteScheduler, StableDiffusionXLPipeline, UNet2DConditionModel
from diffusers.models.attention_processor import AttnProcessor2_0
from safetensors.torch import save_file
from torch import Tensor, nn

from qlcore.datasets.scenes import SIZE
from recipe.clip import EMBEDDING
from recipe.encoding import Encoded, encode_corpus, load_encoders
from recipe.hints import Hints
from recipe.ip_adapter import WIDTH, Context, IPAdapter
from recipe.training import TrainingRun, fit

TIME_IDS = (SIZE, SIZE, 0, 0, SIZE, SIZE)
"""SDXL's original size, crop corner and target size."""
TIME_ID_WIDTH = 8


def train(run: TrainingRun) -> None:
    parts = load_encoders(run)
    corpus = encode_corpus(run, parts)
    scheduler = EulerDiscreteScheduler(
        beta_schedule="scaled_linear", beta_start=0.00085, beta_end=0.012, timestep_spacing="leading", steps_offset=1
    )
    unet = _build_unet()
    adapter, hints = IPAdapter(unet), Hints(unet)
    trained = nn.ModuleList([unet, adapter, hints]).to(run.device)
    alphas = scheduler.alphas_cumprod.to(run.device)
    time_ids_BD = torch.tensor([TIME_IDS] * run.batch, dtype=torch.float32, device=run.device)

    def loss_of(rows_B: Tensor) -> Tensor:
        batch = Encoded(*(column[rows_B] for column in corpus))
        context, pooled_BD = _conditions(run, batch, adapter, hints)
        timestep_B = torch.randint_like(rows_B, len(alphas))
        alpha_BCHW = alphas[timestep_B, None, None, None]
        # An offset shared by a whole channel lets the UNet change a picture's overall colour, as night needs.
        noise_BCHW = torch.randn_like(batch.latents_BCHW) + 0.1 * torch.randn_like(batch.latents_BCHW[..., :1, :1])
        noisy_BCHW = alpha_BCHW.sqrt() * batch.latents_BCHW + (1 - alpha_BCHW).sqrt() * noise_BCHW
        with run.autocast():
            added = {"text_embeds": pooled_BD, "time_ids": time_ids_BD}
            guess_BCHW = unet(noisy_BCHW, timestep_B, context, added_cond_kwargs=added).sample
        # Layout is decided at high noise, where the plain loss is tiny.
        weight_BCHW = alpha_BCHW.reciprocal().clamp(max=30)
        return (weight_BCHW * (guess_BCHW.float() - noise_BCHW).square()).mean() + hints.side_loss(batch.layout_BCHW)

    fit(run, trained, loss_of, rate=1.1e-3, smoothing=0.996)
    save_file(adapter.half().state_dict(), run.folder / "ip-adapter/ip-adapter.safetensors")
    unet.set_attn_processor(AttnProcessor2_0())
    pipeline = StableDiffusionXLPipeline(**parts, unet=unet, scheduler=scheduler, add_watermarker=False)
    pipeline.to("cpu", torch.float16, silence_dtype_warnings=True).save_pretrained(run.folder / "sdxl")


def _build_unet() -> UNet2DConditionModel:
    """SDXL's three levels and conditioning, narrow, with most of the attention layers at the site."""
    return UNet2DConditionModel(
        sample_size=SIZE // 4,
        down_block_types=["DownBlock2D", "CrossAttnDownBlock2D", "CrossAttnDownBlock2D"],
        up_block_types=["CrossAttnUpBlock2D", "CrossAttnUpBlock2D", "UpBlock2D"],
        block_out_channels=[48, 96, WIDTH],
        attention_head_dim=[1, 3, 4],
        transformer_layers_per_block=[1, 1, [1, 4]],
        reverse_transformer_layers_per_block=[1, 1, 1],
        norm_num_groups=16,
        use_linear_projection=True,
        cross_attention_dim=WIDTH,
        addition_embed_type="text_time",
        addition_time_embed_dim=TIME_ID_WIDTH,
        projection_class_embeddings_input_dim=EMBEDDING + len(TIME_IDS) * TIME_ID_WIDTH,
    )


def _conditions(run: TrainingRun, batch: Encoded, adapter: IPAdapter, hints: Hints) -> tuple[Context, Tensor]:
    """Each sample's draw of the ways in which the pack is used, and its pooled text."""

    def chance(share: float) -> Tensor:
        return run.uniform(0, 1, run.batch) < share

    hinted_B = chance(0.5)
    everywhere_B = ~hinted_B & chance(0.2)
    at_site_B = hinted_B | everywhere_B | chance(0.3)
    worded_B = chance(0.8) & ~(everywhere_B & chance(0.4))
    # Beside a hint the embedding is another scene's, so that the site learns to take only the layout from there.
    image_BD = torch.where(hinted_B[:, None], batch.image_BD.roll(1, 0), batch.image_BD) * chance(0.85)[:, None]
    context = Context(
        text_BND=batch.text_BND * worded_B[:, None, None],
        image_BND=adapter(image_BD),
        gate_B=everywhere_B.float(),
        site_gate_B=at_site_B * run.uniform(0.75, 1.05, run.batch),
        hints_BLND=hints(batch.layout_BCHW) * hinted_B[:, None, None, None],
    )
    return context, batch.pooled_BD * worded_B[:, None]
