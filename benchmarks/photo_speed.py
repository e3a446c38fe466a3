"""The `photo` pack through `Editor` and `ql run`, against a plain script that calls the same models for each edit.

    python -m benchmarks.photo_speed PICTURE... [--side 4000]

Each unlabelled picture gets three edits. Times include imports and loading, each in a process of its own.
"""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import psutil
import typer
from PIL import Image, ImageOps

INSTRUCTIONS = ("remove one", "add one", "white background")
PATCH_MATCH_SIDE = 640
"""The plain script erases at this size. On a whole large photograph it would take minutes."""


def plain(folder: Path) -> None:
    """Detect, segment, edit and judge, with no plan, check or repair."""
    import cv2
    import numpy as np
    import torch
    from patchmatch import patch_match
    from transformers import Sam2Model, Sam2Processor, pipeline

    from qlcore.pack import load_pack
    from qlcore.weights import locate

    detector_folder, sam_folder = (str(locate(load_pack("photo"), role)) for role in ("detector", "segmenter"))
    detector: Any = pipeline("object-detection", detector_folder)
    sam, processor = Sam2Model.from_pretrained(sam_folder), Sam2Processor.from_pretrained(sam_folder)
    for path in sorted(folder.glob("*.jpg")):
        for number, instruction in enumerate(INSTRUCTIONS):
            picture = Image.open(path).convert("RGB")
            box = list(max(detector(picture, threshold=0.5), key=lambda one: one["score"])["box"].values())
            with torch.inference_mode():
                output = sam(**processor(picture, input_boxes=[[box]], return_tensors="pt"), multimask_output=False)
            mask_HW = processor.post_process_masks(output.pred_masks, [picture.size[::-1]])[0][0, 0].numpy()
            if instruction == "remove one":
                small = ImageOps.contain(picture, (PATCH_MATCH_SIDE,) * 2)
                hole_HW = cv2.dilate(cv2.resize(mask_HW.astype(np.uint8), small.size), np.ones((11, 11)))
                fill = Image.fromarray(patch_match.inpaint(small, hole_HW, patch_size=3)).resize(picture.size)
                result = Image.composite(fill, picture, Image.fromarray(hole_HW > 0).resize(picture.size))
            else:
                adding = instruction == "add one"
                result = picture.copy() if adding else Image.new("RGB", picture.size, "white")
                result.paste(picture, (picture.width // 4 * adding, 0), Image.fromarray(mask_HW))
            detector(result, threshold=0.9)
            result.save(folder.parent / f"{path.stem}-{number}.png")


def editor(folder: Path) -> None:
    import ql_edit

    ours = ql_edit.Editor("photo")
    for path in sorted(folder.glob("*.jpg")):
        for number, result in enumerate(ours.edit(path, list(INSTRUCTIONS))):
            if result.image:
                result.image.save(folder.parent / f"{path.stem}-{number}.png")
            print(path.name, result.instruction, result.error or result.success, file=sys.stderr)


def timed(command: list[str]) -> tuple[float, float]:
    """Seconds, and the largest sum in GiB of what the process and its children held."""
    began, peak = time.monotonic(), 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(one.memory_info().rss for one in (process, *process.children(recursive=True))))
        time.sleep(0.1)
    return time.monotonic() - began, peak / 2**30


def main(pictures: list[Path], side: Annotated[int, typer.Option(help="The pictures' longer side.")] = 640) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "pictures")).mkdir()
        for number, path in enumerate(pictures):
            ImageOps.contain(Image.open(path).convert("RGB"), (side, side)).save(folder / f"{number}.jpg", quality=95)
        call = "from pathlib import Path; from benchmarks.photo_speed import *; {}(Path({!r}))"
        options = [part for words in INSTRUCTIONS for part in ("-i", words)]
        commands = {
            "plain script": ["-c", call.format("plain", str(folder))],
            "Editor": ["-c", call.format("editor", str(folder))],
            "ql run": [
                "-m",
                "ql_edit",
                "run",
                str(folder),
                *options,
                "--models",
                "photo",
                "--store",
                f"{scratch}/store",
            ],
        }
        for name, command in commands.items():
            seconds, peak = timed([sys.executable, *command])
            print(f"{name}: {seconds:.1f} s for {len(pictures) * len(INSTRUCTIONS)} edits, {peak:.1f} GiB", flush=True)


if __name__ == "__main__":
    typer.run(main)
