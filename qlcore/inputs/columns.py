"""The columns of manifests and instruction sets."""

PICTURE = ("image", "caption", "boxes")
EXPLICIT = ("subject", "into", "number", "operation", "scene", "style", "background", "which", "where", "box")
"""These spell out an edit without words."""
DETAILS = ("colour", "color", "material", "description", "scale", "other", "keep")
"""So do these, but only in an instruction set: in a manifest, such names are a catalogue's own."""
REQUEST = ("instruction", "kind", *EXPLICIT, "prompt", "result")
MANIFEST = (*PICTURE, *REQUEST)
"""A manifest may hold its own instructions."""
INSTRUCTION_SET = ("image", *REQUEST, *DETAILS)
