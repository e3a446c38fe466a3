"""Manifests: which pictures to edit, and what is known about each."""

import re

from qlcore import images
from qlcore.errors import Refused
from qlcore.inputs import coco, columns, label_files
from qlcore.inputs.entry import Entry
from qlcore.inputs.formats import READERS, check_rows
from qlcore.inputs.labels import Labels, written_labels
from qlcore.inputs.tables import Row, about, read_table
from qlcore.inputs.urls import absolute, beside, files_in, read_source, shown, stem, suffix
from qlcore.language.captions import caption_in_name, parse_caption
from qlcore.limits import MAX_LABEL_BYTES


def read_manifest(url: str) -> list[Entry]:
    """Each picture once, from a table, a COCO file or a folder. Opens no picture. Raises Refused."""
    url = absolute(url)
    with about(url):
        names = files_in(url)
    if names is not None:
        folder = url.rstrip("/") + "/"
        table = find_table(folder, "manifest")
        return read_manifest(table) if table else _from_folder(folder, names)
    if suffix(url) in images.SUFFIXES:
        with about(url):
            read_source(url)
        return [_entry(shown(url).rpartition("/")[2], url, beside(url, ".") + "/")]
    if suffix(url) == ".json":
        with about(url):
            # A table has no column of this name, and a look at the bytes spares parsing a large file twice.
            is_coco = b'"annotations"' in read_source(url, MAX_LABEL_BYTES)
        if is_coco:
            return _from_coco(url)
    return _from_table(url)


def find_table(folder: str, name: str) -> str | None:
    """The table called `name`, in any format, in a folder that is given with its closing slash."""
    with about(folder):
        found = [file for file in files_in(folder) or [] if stem(file).lower() == name and suffix(file) in READERS]
        if len(found) > 1:
            raise Refused(f"it holds {' and '.join(found)}. Name the one to use.")
    return folder + found[0] if found else None


def _from_table(url: str) -> list[Entry]:
    files = label_files.LabelFiles()
    rows: dict[str, Row] = {}
    # A picture has a row for each of its instructions, and its caption need be on only one of them.
    for row in read_table(url, columns.MANIFEST, bare="image"):
        with about(url, row.where):
            if not (image := row.text("image")):
                raise Refused("`image` is empty. Name the picture, or delete the row.")
            first = rows.setdefault(beside(url, image), row)
            for column in ("caption", "boxes"):
                if column in row.cells and first.cells.setdefault(column, row.cells[column]) != row.cells[column]:
                    raise Refused(f"{shown(image)!r} has another `{column}` in {first.where}. Keep one.")
    entries = []
    for picture_url, row in rows.items():
        with about(url, row.where):
            caption, boxes = row.text("caption"), row.cells.get("boxes")
            if isinstance(boxes, str) and suffix(boxes) in label_files.SUFFIXES:
                boxes = files.labels(beside(url, boxes), picture_url)
            elif boxes is not None:
                boxes = written_labels(boxes, caption)
            entries.append(_entry(str(row.text("image")), picture_url, url, boxes, caption))
    return entries


def _from_folder(folder: str, names: list[str]) -> list[Entry]:
    """YOLO's layout brings boxes along: those of images/train/a.jpg are in labels/train/a.txt."""
    pictures = [name for name in names if suffix(name) in images.SUFFIXES]
    with about(folder):
        check_rows(len(pictures))
        if not pictures:
            raise Refused("it holds no pictures. Sub-folders are not searched: name one, or list them in a manifest.")
        label_folder = re.sub(r"/images/((?:[^/]+/)?)$", r"/labels/\1", folder)
        labelled = set(files_in(label_folder) or []) if label_folder != folder else set()
    files = label_files.LabelFiles()
    entries = []
    for name in pictures:
        label_file = f"{stem(name)}.txt"
        boxes = files.labels(label_folder + label_file, folder + name) if label_file in labelled else None
        entries.append(_entry(name, folder + name, folder, boxes))
    return entries


def _from_coco(url: str) -> list[Entry]:
    pictures = coco.read_coco(url).pictures
    with about(url):
        check_rows(len(pictures))
        folder = coco.picture_folder(url, pictures)
    here = beside(url, ".") + "/"
    return [
        _entry(picture.file_name, beside(url, folder + picture.file_name), here, picture.labels) for picture in pictures
    ]


def _entry(
    image: str, url: str, manifest: str, boxes: Labels | None = None, written_caption: str | None = None
) -> Entry:
    text = written_caption or caption_in_name(stem(url))
    known = frozenset(item.label for item in boxes.objects) if boxes else frozenset()
    return Entry(
        image=shown(image),
        url=url,
        manifest=manifest,
        caption=parse_caption(text, known) if text else None,
        caption_text=text,
        caption_guessed=bool(text) and not written_caption,
        boxes=boxes,
    )
