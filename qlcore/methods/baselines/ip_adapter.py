"""The pretrained IP-Adapter at the adapter's site: the paper's method without its fine-tuning."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from qlcore.adapter.finetune import Lesson, finetune
from qlcore.errors import ItemError
from qlcore.layout import Layout
from qlcore.methods.job import Edited, EditJob
from qlcore.methods.paper import repaint
from qlcore.models import Models
from qlcore.settings import Settings, resolve


def edit(models: Models, settings: Settings, jobs: Sequence[EditJob]) -> Iterator[tuple[int, Edited | ItemError]]:
    pictures = list({id(job.picture): job.picture for job in jobs}.values())
    # The fusion modules start at zero, so without training the caption and the boxes have no effect.
    lessons = [Lesson(picture, Layout(caption="", objects=())) for picture in pictures]
    untuned = resolve(settings.model_dump(), {"finetune.steps": 0})
    results = {id(pictures[index]): result for index, result in finetune(models, untuned, lessons)}
    ready = {}
    for index, job in enumerate(jobs):
        if isinstance(result := results[id(job.picture)], ItemError):
            yield index, result
        else:
            ready[index] = replace(job, adapter=result.adapter)
    indices = list(ready)
    for position, edited in repaint(models, settings, list(ready.values())):
        yield indices[position], edited
