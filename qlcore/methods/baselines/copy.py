"""The control: the source, unchanged. Its scene OA is the judge's ceiling, and its success must be zero."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from qlcore.methods.job import Edited, EditJob
from qlcore.settings import Settings

if TYPE_CHECKING:
    from qlcore.models import Models


def edit(models: Models, settings: Settings, jobs: Sequence[EditJob]) -> Iterator[tuple[int, Edited]]:
    for index, job in enumerate(jobs):
        yield index, Edited(picture=job.picture, unet_passes=0)
