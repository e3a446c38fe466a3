"""SDEdit (Meng et al., 2022): add noise to the source, and denoise it towards the prompt."""

from collections.abc import Iterator, Sequence

from qlcore.errors import ItemError
from qlcore.methods.job import Edited, EditJob
from qlcore.methods.paper import repaint
from qlcore.models import Models
from qlcore.settings import Settings


def edit(models: Models, settings: Settings, jobs: Sequence[EditJob]) -> Iterator[tuple[int, Edited | ItemError]]:
    return repaint(models, settings, jobs, settings.baselines.sdedit.strength)
