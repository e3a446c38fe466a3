"""The source's own pictures and label files, for an export that is to be a whole data set."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import islice

from ql_edit.export import samples
from ql_edit.export.formats.writer import Place, Writer
from ql_edit.export.output import Summary, safe_name
from ql_edit.export.selection import annotations_of
from qlcore.errors import ItemError, Refused
from qlcore.images import upright_size
from qlcore.inputs import Dataset, Entry, read_manifest, read_source
from qlcore.inputs.urls import beside, exists, stem, suffix
from qlcore.limits import MAX_LABEL_BYTES
from qlcore.threads import in_threads
from tasks.common.keys import content_key

UNREADABLE = "originals that cannot be read, or whose labels do not fit them"
_AT_ONCE = 64


def read_originals(datasets: Sequence[Dataset]) -> list[Entry]:
    """The manifests of the runs, as they are now."""
    if not all(sources := dict.fromkeys(dataset.source for dataset in datasets)):
        raise Refused("Some edits are from a release that did not record their data set. Run them again first.")
    try:
        entries = {entry.location: entry for source in sources for entry in read_manifest(source)}
    except Refused as error:
        raise Refused(f"--with-originals reads the source again, and cannot: {error}") from None
    return list(entries.values())


def image_keys(entries: Iterable[Entry]) -> dict[str, str]:
    """By location, for those that can be read."""

    def keyed(entry: Entry) -> tuple[str, str | None]:
        with suppress(ItemError):
            return entry.location, content_key(read_source(entry.url))
        return entry.location, None

    return {location: key for location, key in in_threads(keyed, entries) if key}


def file_reader(dataset: Dataset) -> Callable[[str], bytes | None]:
    def read(path: str) -> bytes | None:
        url = beside(dataset.root + "_", path)
        try:
            return read_source(url, MAX_LABEL_BYTES) if exists(url) else None
        except ItemError as error:
            raise Refused(str(error)) from None

    return read


def copy(writer: Writer, entries: Sequence[Entry], summary: Summary) -> None:
    """Byte for byte, to the same paths."""

    def copy_one(entry: Entry) -> Place | None:
        source = annotations_of(entry.annotations)
        try:
            writer.output.write(source["path"], read_source(entry.url))
        except ItemError:
            return None
        if writer.file_each and (labels := writer.original(source["file"])) is not None:
            with suppress(FileExistsError):  # a.jpg and a.png share a.txt.
                writer.output.write(source["file"], labels)
        return Place(source["path"], source["file"], entry.split)

    for entry, place in zip(entries, in_threads(copy_one, entries), strict=True):
        if place:
            writer.keep(place, annotations_of(entry.annotations))
        _count(summary, place)


def convert(writer: Writer, entries: Sequence[Entry], split_of: Callable[[Entry], str], summary: Summary) -> None:
    """The pictures byte for byte, in the format's usual folders, with their labels in that format."""
    stems = Counter(safe_name(stem(entry.url)).casefold() for entry in entries)

    def convert_one(entry: Entry) -> tuple[Place, samples.Sample] | None:
        try:
            data = read_source(entry.url)
            sample = samples.original(entry, upright_size(data, entry.image), outlined=writer.shape != "box")
        except ItemError:
            return None
        name = safe_name(stem(entry.url))
        if stems[name.casefold()] > 1 or not name:
            name += "_" + hashlib.sha256(entry.location.encode()).hexdigest()[:8]
        place = writer.place(name, safe_name("_" + suffix(entry.url))[1:], split_of(entry), sample.source)
        writer.output.write(place.path, data)
        return place, sample

    labelled = (entry for entry in entries if entry.boxes)
    while some := list(islice(labelled, _AT_ONCE)):
        for converted in in_threads(convert_one, some):
            if converted:
                writer.add(*converted)
            _count(summary, converted[0] if converted else None)
    # As pictures without objects, they would teach a detector to miss what is in them.
    summary.left_out += Counter({"originals that have no labels": sum(not entry.boxes for entry in entries)})


def _count(summary: Summary, place: Place | None) -> None:
    if place:
        summary.originals[place.split] += 1
    else:
        summary.left_out[UNREADABLE] += 1
