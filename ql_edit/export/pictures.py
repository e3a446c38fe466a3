"""`--format images`: plain pictures under the user's names."""

import posixpath
import re
from collections import defaultdict
from pathlib import Path

from ql_edit.export.output import ENCODINGS, Summary, check_free, encoded, safe_name, writing
from ql_edit.export.selection import DAMAGED, Selection
from qlcore.errors import Refused, unknown
from qlcore.inputs.urls import comparable, file_name, inside, stem
from qlcore.threads import in_threads
from storage.errors import Damaged
from storage.store import Row, Store

DEFAULT_NAME = "{folder}/{stem}_{key}.png"
_FIELD = re.compile(r"\{([^{}]*)\}")
_DEVICE = re.compile(r"(?i)(?=(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$))")
_LONGEST = 255
"""Bytes of one name, on the usual file systems."""


def export_pictures(store: Store, selection: Selection, out: Path, name: str = DEFAULT_NAME) -> Summary:
    """Every name is checked before a file is written. Raises Refused."""
    check_free(out)
    suffix = posixpath.splitext(name)[1]
    if suffix.lower() not in ENCODINGS:
        raise Refused(f"The name {name!r} must end in one of {', '.join(ENCODINGS)}.")
    parts = _FIELD.sub("x", name).split("/")
    if any(part != safe_name(part) or not part or "{" in part or "}" in part for part in parts):
        raise Refused(f"The name {name!r} is no plain path inside the folder. Write it like 'shop/{{sku}}.jpg'.")
    named = [(_path(name, row), row) for row in selection.rows]
    files = _without_clashes(named)

    def write(path: str) -> bool:
        try:
            output.write(path, encoded(store.get(files[path]["output"]), suffix))
        except (FileNotFoundError, Damaged):
            return False
        return True

    with writing(out) as output:
        written = {path for path, done in zip(files, in_threads(write, files), strict=True) if done}
        lost = {row["edit_key"] for path, row in files.items() if path not in written}
        selection.drop(DAMAGED, lambda row: row["edit_key"] in lost)
        if not written:
            raise selection.refusal()
        output.list_edits((path, row) for path, row in named if path in written)
    summary = Summary(rows=[row for path, row in files.items() if path in written], left_out=selection.left_out)
    summary.edits.update(row["split"] for row in summary.rows)
    return summary


def _path(name: str, row: Row) -> str:
    own = {key: row[key] for key in ("instruction", "kind", "method", "seed", "split", "edit_key")}
    place = inside(row["dataset"].root or "//", row["location"] or "") or file_name(row["image"])
    own |= {"key": row["edit_key"][:12], "stem": stem(row["location"] or row["image"]), "folder": None}
    values = own | dict(row["meta"] or ())

    def filled(field: re.Match[str]) -> str:
        key = field[1].strip().lower()
        if key == "folder" and values[key] is None:
            return "/".join(map(safe_name, place.split("/")[:-1]))
        if values.get(key) in (None, ""):
            hint = "" if key in values else f" {unknown('field', key, values)}"
            raise Refused(f"{row['image']} has no `{key}`.{hint} Fill it in and run again, or narrow with --where.")
        return safe_name(str(values[key]))

    parts = [("_" if _DEVICE.match(part) else "") + part for part in _FIELD.sub(filled, name).split("/") if part]
    if any(len(part.encode()) > _LONGEST for part in parts):
        raise Refused(f"The name for {row['image']} is longer than {_LONGEST} bytes. Use fewer or shorter fields.")
    return "/".join(parts)


def _without_clashes(named: list[tuple[str, Row]]) -> dict[str, Row]:
    """Names that differ only in case or in how accents are stored are one file on Windows or macOS."""
    groups: dict[str, dict[tuple[str, str], Row]] = defaultdict(dict)
    for path, row in named:
        groups[comparable(path).casefold()][path, row["edit_key"]] = row
    if clashes := [group for group in groups.values() if len(group) > 1]:
        examples = (
            f"\n  {next(iter(group))[0]}: "
            + ", ".join(f"{row['image']} ({row['instruction']})" for row in list(group.values())[:3])
            for group in clashes[:10]
        )
        raise Refused(
            f"Names clash in {len(clashes):,} case{'s' * (len(clashes) > 1)}, so nothing was written. "
            f"Add {{instruction}}, {{seed}} or {{key}} to --name, or narrow with --where.{''.join(examples)}"
        )
    return {path: row for group in groups.values() for (path, _), row in group.items()}
