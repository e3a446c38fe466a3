"""The demo's photographs, each with a caption and some instructions."""

from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple


class Photograph(NamedTuple):
    path: Path
    caption: str
    instructions: tuple[str, ...]
    credit: str


def street() -> Photograph:
    """It is read from the installed package, which takes seconds to import."""
    spec = find_spec("ultralytics")
    assert spec and spec.origin
    instructions = ("remove the biggest person", "add one person", "white background")
    return Photograph(
        Path(spec.origin).with_name("assets") / "bus.jpg", "people", instructions, "Ultralytics, AGPL-3.0"
    )


def coffee() -> Photograph:
    instructions = ("remove the spoon",)
    credit = "Rachel Michetti, courtesy of Pikolo Espresso Bar, CC0, from scikit-image"
    return Photograph(Path(__file__).with_name("coffee.jpg"), "a cup", instructions, credit)
