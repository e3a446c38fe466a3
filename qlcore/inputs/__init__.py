"""Manifests, instruction sets and label files, as people really save them."""

from qlcore.inputs.edit_rows import Instruction
from qlcore.inputs.instruction_set import read_instructions
from qlcore.inputs.labels import Labels
from qlcore.inputs.manifest import Entry, read_manifest
from qlcore.inputs.urls import read_source

__all__ = ["Entry", "Instruction", "Labels", "read_instructions", "read_manifest", "read_source"]
