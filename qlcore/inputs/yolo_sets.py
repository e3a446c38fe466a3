"""YOLO data sets: which pictures a `data.yaml`, an `obj.data` or a bare folder holds, and where their labels are."""

import posixpath
import re
from collections.abc import Iterator
from functools import cache

from qlcore.errors import Refused
from qlcore.inputs import yolo
from qlcore.inputs.folders import Tree, above_split, common_folder, is_picture, split_in, split_named, walk
from qlcore.inputs.formats import check_rows, text_of
from qlcore.inputs.labels import Labels
from qlcore.inputs.listed import Listed, Listing
from qlcore.inputs.tables import about
from qlcore.inputs.urls import beside, comparable, exists, files_in, folder_of, inside, read_source, shown, suffix
from qlcore.limits import MAX_TABLE_BYTES

_NO_FILE = "missing label files, whose pictures count as empty"
_CLASSES = re.compile(rb"""(?m)^(?:\xef\xbb\xbf)?["']?(?:names|nc)["']? *:|^\{.*"names" *:""")


def is_description(url: str) -> bool:
    """Whether the file describes a data set. A YAML file may also be a table, or a model's settings."""
    if suffix(url) not in (".yaml", ".yml", ".data"):
        return False
    head = read_source(url, MAX_TABLE_BYTES)[: 2**20]
    if suffix(url) == ".data":
        return bool(re.search(rb"(?m)^names *=", head))
    return bool(_CLASSES.search(head)) and not re.search(rb"(?m)^backbone *:", head)


def read_described(url: str) -> Listing:
    """From a `data.yaml`, or darknet's `obj.data`. A `download` script is never run."""
    here = folder_of(url)
    if suffix(url) == ".data":
        with about(url):
            settings = dict(re.findall(r"(?m)^(\w+) *= *(.*?)\s*$", text_of(read_source(url))))
            reader = yolo.label_reader(_locate(settings["names"], [here]))
    else:
        reader = yolo.label_reader(url)
        settings = reader.settings
    with about(url):
        if settings.get("masks_dir"):
            raise Refused("its labels are semantic masks (`masks_dir`), which do not tell objects apart.")
        # `path` is often of the machine where the data set was made, and then the file's own folder is meant.
        given = f"{str(settings.get('path') or '.').rstrip('/')}/"
        bases = [beside(url, up + given).rstrip("/") + "/" for up in ("", "../", "../datasets/")]
        bases = list(
            dict.fromkeys([bases[0], here, *bases[1:], f"{here}datasets/{given}"] if given != "./" else [here])
        )
        places = {
            key: [_locate(str(path), bases) for path in (value if isinstance(value, list) else [value])]
            for key in yolo.SPLIT_KEYS
            if (value := settings.get(key)) and (key != "test" or _is_there(value, bases))
        }
        if not places:
            tree = walk(next((base for base in bases if exists(base)), here))
            if not tree or not tree.pictures:
                raise Refused("it names no `train` or `val` pictures, and there are none in its folder.")
            return _of_folder(tree, reader)
        pictures = _of_splits(places, bases, reader)
    everything = [place for found in places.values() for place in found]
    listing = _labelled(list(pictures.values()), reader, [here if everything[0].startswith(here) else everything[0]])
    lists = [place for place in everything if not place.endswith("/")]
    companions = [here + name for name in files_in(here) or [] if name in (*yolo.NAME_FILES, "obj.data")]
    listing.files += [url, *lists, *companions]
    # Lists are written back where they were, or else at the root.
    paths = {
        place: path if (path := inside(listing.root, place)) is not None else posixpath.basename(place)
        for place in everything
    }
    for picture in listing.pictures:
        if "lists" in picture.details:
            picture.details["lists"] = [paths[place] for place in picture.details["lists"]]
    listing.details["splits"] = {key: [paths[place] for place in found] for key, found in places.items()}
    if suffix(url) == ".data":
        listing.details["darknet"] = {"file": posixpath.basename(url), "settings": settings}
    return listing


def read_folder(tree: Tree) -> Listing | None:
    """None if no picture has a label file."""
    finder = _LabelFinder()
    found = [file for path in tree.pictures if (file := finder.find(tree.root + path))]
    with about(tree.root):
        texts = [text for file in found[:: max(len(found) // 20, 1)] if (text := read_source(file).strip())]
    numbers = any(re.match(rb"\W*[\d.]+(?:[ \t]+[-\d.,e]+){4}", text) for text in texts)
    # Text files beside pictures are as often their captions.
    if not found or (texts and not numbers and "/labels/" not in found[0]):
        return None
    lists = {yolo.find_names(file) for file in {folder_of(file): file for file in found}.values()}
    readers = [yolo.label_reader(url) for url in sorted(filter(None, lists))]
    with about(tree.root):
        if None in lists and numbers:
            raise yolo.no_names()
        if other := next((reader for reader in readers if reader.names != readers[0].names), None):
            raise Refused(f"{shown(readers[0].url)} and {shown(other.url)} list other classes. Name one data set.")
    return _of_folder(tree, readers[0]) if readers else None


def label_path(picture: str) -> str:
    """Where ultralytics looks: in `labels` in place of the last `images`, and else beside the picture."""
    return "/labels/".join(picture.rsplit("/images/", 1)).rpartition(".")[0] + ".txt"


class _LabelFinder:
    def __init__(self) -> None:
        self.names = cache(lambda folder: {comparable(name): name for name in files_in(folder) or []})

    def find(self, picture: str) -> str | None:
        # Darknet and LabelImg keep labels beside the pictures, whatever their folder is called.
        for path in (label_path(picture), picture.rpartition(".")[0] + ".txt"):
            folder, _, name = path.rpartition("/")
            if found := self.names(folder).get(comparable(name)):
                return f"{folder}/{found}"
        return None


def _of_folder(tree: Tree, reader: yolo.LabelReader) -> Listing:
    pictures = [Listed(tree.root + path) for path in tree.pictures]
    here = folder_of(reader.url)
    listing = _labelled(pictures, reader, [above_split(tree.root), here] if tree.root.startswith(here) else [tree.root])
    split_of = cache(split_in)
    for picture in pictures:
        picture.split = split_of(posixpath.dirname(picture.url.removeprefix(listing.root)))
    return listing


def _of_splits(places: dict[str, list[str]], bases: list[str], reader: yolo.LabelReader) -> dict[str, Listed]:
    pictures: dict[str, Listed] = {}
    for key, found in places.items():
        for place in found:
            # One folder for training and validation is no split, as in ultralytics' coco128.
            if key != "train" and place in places.get("train", ()):
                continue
            tree = walk(place) if place.endswith("/") else None
            if tree:
                reader.skipped.update(tree.unused(tree.pictures + [p for p in tree.others if suffix(p) == ".txt"]))
            for url in (place + path for path in tree.pictures) if tree else _in_list(place, bases):
                picture = pictures.setdefault(url, Listed(url))
                if picture.split in (None, "train"):
                    picture.split, picture.details = split_named(key), {} if tree else {"lists": [place]}
            check_rows(len(pictures))
    if not pictures:
        raise Refused("its splits hold no pictures.")
    return pictures


def _in_list(url: str, bases: list[str]) -> Iterator[str]:
    with about(url):
        lines = [line.strip() for line in text_of(read_source(url, MAX_TABLE_BYTES)).splitlines()]
    homes: dict[str, str] = {}
    for line in filter(is_picture, lines):
        folder, _, name = line.replace("\\", "/").rpartition("/")
        if folder not in homes:
            # A picture that is nowhere fails its own rows.
            found = next(filter(exists, _candidates(line, [folder_of(url), *bases])), None)
            if not found:
                yield beside(url, line)
                continue
            homes[folder] = found.rpartition("/")[0]
        yield f"{homes[folder]}/{name}"


def _candidates(path: str, bases: list[str]) -> Iterator[str]:
    """As written, then without its first folders: Roboflow's "../", CVAT's "data/", or those of another machine."""
    parts = path.replace("\\", "/").rstrip("/").split("/")
    if parts[0] == "..":  # Roboflow's means this folder, even if the one above has a split of the same name.
        yield beside(bases[0], "/".join(parts[1:]))
    for start in range(len(parts)):
        yield from (beside(base, "/".join(parts[start:])) for base in bases)


def _locate(path: str, bases: list[str]) -> str:
    """A file, or a folder with its closing slash."""
    found = next(filter(exists, _candidates(path, bases)), None)
    if found is None:
        raise Refused(f"{shown(path)!r} is not in {shown(bases[0])}. Correct the path, or move the file.")
    return found if files_in(found) is None else found.rstrip("/") + "/"


def _is_there(value: object, bases: list[str]) -> bool:
    """Roboflow names a test split whether or not it has one."""
    paths = value if isinstance(value, list) else [value]
    return all(any(map(exists, _candidates(str(path), bases))) for path in paths)


def _labelled(pictures: list[Listed], reader: yolo.LabelReader, within: list[str]) -> Listing:
    """A picture without a label file shows nothing, as one with an empty file does."""
    finder = _LabelFinder()
    for picture in pictures:
        picture.labels = Labels((), "fraction")
        if file := finder.find(picture.url):
            try:
                picture.labels, picture.records = reader.read(file)
            except Refused as error:
                picture.labels = Labels((), "fraction", fault=str(error))
        picture.file = file or label_path(picture.url)
        reader.skipped[_NO_FILE] += not file
    if reader.skipped[_NO_FILE] == len(pictures):
        with about(reader.url):
            raise Refused(f"none of its pictures has a label file, such as {shown(str(pictures[0].file))}.")
    root = common_folder([*within, *(url for one in pictures for url in (one.url, str(one.file)))])
    names_file = None if suffix(reader.url) in (".yaml", ".yml") else inside(root, reader.url) or "classes.txt"
    return Listing(
        format="yolo",
        root=root,
        pictures=pictures,
        classes=tuple(reader.classes.values()),
        shape=reader.shape,
        details={"yaml": yolo.kept_settings(reader), "names_file": names_file},
        files=[reader.url],
        skipped=reader.skipped,
    )
