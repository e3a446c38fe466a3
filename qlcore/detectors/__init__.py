"""Finding objects, behind one interface for every kind of detector. Importing this package loads no torch."""

from qlcore.detectors.detection import detect, loaders
from qlcore.detectors.layouts import Subject, find_layouts

__all__ = ["Subject", "detect", "find_layouts", "loaders"]
