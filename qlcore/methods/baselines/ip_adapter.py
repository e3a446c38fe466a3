"""The pretrained IP-Adapter at the adapter's site: the paper's method without its fine-tuning."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from qlcore.adapter.finetune import TrainingSample, finetune
from qlcore.errors import ItemError
from qlcore.layout import Layout
from qlcore.methods.paper import regenerate
from qlcore.methods.request import Edited, EditRequest
from qlcore.models import Models
from qlcore.settings import Settings, resolve


def edit(
    models: Models, settings: Settings, requests: Sequence[EditRequest]
) -> Iterator[tuple[int, Edited | ItemError]]:
    pictures = list({id(request.picture): request.picture for request in requests}.values())
    # The fusion modules start at zero, so without training the caption and the boxes have no effect.
    samples = [TrainingSample(picture, Layout(caption="", objects=())) for picture in pictures]
    untuned = resolve(settings.model_dump(), {"finetune.steps": 0})
    results = {id(pictures[index]): result for index, result in finetune(models, untuned, samples)}
    ready = {}
    for index, request in enumerate(requests):
        if isinstance(result := results[id(request.picture)], ItemError):
            yield index, result
        else:
            ready[index] = replace(request, adapter=result.adapter)
    indices = list(ready)
    for position, edited in regenerate(models, settings, list(ready.values())):
        yield indices[position], edited
