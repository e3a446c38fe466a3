# The sdxl pack with Qwen-Image-Edit as its inpainter.
base: sdxl
inpainter:
  kind: diffusers
  hub: Qwen/Qwen-Image-Edit
  revision: ac7f9318f633fc4b5778c59367c8128225f1e3de
  pipeline: QwenImageEditInpaintPipeline
  # The blank is what its makers pass. Without any negative prompt, the pipeline turns guidance off.
  arguments: {true_cfg_scale: 4, negative_prompt: " "}
settings:
  anchored.steps: 50
