"""A manifest that is a table: a row for each picture, or for each of its edits."""

from qlcore.errors import Refused
from qlcore.inputs import columns, label_files
from qlcore.inputs.folders import split_named
from qlcore.inputs.labels import written_labels
from qlcore.inputs.listed import Listed, Listing
from qlcore.inputs.tables import REMARKS, Row, about, read_table
from qlcore.inputs.urls import beside, folder_of, shown, suffix


def read_rows(url: str) -> Listing:
    rows: dict[str, Row] = {}
    # A picture's caption need be on only one of its rows.
    for row in read_table(url, columns.MANIFEST, bare="image", others=True):
        with about(url, row.where):
            if not (image := row.text("image")):
                raise Refused("`image` is empty. Name the picture, or delete the row.")
            if (first := rows.setdefault(beside(url, image), row)) is not row:
                _merge(first, row)
    files = label_files.LabelFiles()
    pictures = []
    for picture_url, row in rows.items():
        with about(url, row.where):
            caption, boxes = row.text("caption"), row.cells.get("boxes")
            if isinstance(boxes, str) and suffix(boxes) in label_files.SUFFIXES:
                picture = files.read(beside(url, boxes), picture_url)
            else:
                picture = Listed(picture_url, None if boxes is None else written_labels(boxes, caption, files.note))
            picture.name, picture.caption, picture.where = row.text("image"), caption, row.where
        picture.meta = {name: value for name, value in row.meta.items() if value}
        if split := picture.meta.get("split"):
            picture.split = split_named(split) or split
        pictures.append(picture)
    return files.listing(folder_of(url), pictures)


def _merge(first: Row, row: Row) -> None:
    clashes: list[str] = [
        name
        for name in ("caption", "boxes")
        if name in row.cells and first.cells.setdefault(name, row.cells[name]) != row.cells[name]
    ]
    for name, value in row.meta.items():
        if first.meta.setdefault(name, value) != value:
            # It is then the edit's and not the picture's, if the row asks for an edit.
            first.meta[name] = ""
            if name == "split" or (name not in REMARKS and row.cells.keys().isdisjoint(columns.REQUEST)):
                clashes.append(name)
    if clashes:
        raise Refused(f"{shown(str(row.text('image')))!r} has another `{clashes[0]}` in {first.where}. Keep one.")
