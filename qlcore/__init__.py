"""Models and maths: packs, the adapter, fine-tuning, sampling, layouts, instructions and metrics.

Boxes are (x0, y0, x1, y1) in 0..1 unless their name ends in `_px`. Pictures are upright 8-bit RGB PIL images.
Capital letters after an array's name give its axes:

    B batch row     S image of a training stack     N token     L attention layer
    D feature       C channel     H height     W width     A attention head

Planning a run must not import torch, so only modules that run a model do.
"""
