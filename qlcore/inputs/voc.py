"""Pascal VOC: an XML file for each picture."""

import json
import math
import posixpath
from collections import Counter, defaultdict
from dataclasses import replace
from xml.etree import ElementTree as ET

from qlcore.errors import Refused
from qlcore.inputs import outlines
from qlcore.inputs.dataset import Category, labels_for
from qlcore.inputs.folders import Tree, above_split, split_in, split_named, walk
from qlcore.inputs.formats import text_of
from qlcore.inputs.labels import Label, Labels, clipped
from qlcore.inputs.listed import NO_SIZE, Listed, Listing
from qlcore.inputs.tables import about
from qlcore.inputs.urls import comparable, exists, file_name, read_source, stem, suffix
from qlcore.limits import MAX_TABLE_BYTES

CORNERS = ("xmin", "ymin", "xmax", "ymax")
MASK_FOLDERS = ("SegmentationClass/", "SegmentationObject/")


def read_folder(tree: Tree) -> Listing | None:
    """None if the folder has no VOC labels."""
    only = ""
    if tree.root.endswith("/JPEGImages/") and exists(tree.root.removesuffix("JPEGImages/") + "Annotations"):
        tree, only = walk(tree.root.removesuffix("JPEGImages/")) or tree, "JPEGImages/"
    files = [path for path in tree.others if suffix(path) == ".xml"]
    if not any(_is_voc(tree.root + path) for path in files[:: max(len(files) // 20, 1)]):
        return None
    masks = [path for path in tree.pictures if any(folder in path for folder in MASK_FOLDERS)]
    by_stem: dict[str, list[str]] = defaultdict(list)
    for path in sorted(set(tree.pictures) - set(masks)):
        by_stem[comparable(stem(path))] += [path] if path.startswith(only) else []
    root, lists = above_split(tree.root), _image_sets(tree)
    skipped: Counter[str] = Counter()
    pictures: dict[str, Listed] = {}
    for path in files:
        picture = Listed("", file=tree.root + path)
        try:
            picture.labels, picture.records, picture.details = read_file(tree.root + path, skipped)
        except Refused as error:
            picture.labels = Labels((), "pixel", fault=str(error))
        # Files are often renamed after labelling, so the name inside counts only where the file's own leads nowhere.
        named = by_stem.get(comparable(stem(path))) or by_stem.get(comparable(stem(picture.details.pop("name", ""))))
        picture.details.pop("name", None)
        if not named:
            continue
        nearest = max(named, key=lambda other: len(set(other.split("/")) & set(path.split("/"))))
        picture.url = tree.root + nearest
        picture.split = split_in(posixpath.dirname(picture.url.removeprefix(root)))
        if lists:
            member = lists.get(comparable(stem(nearest)), {})
            member = {file: line for file, line in member.items() if nearest.rpartition(".")[0].endswith(line)}
            picture.details["lists"] = {tree.root.removeprefix(root) + file: line for file, line in member.items()}
            picture.split = _split_of(member) if member else picture.split or "unlisted"
        if nearest in pictures:
            with about(tree.root + path):
                raise Refused(f"{file_name(str(pictures[nearest].file))} also labels {nearest}. Keep one.")
        pictures[nearest] = picture
    if not pictures:
        with about(tree.root):
            raise Refused("it holds VOC labels, but none of their pictures. Name the folder that holds both.")
    listed = list(pictures.values())
    sets = [path for path in tree.others if "ImageSets/" in path or file_name(path) == "labelmap.txt"]
    return Listing(
        format="voc",
        root=root,
        pictures=listed,
        classes=name_classes(listed),
        shape="polygon" if any(one.outline for picture in listed for one in _objects(picture)) else "box",
        details={"masks": bool(masks)},
        files=[tree.root + path for path in (*sets, *masks)],
        skipped=skipped,
    )


def read_file(url: str, skipped: Counter[str]) -> tuple[Labels, list[str], dict[str, str]]:
    """The labels, under their exact names; the XML of each, as JSON; and the rest of the file."""
    with about(url):
        try:
            document = ET.fromstring(read_source(url, MAX_TABLE_BYTES).strip())
        except (ET.ParseError, ValueError, LookupError) as error:
            raise Refused(f"it is not valid XML ({error}).") from None
        width, height = (round(_number(document, f"size/{side}", 0)) for side in ("width", "height"))
        frame = (width, height) if width > 0 and height > 0 else None
        objects, records = [], []
        for item in document.findall("object"):
            document.remove(item)
            if not (name := (item.findtext("name") or "").strip()):
                raise Refused("an <object> has no <name>.")
            x0, y0, x1, y1 = corners = [_number(item, f"bndbox/{corner}") for corner in CORNERS]
            if max(corners) <= 1 and any(corner % 1 for corner in corners):
                raise Refused(f"the box {corners} looks like fractions of the picture. VOC's boxes are in pixels.")
            # Whole numbers count pixels from 1, and include the last.
            first = 0 if any(corner % 1 for corner in corners) else 1
            if x1 >= x0 and y1 >= y0 and (box := clipped((x0 - first, y0 - first, x1, y1), frame)):
                objects.append(Label(name, box, outlines.of_polygons([polygon_of(item)])))
                records.append(json.dumps(ET.tostring(item, "unicode").strip()))
            else:
                skipped[NO_SIZE] += 1
        rest = {"image": ET.tostring(document, "unicode"), "name": document.findtext("filename") or ""}
        return Labels(tuple(objects), "pixel", frame), records, rest


def polygon_of(item: ET.Element) -> list[float]:
    """Roboflow adds <polygon><x1>..<y1>.. to an object."""
    return [_number(point, ".") for point in item.findall("polygon/*") if point.tag[0] in "xy"]


def name_classes(pictures: list[Listed]) -> tuple[Category, ...]:
    """Replaces the exact names in the pictures' labels by their classes' labels."""
    names = sorted({one.label for picture in pictures for one in _objects(picture)})
    labels = labels_for(names)
    for picture in pictures:
        if picture.labels:
            objects = tuple(replace(one, label=labels[one.label]) for one in picture.labels.objects)
            picture.labels = replace(picture.labels, objects=objects)
    return tuple(Category(name=name, label=labels[name]) for name in names)


def _objects(picture: Listed) -> tuple[Label, ...]:
    return picture.labels.objects if picture.labels else ()


def _is_voc(url: str) -> bool:
    with about(url):
        head = read_source(url)[:4096]
        if b"<annotations>" in head and b"<version>" in head:
            raise Refused("it is in CVAT's own format. Export the labels from CVAT as COCO, YOLO or Pascal VOC.")
    return b"<annotation>" in head or b"<annotation " in head


def _number(parent: ET.Element, path: str, default: float | None = None) -> float:
    text = (parent.findtext(path) or "").strip()
    try:
        if math.isfinite(number := float(text)):
            return number
    except ValueError:
        pass
    if default is None:
        raise Refused(f"an object's {path} is {text!r}. It must be a number.")
    return default


def _image_sets(tree: Tree) -> dict[str, dict[str, str]]:
    """For each picture's stem, the lists that name it and their line. The lists of single classes are not read."""
    lists: dict[str, dict[str, str]] = defaultdict(dict)
    for path in tree.others:
        if posixpath.dirname(path).endswith(("ImageSets/Main", "ImageSets")) and suffix(path) == ".txt":
            with about(tree.root + path):
                lines = [line.strip() for line in text_of(read_source(tree.root + path)).splitlines() if line.strip()]
            if not all(line.split()[-1] in ("1", "0", "-1") and " " in line for line in lines):
                for line in map(comparable, lines):
                    lists[posixpath.basename(line)][path] = line
    return lists


def _split_of(lists: dict[str, str]) -> str | None:
    names = {split_named(stem(path)) or stem(path).lower() for path in lists}
    held_out = next((split for split in ("val", "test") if split in names), None)
    return held_out or ("train" if names & {"train", "trainval"} else None)
