"""The baseline for "add one": a labelled object of the class, pasted as it is at a random place.

    python -m benchmarks.copy_paste FOLDER

FOLDER is as for `benchmarks.photos`. Each paste is judged in the place where it landed.
"""

from collections import defaultdict
from pathlib import Path

import numpy as np
import typer
from PIL import Image

from benchmarks.photos import pictures_of
from qlcore.boxes import to_pixels
from qlcore.edits import Edit, Target
from qlcore.errors import ItemError
from qlcore.images import decode
from qlcore.inputs import read_manifest, read_source
from qlcore.layout import Instance, cover
from qlcore.metrics import ScoreRequest, score_edits
from qlcore.models import Models
from qlcore.pack import load_pack
from qlcore.settings import resolve


def pasted(source: Image.Image, labels: tuple[Instance, ...], label: str, rng: np.random.Generator) -> ScoreRequest:
    kept = tuple(one for one in labels if one.label == label and not one.crowd)
    donor = kept[rng.integers(len(kept))]
    box_px = to_pixels(donor.box, source.size)
    cutout, shape = source.crop(box_px), Image.fromarray(cover([donor], source.size)).crop(box_px)
    corner = rng.integers(np.subtract(source.size, cutout.size) + 1)
    result = source.copy()
    result.paste(cutout, tuple(corner.tolist()), shape)
    box = np.concatenate([corner, corner + cutout.size]) / (source.size * 2)
    target = Target(
        edit=Edit(kind="count", operation="add", number=1),
        kept=kept,
        drawn=(Instance(label, tuple(box.tolist())),),
        erased=(),
        bystanders=tuple(one for one in labels if one not in kept),
        target_class=label,
        prompt="",
        source_prompt="",
    )
    return ScoreRequest(source, result, target)


def main(folder: Path) -> None:
    pack = load_pack("photo")
    settings = resolve(pack.settings)
    models, rng = Models(pack, settings.runtime), np.random.default_rng(0)
    entries = {Path(entry.url).name: entry for entry in read_manifest(str(folder / "annotations.json"))}
    successes = defaultdict(list)
    for path, label, half in pictures_of(folder):
        entry = entries[path.name]
        assert entry.boxes
        source = decode(read_source(entry.url), entry.image)
        [scores] = score_edits(models, settings, [pasted(source, entry.boxes.instances(source.size), label, rng)])
        successes[half].append(not isinstance(scores, ItemError) and bool(scores.success))
    for half, verdicts in successes.items():
        print(f"{half}: {sum(verdicts)} of {len(verdicts)} succeed, {100 * np.mean(verdicts):.1f}%")


if __name__ == "__main__":
    typer.run(main)
