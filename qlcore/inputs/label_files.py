"""A picture's boxes from the label file that its row names."""

from collections import defaultdict
from functools import cache

from qlcore.errors import Refused
from qlcore.inputs.coco import CocoPicture, read_coco
from qlcore.inputs.labels import Labels
from qlcore.inputs.urls import beside, comparable, file_name, shown, suffix
from qlcore.inputs.yolo import read_class_names, read_yolo

SUFFIXES = (".json", ".txt")


class LabelFiles:
    """Reads what many rows share, a COCO file or a list of class names, once."""

    def __init__(self) -> None:
        self._coco = cache(_by_file_name)
        self._names: dict[str, dict[str, str]] = {}

    def labels(self, url: str, picture_url: str) -> Labels:
        if suffix(url) == ".txt":
            folder = beside(url, ".")
            if folder not in self._names:
                self._names[folder] = read_class_names(url)
            return read_yolo(url, self._names[folder])
        name = comparable(file_name(picture_url))
        listed = self._coco(url).get(name, [])
        if len(listed) > 1:
            listed = [
                item for item in listed if comparable(picture_url).endswith("/" + comparable(item.file_name))
            ] or listed
        if len(listed) != 1:
            raise Refused(f"{shown(url)} lists {len(listed)} pictures named {name!r}. It must list exactly one.")
        return listed[0].labels


def _by_file_name(url: str) -> dict[str, list[CocoPicture]]:
    pictures = defaultdict(list)
    for picture in read_coco(url).pictures:
        pictures[comparable(file_name(picture.file_name))].append(picture)
    return pictures
