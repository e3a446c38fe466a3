# A small trained model set of SDXL's shape that runs on a CPU. It knows 128 px pictures of emoji sprites only.
name: mini
backbone: {folder: mini/sdxl}
inpainter: {folder: mini/inpainter}
ip_adapter: {folder: mini/ip-adapter, path: ip-adapter.safetensors}
image_encoder: {folder: mini/ip-adapter, path: image_encoder}
detector: {kind: yolo, folder: mini, path: layout.pt, image_size: 128}
judge: {kind: yolo, folder: mini, path: judge.pt, image_size: 128}
settings:
  canvas: {size: 128}
  adapter: {width: 64}
  finetune: {steps: 200, learning_rate: 2.0e-3, min_timestep: 600}
  # Its models have seen no object under 0.16 of the frame, and its detector gives whole ones 0.9.
  anchored: {steps: 8, class_strength: 1, confidence: 0.85, rounds: 5, small_object: 0.16}
