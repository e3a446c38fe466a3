"""The folder that an export is written to: it appears whole or not at all, and nothing lands outside it."""

import io
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from PIL import Image

from ql_edit.export.selection import PROVENANCE, reasons
from qlcore.errors import Refused
from qlcore.inputs.folders import EXPORT_LIST
from storage.printing import as_csv
from storage.sql import Answer
from storage.store import Row

ENCODINGS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".webp": "WEBP"}
_STAGING = ".unfinished"


@dataclass
class Summary:
    edits: Counter[str | None] = field(default_factory=Counter)
    """Pictures by split, as are `originals`."""
    originals: Counter[str | None] = field(default_factory=Counter)
    labels: Counter[str] = field(default_factory=Counter)
    """Of the edits, by class."""
    rows: list[Row] = field(default_factory=list)
    """The one for each edit that was written."""
    left_out: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)

    def lines(self, out: Path) -> Iterator[str]:
        originals = f" and {_by_split(self.originals, 'original')}" if self.originals else ""
        labels = f", with {self.labels.total():,} labels" if self.labels else ""
        yield f"Wrote {out}: {_by_split(self.edits, 'edit')}{labels}{',' if labels and originals else ''}{originals}."
        if self.left_out:
            yield f"Left out: {reasons(self.left_out)}."
        if unjudged := sum(row["judged"] is False for row in self.rows):
            yield f"{unjudged:,} were not judged: the judge could not see the object, so only pixels were checked."
        if any(row["self_judged"] for row in self.rows):
            yield "The judge is also the detector that guided these edits, so look at them before you rely on them."
        yield from self.notes


class Output:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def path(self, path: str) -> Path:
        if (relative := PurePosixPath(path)).is_absolute() or ".." in relative.parts:
            raise Refused(f"{path!r} would lie outside the export.")
        return self._folder / relative

    def write(self, path: str, content: bytes | str) -> None:
        (file := self.path(path)).parent.mkdir(parents=True, exist_ok=True)
        with file.open("xb") as stream:
            stream.write(content.encode() if isinstance(content, str) else content)

    def list_edits(self, files: Iterable[tuple[str, Row]], earlier: bytes | None = None) -> None:
        """`earlier` is the list of a source that is itself an export."""
        rows = ((path, *(row[name] for name in PROVENANCE)) for path, row in files)
        header, *lines = as_csv(Answer(["file", *PROVENANCE], rows))
        self.write(EXPORT_LIST, (earlier or header.encode()) + "".join(lines).encode())


def check_free(out: Path) -> None:
    # Files left from another export could put one source on both sides of the split.
    if out.exists() and (not out.is_dir() or any(one.name not in (_STAGING, ".DS_Store") for one in out.iterdir())):
        raise Refused(f"{out} already holds something. Give a new or empty folder with --out.")


@contextmanager
def writing(out: Path) -> Iterator[Output]:
    """Half an export would look like a whole one, and block the next try."""
    check_free(out)
    staging, is_new = out / _STAGING, not out.exists()
    try:
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir(parents=True)
        yield Output(staging)
        for part in sorted(staging.iterdir(), key=lambda part: part.name != EXPORT_LIST):
            part.rename(out / part.name)
    except OSError as error:
        raise Refused(f"Cannot write the export to {out} ({error}). Give another folder with --out.") from None
    finally:
        shutil.rmtree(staging, ignore_errors=True)
        with suppress(OSError):
            if is_new:
                out.rmdir()


def encoded(png: bytes, suffix: str, *, opaque: bool = False) -> bytes:
    """A result in the format that a name's suffix asks for. What cannot stay transparent goes on white."""
    picture: Image.Image = Image.open(io.BytesIO(png))
    kind = ENCODINGS[suffix.lower()]
    flatten = picture.mode == "RGBA" and (opaque or kind == "JPEG")
    if kind == "PNG" and not flatten:
        return png
    if flatten:
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture).convert("RGB")
    file = io.BytesIO()
    picture.save(file, kind, quality=95, subsampling=0, compress_level=1)
    return file.getvalue()


def safe_name(text: str) -> str:
    """Text as part of one file name, on any system."""
    return re.sub(r'[\x00-\x1f\x7f/\\<>:"|?*]|^[.~]|[. ]$', "_", text)


def _by_split(counts: Counter[str | None], noun: str) -> str:
    named = ", ".join(f"{count:,} {split}" for split, count in sorted(counts.items(), key=str) if split)
    return f"{counts.total():,} {noun}{'' if counts.total() == 1 else 's'}" + (f" ({named})" if named else "")
