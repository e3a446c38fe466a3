# The sdxl pack in 8 unguided steps. The LoRA acts on the inpainter only, so `paper` and the baselines are unchanged.
base: sdxl
inpainter:
  hub: diffusers/stable-diffusion-xl-1.0-inpainting-0.1
  revision: 115134f363124c53c7d878647567d04daf26e41e
  variant: fp16
  lora:
    hub: ByteDance/SDXL-Lightning
    revision: c9a24f48e1c025556787b0c58dd67a091ece2e44
    path: sdxl_lightning_8step_lora.safetensors
  scheduler_options: {timestep_spacing: trailing}
settings:
  anchored.steps: 8
  anchored.guided_share: 0
  inpaint.deep_interval: 1
