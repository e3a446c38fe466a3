"""Manifests: which pictures to edit, and what is known about each."""

import json
import posixpath
from collections import Counter
from functools import cache

from qlcore.errors import Refused
from qlcore.inputs import coco_sets, metadata, voc, yolo_sets
from qlcore.inputs.dataset import Dataset
from qlcore.inputs.entry import Entry
from qlcore.inputs.folders import EXPORT_LIST, INSTANCES_TABLE, Tree, is_picture, split_named, walk
from qlcore.inputs.formats import READERS
from qlcore.inputs.listed import Listed, Listing
from qlcore.inputs.table_rows import read_rows
from qlcore.inputs.tables import about
from qlcore.inputs.urls import (
    absolute,
    file_name,
    files_in,
    folder_of,
    inside,
    read_source,
    shown,
    stem,
    suffix,
)
from qlcore.language.captions import caption_in_name, parse_caption

_ABOUT = ("readme", "licence", "license", "notes")
"""How the names of files begin that tell of a data set, and so go with a copy of it."""


def read_manifest(url: str) -> list[Entry]:
    """Each picture once, from a table, a data set or a folder. Opens no picture. Raises Refused."""
    url = absolute(url)
    with about(url):
        names = files_in(url)
    if names is None:
        listing, home = _of_file(url), folder_of(url)
    else:
        home = url.rstrip("/") + "/"
        if table := find_table(home, "manifest"):
            return read_manifest(table)
        listing = _of_folder(home, names)
    dataset = _described(url, listing)
    manifest = url if listing.format == "table" else home
    # Each picture's records are let go as its entry takes them over, since they can be hundreds of megabytes.
    listing.pictures.reverse()
    return [_entry(listing.pictures.pop(), listing.root, manifest, dataset) for _ in range(len(listing.pictures))]


def find_table(folder: str, name: str) -> str | None:
    """The table called `name`, in any format, in a folder that is given with its closing slash."""
    with about(folder):
        found = [file for file in files_in(folder) or [] if stem(file).lower() == name and suffix(file) in READERS]
        if len(found) > 1:
            raise Refused(f"it holds {' and '.join(found)}. Name the one to use.")
    return folder + found[0] if found else None


def _of_file(url: str) -> Listing:
    with about(url):
        if is_picture(file_name(url)):
            read_source(url)
            picture = Listed(url, name=shown(url).rpartition("/")[2])
            return Listing(format="folder", root=folder_of(url), pictures=[picture])
        described, annotations, table = yolo_sets.is_description(url), coco_sets.is_coco(url), metadata.is_metadata(url)
    if described:
        return yolo_sets.read_described(url)
    if annotations:
        return coco_sets.read_files([url])
    return metadata.read_files([url]) if table else read_rows(url)


def _of_folder(folder: str, names: list[str]) -> Listing:
    with about(folder):
        tree = walk(folder) or Tree(folder)
        described = _description(folder, names) or _description(folder, tree.others)
        annotations = [] if described else coco_sets.find_files(tree)
        tables = [] if described or annotations else metadata.find_files(tree)
    if described:
        listing = yolo_sets.read_described(described)
    elif annotations:
        listing = coco_sets.read_files(annotations)
    elif tables:
        listing = metadata.read_files(tables)
    else:
        listing = voc.read_folder(tree) or yolo_sets.read_folder(tree) or _unlabelled(tree)
    # Ultralytics leaves its caches among the labels.
    ours = [name for name in tree.others if suffix(name) == ".cache" or name in (EXPORT_LIST, INSTANCES_TABLE)]
    ours += [name for name in names if stem(name).lower() == "instructions" or name.lower().startswith(_ABOUT)]
    used = [url for picture in listing.pictures for url in (picture.url, picture.file) if url]
    listing.skipped |= tree.unused([*used, *listing.files, *(folder + name for name in ours)])
    return listing


def _description(folder: str, paths: list[str]) -> str | None:
    found = [path for path in paths if yolo_sets.is_description(folder + path)]
    found = [path for path in found if stem(path) in ("data", "dataset") and suffix(path) != ".data"] or found
    if len(found) > 1:
        raise Refused(f"it holds {found[0]} and {found[1]}, which each describe a data set. Name the one to use.")
    return folder + found[0] if found else None


def _unlabelled(tree: Tree) -> Listing:
    if not tree.pictures:
        with about(tree.root):
            raise Refused("it holds no pictures. Name a folder that does, or a manifest.")
    split_of = cache(lambda folder: next(filter(None, map(split_named, folder.split("/"))), None))
    pictures = [Listed(tree.root + path, split=split_of(posixpath.dirname(path))) for path in tree.pictures]
    return Listing(format="folder", root=tree.root, pictures=pictures)


def _described(url: str, listing: Listing) -> Dataset:
    labelled = [picture.labels for picture in listing.pictures if picture.labels]
    faults = [labels.fault for labels in labelled if labels.fault]
    if not listing.pictures:
        with about(url):
            raise Refused("it lists no pictures.")
    if faults and not any(labels.objects for labels in labelled):
        raise Refused(faults[0])
    skipped = +listing.skipped + Counter(
        {f"pictures with faulty labels, such as {one}": len(faults) for one in faults[:1]}
    )
    files = [inside(listing.root, file) for file in listing.files]
    if listing.format not in ("table", "folder"):
        with about(url):
            files += [name for name in files_in(listing.root) or [] if name.lower().startswith(_ABOUT)]
    return Dataset(
        format=listing.format,
        source=shown(url),
        root=shown(listing.root),
        classes=listing.classes,
        shape=listing.shape,
        splits=tuple(sorted({picture.split for picture in listing.pictures if picture.split})),
        files=tuple(dict.fromkeys(filter(None, files))),
        details=listing.details,
        skipped=skipped,
    )


def _entry(picture: Listed, root: str, manifest: str, dataset: Dataset) -> Entry:
    labels = picture.labels
    # A name says less than labels do.
    text = picture.caption or (None if labels and not labels.objects else caption_in_name(stem(picture.url)))
    caption = picture.reading
    if text and not caption:
        with about(manifest, *filter(None, [picture.where])):
            caption = parse_caption(text, picture.known)
    path = inside(root, picture.url)
    return Entry(
        image=shown(picture.name or inside(manifest, picture.url) or path or picture.url),
        url=picture.url,
        manifest=manifest,
        caption=caption,
        caption_text=text,
        caption_guessed=bool(text) and not picture.caption,
        boxes=labels,
        split=picture.split,
        meta=picture.meta,
        annotations=_annotations(picture, root, path, dataset) if picture.file else None,
        dataset=dataset,
    )


def _annotations(picture: Listed, root: str, path: str | None, dataset: Dataset) -> str:
    head = {"format": dataset.format, "path": path, "file": inside(root, str(picture.file)), **picture.details}
    if isinstance(image := head.get("image"), dict):
        head["image"] = {key: shown(value) if isinstance(value, str) else value for key, value in image.items()}
    return f'{json.dumps(head)[:-1]}, "objects": [{",".join(picture.records)}]}}'
