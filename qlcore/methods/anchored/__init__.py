"""The default method: hold what must not change, check each object, and repair the wrong ones."""

from collections.abc import Iterator, Sequence

from qlcore.detectors import loaders
from qlcore.diffusion.pipeline import LOADERS
from qlcore.errors import ItemError
from qlcore.methods.anchored.easel import Easel
from qlcore.methods.anchored.objects import change_objects
from qlcore.methods.anchored.scenery import change_scene
from qlcore.methods.anchored.scripts import Script, run_together
from qlcore.methods.anchored.styles import change_style
from qlcore.methods.request import Edited, EditRequest
from qlcore.models import Models
from qlcore.settings import Settings

SCRIPTS = {"class": change_objects, "count": change_objects, "scene": change_scene, "style": change_style}


def edit(models: Models, settings: Settings, jobs: Sequence[EditRequest]) -> Iterator[tuple[int, Edited | ItemError]]:
    models.keep_only(*LOADERS, *loaders("detector"))
    return run_together(models, [_script(job, settings) for job in jobs])


def _script(job: EditRequest, settings: Settings) -> Script[Edited]:
    easel = Easel(settings, job.seed)
    picture, passed = yield from SCRIPTS[job.target.edit.kind](easel, job)
    return Edited(
        picture=picture,
        attempts=easel.attempts,
        check_passed=passed,
        unet_passes=easel.passes,
        repair_passes=easel.repair_passes,
    )
