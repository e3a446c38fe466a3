"""The columns of manifests and instruction sets."""

PICTURE = ("image", "caption", "boxes")
EXPLICIT = ("subject", "into", "number", "operation", "scene", "style")
"""These spell out an edit without words."""
REQUEST = ("instruction", "kind", *EXPLICIT, "prompt", "result")
MANIFEST = (*PICTURE, *REQUEST)
"""A manifest may hold its own instructions."""
INSTRUCTION_SET = ("image", *REQUEST)
