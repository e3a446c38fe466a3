"""The control: the source, unchanged. Its scene OA is the judge's ceiling, and its success must be zero."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from qlcore.methods.request import Edited, EditRequest
from qlcore.settings import Settings

if TYPE_CHECKING:
    from qlcore.models import Models


def edit(models: Models, settings: Settings, requests: Sequence[EditRequest]) -> Iterator[tuple[int, Edited]]:
    for index, request in enumerate(requests):
        yield index, Edited(picture=request.picture, unet_passes=0)
