# Real weights that run on a CPU. It draws nothing: new objects are copied from the bank or the picture itself.
name: photo
detector:
  kind: transformers
  hub: facebook/detr-resnet-50
  revision: 1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b
  threshold: 0.9
judge:
  kind: transformers
  hub: facebook/detr-resnet-50
  revision: 1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b
  threshold: 0.9
segmenter:
  hub: facebook/sam2.1-hiera-tiny
  revision: de431c4043854a71d8101e17995dfe596bf101a5
settings:
  # Copies are never half-formed, and the detector's threshold is high already.
  anchored: {confidence: 0.5}
