"""The paper's method: sample the whole picture afresh from the prompt, steered by the fine-tuned adapter."""

from collections.abc import Iterator, Sequence

from qlcore.canvas import canvas_size
from qlcore.diffusion.pipeline import LOADERS, SampleRequest, generate, passes
from qlcore.errors import ItemError
from qlcore.methods.request import Edited, EditRequest
from qlcore.models import Models
from qlcore.settings import Settings


def edit(
    models: Models, settings: Settings, requests: Sequence[EditRequest]
) -> Iterator[tuple[int, Edited | ItemError]]:
    return regenerate(models, settings, requests)


def regenerate(
    models: Models, settings: Settings, requests: Sequence[EditRequest], strength: float | None = None
) -> Iterator[tuple[int, Edited | ItemError]]:
    """One sampling of each whole picture: from noise, or with a `strength` from the source."""
    models.keep_only(*LOADERS)
    samples = [
        SampleRequest(
            size=canvas_size(request.picture.size, settings.canvas),
            prompt=request.target.prompt,
            seed=request.seed,
            adapter=request.adapter,
            start=request.picture if strength else None,
            result_size=request.picture.size,
        )
        for request in requests
    ]
    for index, picture in generate(models, settings.edit, samples, strength or 1):
        if isinstance(picture, ItemError):
            yield index, picture
        else:
            yield index, Edited(picture=picture, unet_passes=passes(settings.edit, strength or 1))
