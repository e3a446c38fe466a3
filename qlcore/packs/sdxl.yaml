# The paper's models. Its settings are the defaults, so none are repeated here.
name: sdxl
backbone:
  hub: stabilityai/stable-diffusion-xl-base-1.0
  revision: 462165984030d82259a11f4367a4eed129e94a7b
  variant: fp16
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
  hub: THUDM/ImageReward
  revision: 5736be03b2652728fb87788c9797b0570450ab72
  path: ImageReward.pt
reward_tokenizer:
  hub: google-bert/bert-base-uncased
  revision: 86b5e0934494bd15c9632b12f734a8a67f723594
