"""Manifests, instruction sets and label files, as people really save them."""

from qlcore.inputs.dataset import Dataset
from qlcore.inputs.edit_rows import Instruction
from qlcore.inputs.entry import Entry
from qlcore.inputs.instruction_set import read_instructions
from qlcore.inputs.labels import Labels
from qlcore.inputs.manifest import read_manifest
from qlcore.inputs.urls import read_source

__all__ = ["Dataset", "Entry", "Instruction", "Labels", "read_instructions", "read_manifest", "read_source"]
