"""The processor time of the `photo` pack's detector, beside the same checkpoint as transformers runs it.

python -m benchmarks.detector PHOTOGRAPH...
"""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import typer
from PIL import Image

from qlcore.threads import share_cores

FLOOR = 0.1


def main(photographs: list[Path]) -> None:
    share_cores()
    import torch
    from transformers import DetrForObjectDetection

    from qlcore.detectors import detect, loaders
    from qlcore.models import Models
    from qlcore.pack import load_pack
    from qlcore.settings.runtime import RuntimeSettings
    from qlcore.weights import locate

    models = Models(load_pack("photo"), RuntimeSettings(device="cpu"))
    processor = models.get(loaders("detector")[0]).network.processor  # type: ignore[attr-defined]
    plain = DetrForObjectDetection.from_pretrained(locate(models.pack, "detector"))
    scales = (0, 0.5, 1), (0, models.pack.detector.threshold, 1)

    @torch.inference_mode()
    def theirs(picture: Image.Image) -> np.ndarray:
        output = plain(**processor(picture, return_tensors="pt"))
        [found] = processor.post_process_object_detection(output, np.interp(FLOOR, *scales), [(1, 1)])
        rows = torch.cat([found["scores"][:, None], found["boxes"].clamp(0, 1)], 1)
        return rows[found["scores"].argsort(descending=True)].numpy()

    def ours(role: Any, picture: Image.Image) -> np.ndarray:
        found: Any = detect(models, role, [picture], [()], FLOOR)[0]
        return np.array([(np.interp(one.score, *scales), *one.box) for one in found]).reshape(-1, 5)

    ways: dict[str, Callable[[Image.Image], np.ndarray]] = {
        "transformers": theirs,
        "Ours": partial(ours, "detector"),
        "Ours, a picture that it has seen": partial(ours, "judge"),
    }
    seconds, differences = dict.fromkeys(ways, 0.0), dict.fromkeys(ways, 0.0)
    for path in photographs:
        picture, rows = Image.open(path).convert("RGB"), {}
        for name, way in ways.items():
            start = time.process_time()
            rows[name] = way(picture)
            seconds[name] += (time.process_time() - start) / len(photographs)
            differences[name] = np.abs(rows[name] - rows["transformers"]).max(initial=differences[name])
    print("| DETR | CPU seconds a photograph | Largest change of a score or a box's side |\n| --- | ---: | ---: |")
    for name in ways:
        print(f"| {name} | {seconds[name]:.3f} | {differences[name]:.0e} |")


if __name__ == "__main__":
    typer.run(main)
