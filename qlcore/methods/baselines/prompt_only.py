"""The backbone alone, from the prompt. It never sees the source, so any layout that it keeps is luck."""

from collections.abc import Iterator, Sequence

from qlcore.errors import ItemError
from qlcore.methods.job import Edited, EditJob
from qlcore.methods.paper import repaint
from qlcore.models import Models
from qlcore.settings import Settings


def edit(models: Models, settings: Settings, jobs: Sequence[EditJob]) -> Iterator[tuple[int, Edited | ItemError]]:
    return repaint(models, settings, jobs)
