"""COCO data sets: which files make one, and where their pictures are."""

import posixpath
import re
from collections import Counter
from typing import Any

from qlcore.errors import Refused
from qlcore.inputs import coco
from qlcore.inputs.folders import Tree, above_split, common_folder, split_in, split_named
from qlcore.inputs.labels import Labels
from qlcore.inputs.listed import Listed, Listing
from qlcore.inputs.tables import about
from qlcore.inputs.urls import beside, exists, file_name, folder_of, inside, read_source, shown, stem, suffix
from qlcore.limits import MAX_LABEL_BYTES


def is_coco(url: str) -> bool:
    """No table has these columns, and a look at the bytes spares parsing a large file twice."""
    if suffix(url) != ".json":
        return False
    data = read_source(url, MAX_LABEL_BYTES)
    is_mapping = data[:64].removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"{")
    return is_mapping and b'"images"' in data and (b'"categories"' in data or b'"category_id"' in data)


def find_files(tree: Tree) -> list[str]:
    """COCO's own download also has files of captions and keypoints, and people keep the whole beside its splits."""
    sidecars = {path.rpartition(".")[0] for path in tree.pictures}
    paths = [path for path in tree.others if suffix(path) == ".json" and path.rpartition(".")[0] not in sidecars]
    # A file with one of the usual names must be whole, or a split would be lost.
    usual = [path for path in paths if re.fullmatch(r"instances_.+|.+\.coco", stem(path))]
    paths = usual or [path for path in paths if is_coco(tree.root + path)]
    return [tree.root + path for path in [path for path in paths if split_in(path)] or paths]


def read_files(urls: list[str]) -> Listing:
    """One data set from the files of its splits."""
    files = [coco.parse(url) for url in urls]
    classes = coco.classes_of(files)
    shared = {
        "masks_as_crowds": any(one.marked_crowd for file in files for one in file.annotations),
        "last_image": _largest([image["id"] for file in files for image in file.header["images"]]),
        "last_annotation": _largest([one.id for file in files for one in file.annotations]),
    }
    pictures: dict[str, Listed] = {}
    folders = {}
    for file in files:
        with about(file.url):
            listed = coco.pictures_of(file, classes)
            folders[file.url] = _locate(file.url, listed)
            for picture in listed:
                if (first := pictures.setdefault(picture.url, picture)) is picture:
                    continue
                if first.file != file.url:
                    raise Refused(f"{shown(picture.url)} is also in {shown(str(first.file))}. Name one of the files.")
                fault = f"{shown(file.url)} lists {picture.name} twice. Keep one of the two."
                first.labels, first.records = Labels((), "pixel", fault=fault), []
    root = common_folder([*(above_split(folder_of(url)) for url in urls), *folders.values()])
    described: dict[str, dict[str, Any]] = {}
    for file in files:
        path = inside(root, file.url) or file_name(file.url)
        header = {key: value for key, value in file.header.items() if key != "images"}
        described[path] = {"split": split_in(path), "header": header}
    for picture in pictures.values():
        picture.split = described[inside(root, str(picture.file)) or file_name(str(picture.file))]["split"]
        picture.split = picture.split or split_in(posixpath.dirname(inside(root, picture.url) or ""))
        if len(files) > 1:
            picture.name = None
    return Listing(
        format="coco",
        root=root,
        pictures=list(pictures.values()),
        classes=classes,
        shape=coco.shape_of(files),
        details={"files": described, **shared},
        skipped=sum((file.skipped for file in files), Counter()),
    )


def _locate(url: str, pictures: list[Listed]) -> str:
    """Turns names into URLs, by where the usual layouts keep the pictures, and returns that folder."""
    if not pictures:
        return folder_of(url)
    words = [*filter(split_named, re.split(r"[\W_]", stem(url))), stem(url).rpartition("_")[2]]
    own = [place for word in dict.fromkeys(words) for place in (f"{word}/", f"images/{word}/", f"{word}/images/")]
    folders = ["", "images/", *own, "data/", "JPEGImages/", *(f"../{folder}" for folder in (*own, "images/", ""))]
    some = [picture.url for picture in pictures[:: max(len(pictures) // 20, 1)]]
    # Label Studio writes where a picture was on its server, and exports it under its last name alone.
    for spell in (str, file_name):
        for folder in folders:
            if any(exists(beside(url, _within(folder, spell(name)))) for name in some):
                for picture in pictures:
                    picture.url = beside(url, _within(folder, spell(picture.url)))
                return beside(url, folder or ".").rstrip("/") + "/"
    tried = ", ".join(dict.fromkeys(shown(beside(url, folder or ".")) for folder in folders))
    raise Refused(f"The pictures that it lists are in none of {tried}. Move or link them there.")


def _within(folder: str, name: str) -> str:
    return name if re.match(r"[/\\~]|\w+:", name) else folder + name


def _largest(ids: list[Any]) -> int:
    return max((int(one) for one in ids if str(one).isdecimal()), default=0)
