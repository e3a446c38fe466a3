# The paper's models, with those that photographs need: SAM, LaMa and SDXL's inpainting checkpoint.
name: sdxl
needs_gpu: true
backbone:
  hub: stabilityai/stable-diffusion-xl-base-1.0
  revision: 462165984030d82259a11f4367a4eed129e94a7b
  variant: fp16
inpainter:
  hub: diffusers/stable-diffusion-xl-1.0-inpainting-0.1
  revision: 115134f363124c53c7d878647567d04daf26e41e
  variant: fp16
segmenter:
  hub: facebook/sam2.1-hiera-tiny
  revision: de431c4043854a71d8101e17995dfe596bf101a5
eraser:
  hub: Carve/LaMa-ONNX
  revision: c3c0c9e468934d62e79c329e35d82dd09ff8c444
  path: lama_fp32.onnx
ip_adapter:
  hub: h94/IP-Adapter
  revision: 018e402774aeeddd60609b4ecdb7e298259dc729
  path: sdxl_models/ip-adapter_sdxl.safetensors
image_encoder:
  hub: h94/IP-Adapter
  revision: 018e402774aeeddd60609b4ecdb7e298259dc729
  path: sdxl_models/image_encoder
detector:
  kind: yolo
  hub: Ultralytics/YOLO11
  revision: 365ed86341e7a7456dbc4cafc09f138814ce9ff1
  path: yolo11m-seg.pt
open_detector:
  kind: grounding-dino
  hub: IDEA-Research/grounding-dino-base
  revision: 12bdfa3120f3e7ec7b434d90674b3396eccf88eb
  threshold: 0.35
judge:
  kind: transformers
  hub: facebook/detr-resnet-50
  revision: 1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b
  threshold: 0.9
open_judge:
  kind: owlv2
  hub: google/owlv2-base-patch16-ensemble
  revision: cfd3195ba4ea9592eec887ded089f4c08eff231d
  threshold: 0.25
reward:
  hub: zai-org/ImageReward
  revision: 5736be03b2652728fb87788c9797b0570450ab72
  path: ImageReward.pt
reward_tokenizer:
  hub: google-bert/bert-base-uncased
  revision: 86b5e0934494bd15c9632b12f734a8a67f723594
settings:
  canvas.size: 1024
  finetune.size: 512
  early_stop.first: 100
  inpaint.prompt: a photograph of {prompt}, natural light, sharp focus
  inpaint.negative_prompt: blurry, low quality, deformed, drawing, painting, cartoon, text, watermark
  inpaint.deep_interval: 2

# Baselines, fetched only when a run names one, as in `--methods editor:magicbrush`.
editors:
  instruct-pix2pix:
    hub: timbrooks/instruct-pix2pix
    revision: 31519b5cb02a7fd89b906d88731cd4d6a7bbf88d
    scheduler: EulerAncestralDiscreteScheduler
    arguments: {num_inference_steps: 50, guidance_scale: 7.5, image_guidance_scale: 1.5}
  magicbrush:
    hub: vinesmsuic/magicbrush-jul7
    revision: 105e768cb4167881474aee9b94e7db9c0b4a371d  # the conversion to safetensors
    scheduler: EulerAncestralDiscreteScheduler
    arguments: {num_inference_steps: 20, guidance_scale: 7, image_guidance_scale: 1.5}
  ic-edit:
    hub: black-forest-labs/FLUX.1-Fill-dev
    revision: 358293da0354175698b67ec8299acf928313a78a
    lora: {hub: RiverZ/normal-lora, path: pytorch_lora_weights.safetensors}
    diptych: true
    # The words that the LoRA was trained with.
    prompt: >-
      A diptych with two side-by-side images of the same scene.
      On the right, the scene is exactly the same as on the left but {instruction}
    arguments: {num_inference_steps: 28, guidance_scale: 50}
  qwen-image-edit:
    hub: Qwen/Qwen-Image-Edit
    revision: ac7f9318f633fc4b5778c59367c8128225f1e3de
    size: 1024
    arguments: {num_inference_steps: 50, true_cfg_scale: 4, negative_prompt: " "}
