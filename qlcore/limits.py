"""How large an input may be. Anything larger is turned down before it is loaded."""

MAX_PIXELS = 120_000_000
"""Of one picture: above medium-format cameras and phone panoramas."""
MAX_SIDE = 1_000_000
"""Of one picture: libpng writes no longer one."""
MAX_IMAGE_BYTES = 200 * 2**20
MAX_TABLE_BYTES = 100 * 2**20
"""Of a manifest or an instruction set, as stored and as unpacked."""
MAX_YAML_BYTES = 4 * 2**20
"""YAML is slow to parse, and its rows cannot be counted before that."""
MAX_LABEL_BYTES = 512 * 2**20
"""Of a label file: COCO's own largest is 448 MiB."""
MAX_ROWS = 200_000
"""Of a manifest or an instruction set, and the pictures in a folder."""
MAX_REQUESTS = 1_000_000
"""Pairs of a picture and an instruction in one run."""
MAX_SEED = 2**32 - 1
MAX_OBJECTS = 100
"""That a caption or an instruction counts."""
MAX_BOXES = 1_000
"""Given for one picture, counted or not."""
MAX_TEXT = 1_000
"""Characters of a caption or an instruction."""
