"""Writing edits as a data set."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ql_edit.export import originals, samples
from ql_edit.export.classes import classes_for
from ql_edit.export.edits import write_edits
from ql_edit.export.formats import WRITERS
from ql_edit.export.formats.writer import Writer
from ql_edit.export.merging import merged
from ql_edit.export.output import Summary, check_free, safe_name, writing
from ql_edit.export.pictures import DEFAULT_NAME, export_pictures
from ql_edit.export.selection import (
    Selection,
    annotations_of,
    donor_pictures,
    drop_leaks,
    select,
    split_sources,
    trains,
)
from qlcore.errors import Refused
from qlcore.inputs import Dataset, Entry
from qlcore.inputs.folders import EXPORT_LIST, is_export
from qlcore.inputs.urls import suffix
from storage.store import Row, Store

VAL_SHARE = 0.2


def export(
    store: Store,
    out: Path,
    form: str,
    where: str | None = None,
    *,
    unsuccessful: bool = False,
    history: bool = False,
    val_share: float | None = None,
    with_originals: bool = False,
    name: str | None = None,
) -> Summary:
    """Raises Refused, and then leaves nothing behind."""
    if (form == "images" and with_originals) or (form != "images" and name):
        raise Refused("--name is for --format images, and --with-originals for the other formats.")
    check_free(out)
    selection = select(store, where, unsuccessful=unsuccessful, history=history)
    if not selection.rows:
        if selection.left_out:
            raise selection.refusal()
        raise Refused(
            f"{store} has no finished edit{f' where {where}' if where else ''}, so there is nothing to export."
        )
    if form == "images":
        return export_pictures(store, selection, out, name or DEFAULT_NAME)
    entries = originals.read_originals(selection.datasets) if with_originals else []
    share = VAL_SHARE if val_share is None else val_share
    return write_dataset(store, selection, out, form, entries, share, whole=with_originals and val_share is None)


def write_dataset(
    store: Store, selection: Selection, out: Path, form: str, entries: Sequence[Entry], val_share: float, *, whole: bool
) -> Summary:
    """The edits and `entries`. With `whole`, a source that has no splits is not split, if its format is kept."""
    datasets = [*selection.datasets, *{id(one.dataset): one.dataset for one in entries if one.dataset}.values()]
    dataset = merged(datasets)
    _drop_untrue(selection, entries, dataset, form)
    sources = (annotations_of(text) for text in _annotations(selection, entries))
    mirrored = dataset.format == form and (bool(dataset.splits) or whole)
    mirrored = mirrored and all(source.get("path") and source.get("file") for source in sources)

    keys = originals.image_keys(entry for entry in entries if not trains(entry.split) or not (mirrored or entry.split))
    sides = {} if mirrored else _sides(selection, entries, keys, val_share)

    def split_of(entry: Entry) -> str:
        return safe_name(entry.split or sides.get(keys.get(entry.location, ""), "train"))

    for row in () if mirrored else selection.rows:
        row["split"] = safe_name(row["split"] or sides.get(row["image_key"], "train"))
    drop_leaks(selection, [keys[one.location] for one in entries if one.location in keys and split_of(one) != "train"])

    classes = classes_for(datasets, (label for row in selection.rows for label in samples.labels_of(row)), form)
    original = originals.file_reader(dataset) if mirrored and entries else lambda _: None
    with writing(out) as output:
        writer, summary = WRITERS[form](output, dataset, classes, mirrored, original), Summary()
        if mirrored:
            originals.copy(writer, entries, summary)
        else:
            originals.convert(writer, entries, split_of, summary)
        files = list(write_edits(store, selection, writer, summary))
        if not files:
            raise selection.refusal()
        summary.notes += writer.finish()
        # A source's data.yaml may point at the source's own folders, so only the new one is there.
        for path in dataset.files:
            if suffix(path) not in (".yaml", ".yml") and not output.path(path).exists() and (data := original(path)):
                output.write(path, data)
        earlier = original(EXPORT_LIST)
        output.list_edits(files, earlier if earlier and is_export(dataset.root) else None)
    summary.left_out += selection.left_out
    summary.notes += _notes(writer, summary, datasets, val_share)
    return summary


def _annotations(selection: Selection, entries: Sequence[Entry]) -> set[str | None]:
    return {row["annotations"] for row in selection.rows} | {entry.annotations for entry in entries}


def _drop_untrue(selection: Selection, entries: Sequence[Entry], dataset: Dataset, form: str) -> None:
    if any(one.keypoints for one in dataset.classes):
        forms = {annotations_of(text).get("format") for text in _annotations(selection, entries)}
        if forms - {form}:
            own = " or ".join(sorted(filter(None, forms)))
            raise Refused(f"The labels have keypoints, which are kept only in their own format. Export them as {own}.")
    selection.drop(samples.KEYPOINTS, samples.spoils_keypoints)
    now = {entry.location: entry for entry in entries}

    def is_stale(row: Row) -> bool:
        if not (entry := now.get(row["location"])) or entry.split != row["split"]:
            return True
        return annotations_of(entry.annotations).get("objects") != annotations_of(row["annotations"]).get("objects")

    if entries:
        selection.drop("whose source was since removed, relabelled or moved to another split (run again)", is_stale)


def _sides(selection: Selection, entries: Sequence[Entry], keys: dict[str, str], val_share: float) -> dict[str, str]:
    """A side for each picture whose data set has no splits."""
    unsplit = {row["image_key"] for row in selection.rows if not row["split"] and not row["dataset"].splits}
    loose = (one for one in entries if one.boxes and one.dataset and not one.dataset.splits)
    unsplit |= {keys[entry.location] for entry in loose if entry.location in keys}
    return split_sources(unsplit, val_share, {key for row in selection.rows for key in donor_pictures(row)})


def _notes(writer: Writer, summary: Summary, datasets: Sequence[Dataset], val_share: float) -> Iterator[str]:
    if writer.classes.added and writer.dataset.classes:
        yield f"New classes: {', '.join(f'{one.id} {one.name}' for one in writer.classes.added)}."
    for what, count in (+writer.dropped).items():
        yield f"{count:,} {what} have no label, since the format has none for them."
    if writer.shape == "box" and any(one.shape != "box" for one in datasets):
        yield "Outlines were written as boxes, since the format or some of the sources have no outlines."
    splits = {*summary.edits, *summary.originals}
    if writer.mirrored and not writer.dataset.splits:
        yield "The source has no splits. Its pictures share pixels with their edits, so validate on others."
    elif val_share and writer.dataset.splits and "val" not in splits:
        hint = " --with-originals adds the source's." if "val" in writer.dataset.splits else " The source has none."
        yield f"There are no validation pictures.{hint}"
    elif val_share and val_share < 1 and not writer.dataset.splits and len(splits) == 1:
        yield "They are all of one source, which cannot be split. Export more sources to get a validation set."
