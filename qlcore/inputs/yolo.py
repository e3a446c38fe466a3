"""YOLO label files, for boxes or outlines, and the lists of class names that go with them."""

from qlcore.boxes import Box
from qlcore.errors import Refused
from qlcore.inputs import outlines
from qlcore.inputs.formats import text_of, yaml_of
from qlcore.inputs.labels import Label, Labels
from qlcore.inputs.tables import about
from qlcore.inputs.urls import beside, exists, read_source
from qlcore.language.nouns import class_name
from qlcore.limits import MAX_TABLE_BYTES

_NAME_FILES = ("classes.txt", "obj.names", "data.yaml", "dataset.yaml")


def read_class_names(label_url: str) -> dict[str, str]:
    """Names by class number, from the nearest list: beside the label file, or up to two folders above it."""
    candidates = (beside(label_url, up + name) for up in ("", "../", "../../") for name in _NAME_FILES)
    url = next(filter(exists, candidates), None)
    if url is None:
        with about(label_url):
            raise Refused(f"its classes have no names. Put one of {', '.join(_NAME_FILES)} in or above its folder.")
    with about(url):
        data = read_source(url, MAX_TABLE_BYTES)
        if url.endswith(".yaml"):
            document = yaml_of(data)
            names = document.get("names") if isinstance(document, dict) else None
        else:
            names = text_of(data).rstrip().splitlines()
        if not isinstance(names, list | dict):
            raise Refused("it has no `names`. List the classes under that key.")
        numbered = list(names.items() if isinstance(names, dict) else enumerate(names))
        if blank := [number for number, name in numbered if not str(name).strip()]:
            raise Refused(f"class {blank[0]} has no name. Remove the empty line, or name the class.")
    return {str(number): class_name(str(name)) for number, name in numbered}


def read_yolo(url: str, names: dict[str, str]) -> Labels:
    objects = []
    with about(url):
        for number, line in enumerate(text_of(read_source(url, MAX_TABLE_BYTES)).splitlines(), 1):
            if fields := line.split():
                with about(f"line {number}"):
                    if fields[0] not in names:
                        raise Refused(f"The class {fields[0]!r} is not among the {len(names)} that have names.")
                    box = _box(fields[1:])
                    outline = outlines.of_polygons([list(map(float, fields[1:]))])
                    objects.append(Label(names[fields[0]], box, outline))
        return Labels(tuple(objects), "fraction")


def _box(fields: list[str]) -> Box:
    refusal = Refused(f"Cannot read {' '.join(fields)[:60]!r} as `x y width height`, or an outline, in 0..1.")
    try:
        values = [float(field) for field in fields]
    except ValueError:
        raise refusal from None
    if not all(-0.01 <= value <= 1.01 for value in values):
        raise refusal
    if len(values) in (4, 5):  # Predictions end in their confidence.
        x, y, width, height = values[:4]
        return x - width / 2, y - height / 2, x + width / 2, y + height / 2
    if len(values) < 6 or len(values) % 2:
        raise refusal
    return min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])
