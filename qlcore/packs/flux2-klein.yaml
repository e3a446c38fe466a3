# The sdxl pack with FLUX.2 klein 4B as its inpainter. The model is distilled to 4 steps without guidance.
base: sdxl
inpainter:
  kind: diffusers
  hub: black-forest-labs/FLUX.2-klein-4B
  revision: e7b7dc27f91deacad38e78976d1f2b499d76a294
  pipeline: Flux2KleinInpaintPipeline
  arguments: {guidance_scale: 1}
settings:
  anchored.steps: 4
