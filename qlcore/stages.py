"""The first and last steps of an edit, as both a run and `ql_edit.Editor` take them.

Between them lie `plan_target`, and a method's `train` and `edit`. An error in one item fails that item alone.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from PIL import Image

from qlcore.detectors import Subject, find_layouts
from qlcore.errors import ItemError
from qlcore.inputs import Labels
from qlcore.isolation import attempt, isolated_list
from qlcore.language.captions import Caption
from qlcore.layout import Layout
from qlcore.metrics import ScoreRequest, Scores, score_edits
from qlcore.settings import Settings

if TYPE_CHECKING:
    from qlcore.models import Models


@dataclass(frozen=True, slots=True)
class Known:
    """What the user says of a picture."""

    caption: Caption | None
    caption_guessed: bool
    boxes: Labels | None


def detect_layouts(
    models: Models, settings: Settings, pictures: Sequence[tuple[Image.Image, Known]]
) -> list[Layout | ItemError]:
    def subject(picture: Image.Image, known: Known) -> Subject | ItemError:
        given = attempt(lambda: known.boxes.instances(picture.size) if known.boxes else None)
        return given if isinstance(given, ItemError) else Subject(picture, known.caption, known.caption_guessed, given)

    subjects = [subject(*pair) for pair in pictures]
    usable = [one for one in subjects if isinstance(one, Subject)]
    layouts = iter(isolated_list(lambda batch: find_layouts(models, settings, batch), usable))
    return [one if isinstance(one, ItemError) else next(layouts) for one in subjects]


def score_results(models: Models, settings: Settings, requests: Sequence[ScoreRequest]) -> list[Scores | ItemError]:
    return isolated_list(lambda batch: score_edits(models, settings, batch), requests)
