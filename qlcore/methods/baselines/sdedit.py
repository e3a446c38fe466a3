"""SDEdit (Meng et al., 2022): add noise to the source, and denoise it towards the prompt."""

from collections.abc import Iterator, Sequence

from qlcore.errors import ItemError
from qlcore.methods.paper import regenerate
from qlcore.methods.request import Edited, EditRequest
from qlcore.models import Models
from qlcore.settings import Settings


def edit(
    models: Models, settings: Settings, requests: Sequence[EditRequest]
) -> Iterator[tuple[int, Edited | ItemError]]:
    return regenerate(models, settings, requests, settings.baselines.sdedit.strength)
