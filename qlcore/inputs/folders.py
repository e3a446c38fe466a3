"""What lies in a folder, to any depth, and what the names of its sub-folders say about splits."""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from qlcore import images
from qlcore.errors import Refused
from qlcore.inputs.urls import listing, read_source, suffix
from qlcore.limits import MAX_ROWS

EXPORT_LIST = "edits.csv"
EXPORT_COLUMNS = ("file", "image", "instruction", "kind", "method", "seed", "success", "edit_key")
"""How that list begins, by which an export is known."""
INSTANCES_TABLE = "instances.csv"
_STORE_MARKER = "ql-store.json"
_CLUTTER = {"thumbs.db", "desktop.ini", "__macosx", "@eadir", "__pycache__"}
_SPLITS = {"train": "train|training", "val": "val|valid|validation|dev|eval|minival", "test": "test|testing"}


@dataclass
class Tree:
    root: str
    """With its closing slash."""
    pictures: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)
    """Like `pictures`, as paths from the root."""
    skipped: Counter[str] = field(default_factory=Counter)

    def unused(self, used: Iterable[str]) -> Counter[str]:
        """What a reader passed over that used only these URLs."""
        paths = {url.removeprefix(self.root) for url in used}
        skipped = self.skipped + Counter(
            f"{suffix(path)[:12] or 'other'} files" for path in self.others if path not in paths
        )
        skipped["pictures that the data set does not list"] = sum(path not in paths for path in self.pictures)
        return +skipped


def walk(root: str) -> Tree | None:
    """Leaves out hidden files, and stores and exports that lie inside. None if `root` is no folder."""
    tree = Tree(root.rstrip("/") + "/")
    waiting: list[tuple[str, tuple[str, ...]]] = [("", ())]
    while waiting:
        path, above = waiting.pop()
        folder = tree.root + path
        if (found := listing(folder)) is None:
            if not path:
                return None
            continue
        files, folders = ([name for name in names if name.lower() not in _CLUTTER] for names in found)
        real = folder if "://" in folder else os.path.realpath(folder)
        if real in above:  # A link to a folder that holds it.
            continue
        if path and (_STORE_MARKER in files or (EXPORT_LIST in files and is_export(folder))):
            tree.skipped["stores and exports"] += 1
            continue
        for name in files:
            (tree.pictures if is_picture(name) else tree.others).append(path + name)
        if len(tree.pictures) > MAX_ROWS or len(tree.others) > 4 * MAX_ROWS:
            raise Refused(f"it holds more than the limit of {MAX_ROWS:,} pictures. Name a folder inside it.")
        waiting += [(f"{path}{name}/", (*above, real)) for name in reversed(folders)]
    return tree


def is_picture(name: str) -> bool:
    return name[name.rfind(".") :].lower() in images.SUFFIXES


def is_export(folder: str) -> bool:
    return read_source(folder + EXPORT_LIST).removeprefix(b"\xef\xbb\xbf").startswith(",".join(EXPORT_COLUMNS).encode())


def split_named(name: str) -> str | None:
    """The split that is called exactly this, as "valid" and "val2017" are `val`."""
    found = (split for split, words in _SPLITS.items() if re.fullmatch(rf"(?:{words})[-_]?\d*", name.lower()))
    return next(found, None)


def split_in(path: str) -> str | None:
    """The split that a path mentions, as "obj_train_data" does. A folder's whole name counts before a part of one."""
    names = [*path.split("/"), *reversed(re.findall("[a-z]+", path.lower()))]
    return next(filter(None, map(split_named, names)), None)


def above_split(folder: str) -> str:
    """The data set's root, if `folder` is one of its splits; else the folder itself. Both have closing slashes."""
    parent, name = posixpath.split(folder.rstrip("/"))
    return parent.rstrip("/") + "/" if split_named(name) else folder


def common_folder(urls: Iterable[str]) -> str:
    """The deepest folder that holds them all, with its closing slash."""
    prefix = posixpath.commonprefix(list(urls))
    return prefix[: prefix.rfind("/") + 1]
