"""The paper's method: sample the whole picture afresh from the prompt, steered by the fine-tuned adapter."""

from collections.abc import Iterator, Sequence

from qlcore.canvas import canvas_size
from qlcore.diffusion.painter import LOADERS, Stroke, paint, passes
from qlcore.errors import ItemError
from qlcore.methods.job import Edited, EditJob
from qlcore.models import Models
from qlcore.settings import Settings


def edit(models: Models, settings: Settings, jobs: Sequence[EditJob]) -> Iterator[tuple[int, Edited | ItemError]]:
    return repaint(models, settings, jobs)


def repaint(
    models: Models, settings: Settings, jobs: Sequence[EditJob], strength: float | None = None
) -> Iterator[tuple[int, Edited | ItemError]]:
    """One stroke over each whole picture: from noise, or with a `strength` from the source."""
    models.keep_only(*LOADERS)
    strokes = [
        Stroke(
            size=canvas_size(job.picture.size, settings.canvas),
            prompt=job.target.prompt,
            seed=job.seed,
            adapter=job.adapter,
            start=job.picture if strength else None,
            result_size=job.picture.size,
        )
        for job in jobs
    ]
    for index, picture in paint(models, settings.edit, strokes, strength or 1):
        if isinstance(picture, ItemError):
            yield index, picture
        else:
            yield index, Edited(picture=picture, unet_passes=passes(settings.edit, strength or 1))
