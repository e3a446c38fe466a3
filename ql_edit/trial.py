"""The trial that ends `ql doctor`: a pack's real models on this machine, through one edit of each kind."""

import resource
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
from PIL import Image

from ql_edit.demo.photographs import street
from ql_edit.editor import Editor
from ql_edit.sheet import BAD, GOOD, Cell, contact_sheet
from qlcore.datasets.scenes import draw_scene
from qlcore.detectors import Subject, find_layouts
from qlcore.devices import device_name, launch_kernel
from qlcore.errors import ItemError, explain
from qlcore.images import decode, normalised
from qlcore.inpainters import takes_adapter
from qlcore.language.captions import parse_caption
from qlcore.methods import DEFAULT_METHOD, find_method
from qlcore.models import Models
from qlcore.pack import Pack, load_pack

FEW_STEPS = {"finetune.steps": 5, "early_stop.enabled": False}
PLAIN_EDITS = ("remove one", "make them smaller", "put them on a white background")
DRAWN_EDITS = ("add one", "turn them into cows", "put them on a beach")
"""Only for a pack that draws."""
COLUMNS, SIDE = 3, 512


class Outcome(NamedTuple):
    step: str
    worked: bool
    text: str


class Meter:
    """The time since it was made, and the peak memory: a CUDA GPU's in that time, or else the process's so far."""

    def __init__(self, models: Models) -> None:
        self.models, self.began, self.loaded = models, time.monotonic(), models.loading_seconds
        if models.device.type == "cuda":
            torch.cuda.reset_peak_memory_stats(models.device)

    def __str__(self) -> str:
        loading = self.models.loading_seconds - self.loaded
        loaded = f" and {loading:.0f} s of loading" if loading >= 1 else ""
        return f"{time.monotonic() - self.began - loading:.1f} s{loaded}, peak {self._peak() / 2**30:.1f} GiB"

    def _peak(self) -> int:
        if self.models.device.type == "cuda":
            return torch.cuda.max_memory_reserved(self.models.device)
        own = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return max(own, torch.mps.driver_allocated_memory()) if self.models.device.type == "mps" else own


class Trial:
    """An edit that the judge calls a miss has still worked: the trial is of the machine, not of the picture."""

    def __init__(self, models: str, changes: Mapping[str, Any]) -> None:
        self.editor = Editor(models, settings=FEW_STEPS | dict(changes))
        self.picture, self.caption, self.instructions = _subject(self.editor.pack)
        self.cells = [Cell(self.picture, self.caption, "source")]

    def run(self, sheet: Path) -> Iterator[Outcome]:
        """Each step as it ends. The sheet is written after every edit, so that a process that is killed leaves one."""
        for step, work in (("kernel", self._launch), ("layout", self._find_layout)):
            yield (outcome := self._attempt(step, work))
            if not outcome.worked:
                return
        if takes_adapter(self.editor.pack):
            yield self._attempt("train", self._train)
        for instruction in self.instructions:
            self.cells.append(Cell(self.picture, instruction, "failed", BAD))
            outcome = self._attempt("edit", partial(self._edit, instruction))
            rows = [self.cells[start : start + COLUMNS] for start in range(0, len(self.cells), COLUMNS)]
            contact_sheet(rows, SIDE).save(sheet)
            yield outcome._replace(text=f"{instruction}: {outcome.text}")

    def _attempt(self, step: str, work: Callable[[Meter], str]) -> Outcome:
        try:
            return Outcome(step, True, work(Meter(self.editor.models)))
        except Exception as error:  # Whatever goes wrong is what the trial is there to show.
            return Outcome(step, False, explain(error))

    def _launch(self, meter: Meter) -> str:
        launch_kernel(self.editor.models.device)
        return f"A matrix product ran on the {device_name(self.editor.models.device)}."

    def _find_layout(self, meter: Meter) -> str:
        subject = Subject(self.picture, parse_caption(self.caption))
        [layout] = find_layouts(self.editor.models, self.editor.settings, [subject])
        if isinstance(layout, ItemError):
            raise layout
        self.layout = layout
        return f"Found {len(layout.objects)} in the picture of {self.caption}; {meter}"

    def _train(self, meter: Meter) -> str:
        from qlcore.adapter.finetune import TrainingSample

        samples = [TrainingSample(self.picture, self.layout)]
        [(_, trained)] = find_method(DEFAULT_METHOD).train(self.editor.models, self.editor.settings, samples)
        if isinstance(trained, ItemError):
            raise trained
        return f"{len(trained.losses)} steps of fine-tuning; {meter}"

    def _edit(self, instruction: str, meter: Meter) -> str:
        result = self.editor.edit(self.picture, instruction, caption=self.caption)
        assert result.image
        note = f"{'success' if result.success else 'miss'}; {meter}"
        self.cells[-1] = Cell(normalised(result.image), instruction, note, GOOD if result.success else BAD)
        return f"{note}. {result.scores.miss_reason}" if result.scores and result.scores.miss_reason else note


def _subject(pack: Pack) -> tuple[Image.Image, str, tuple[str, ...]]:
    """A picture, its caption, and an instruction of each kind that the pack can follow."""
    if pack.detector == load_pack("mini").detector:  # That pack knows only sprites, and no styles.
        scene = draw_scene(12, count=3, label="dog", place="in a meadow")
        return scene.picture, scene.caption, ("make them red", *PLAIN_EDITS, *(DRAWN_EDITS if pack.draws else ()))
    photograph = street()
    picture = decode(photograph.path.read_bytes(), photograph.path.name)
    drawn = (*DRAWN_EDITS, "make it a watercolor painting") if pack.draws else ()
    return picture, photograph.caption, ("make the bus red", *PLAIN_EDITS, *drawn)
