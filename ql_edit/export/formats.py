"""Label files. A format gives each file's path in the export folder and its text."""

import json
from collections.abc import Callable, Iterator, Sequence

import yaml

from ql_edit.export.samples import SPLITS, Sample


def coco(samples: Sequence[Sample], classes: list[str]) -> Iterator[tuple[str, str]]:
    ids = {label: number for number, label in enumerate(classes, 1)}
    for split in SPLITS:
        images: list[dict[str, object]] = []
        annotations: list[dict[str, object]] = []
        for image_id, sample in enumerate(samples, 1):
            if sample.split != split:
                continue
            width, height = sample.size
            images.append({"id": image_id, "file_name": f"{sample.name}.png", "width": width, "height": height})
            for one in sample.objects:
                x0, y0, x1, y1 = one.box
                bbox = [round(pixels, 2) for pixels in (x0 * width, y0 * height, (x1 - x0) * width, (y1 - y0) * height)]
                place = {"bbox": bbox, "area": round(bbox[2] * bbox[3], 2), "iscrowd": 0}
                annotations.append(
                    {"id": len(annotations) + 1, "image_id": image_id, "category_id": ids[one.label], **place}
                )
        document = {
            "info": {"description": "Pictures edited by QL-Edit"},
            "licenses": [],
            "images": images,
            "annotations": annotations,
            "categories": [{"id": number, "name": label} for label, number in ids.items()],
        }
        yield f"annotations/instances_{split}.json", json.dumps(document)


def yolo(samples: Sequence[Sample], classes: list[str]) -> Iterator[tuple[str, str]]:
    ids = {label: number for number, label in enumerate(classes)}
    for sample in samples:
        lines = []
        for one in sample.objects:
            x0, y0, x1, y1 = one.box
            lines.append(f"{ids[one.label]} {(x0 + x1) / 2:.6f} {(y0 + y1) / 2:.6f} {x1 - x0:.6f} {y1 - y0:.6f}\n")
        yield f"labels/{sample.split}/{sample.name}.txt", "".join(lines)
    # Without `path`, ultralytics looks beside this file, so the folder can be moved.
    data = {split: f"images/{split}" for split in SPLITS} | {"names": dict(enumerate(classes))}
    yield "data.yaml", yaml.safe_dump(data, sort_keys=False)


FORMATS: dict[str, Callable[[Sequence[Sample], list[str]], Iterator[tuple[str, str]]]] = {"coco": coco, "yolo": yolo}
