"""Instruction sets: which edits to make of which pictures."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence

from qlcore.errors import Refused, unknown
from qlcore.inputs import columns
from qlcore.inputs.edit_rows import Instruction, instruction_in
from qlcore.inputs.formats import READERS
from qlcore.inputs.manifest import Entry, find_table
from qlcore.inputs.tables import Row, about, read_table
from qlcore.inputs.urls import absolute, beside, comparable, file_name, shown, suffix
from qlcore.limits import MAX_REQUESTS


def read_instructions(sources: str | Sequence[str] | None, entries: Sequence[Entry]) -> list[list[Instruction]]:
    """The requests for each entry of a whole manifest, in the given order and each once.

    A source is a file, or the words of one instruction. Without any, they are the manifest's own, or else those of
    an `instructions` table in its folder. A row that cannot be read comes back with its `error`; a fault of a whole
    file raises Refused.
    """
    asked: list[tuple[tuple[str, ...], Instruction, Sequence[int]]] = []
    everything, known = range(len(entries)), _known_classes(entries)
    for source in ([sources] if isinstance(sources, str) else sources) or [""]:
        if source and not is_file(source):
            asked.append((("-i",), instruction_in(Row("", {"instruction": source.strip()}), "", known), everything))
            continue
        url, rows = _find_rows(source and absolute(source), entries[0].manifest)
        finder = _Finder(url, entries)
        for row in rows:
            with about(url, row.where):
                image = row.text("image")
                asked.append(
                    ((url, row.where), instruction_in(row, url, known), [finder.index(image)] if image else everything)
                )
    if (total := sum(len(indices) for _, _, indices in asked)) > MAX_REQUESTS:
        raise Refused(f"This asks for {total:,} edits; the limit is {MAX_REQUESTS:,}. Split it into several runs.")
    requests: list[dict[str, Instruction]] = [{} for _ in entries]
    for place, request, indices in asked:
        with about(*place):
            for index in indices:
                earlier = requests[index].setdefault(request.text, request)
                if earlier != request and (earlier.edit or request.edit):
                    raise Refused(
                        f"An earlier row gives {request.text!r} other columns for {entries[index].image!r}. "
                        "Word them differently, so that their results can be told apart."
                    )
    return [list(by_text.values()) for by_text in requests]


def is_file(source: str) -> bool:
    """Whether what follows `-i` names a file, which need not exist, and is not the words of an instruction."""
    one_word_path = re.fullmatch(r"\S*(?:[/\\]\S*|\.[a-zA-Z]\w{1,6})", source)
    return bool(one_word_path or "://" in source or suffix(source) in READERS or os.path.lexists(source))


def _known_classes(entries: Sequence[Entry]) -> frozenset[str]:
    datasets = {id(entry.dataset): entry.dataset for entry in entries if entry.dataset}
    listed = {one.label for dataset in datasets.values() for one in dataset.classes}
    own = {one.label for entry in entries if entry.boxes and not entry.dataset for one in entry.boxes.objects}
    return frozenset(listed | own)


def _find_rows(url: str | None, manifest: str) -> tuple[str, list[Row]]:
    if url in (None, "", manifest) and not manifest.endswith("/"):
        rows = read_table(manifest, columns.MANIFEST, bare="image", others=True)
        if own := [row for row in rows if not row.cells.keys().isdisjoint(columns.REQUEST)]:
            return manifest, own
    url = url or find_table(beside(manifest, ".").rstrip("/") + "/", "instructions")
    if not url:
        raise Refused(
            f"There are no instructions for {shown(manifest)}. Name a file with -i, add an `instruction` column, "
            "or put an instructions.txt in its folder."
        )
    return url, read_table(url, columns.INSTRUCTION_SET, bare="instruction")


class _Finder:
    """Which entry an instruction's `image` means: as the manifest writes it, from the instruction set, or by name."""

    def __init__(self, url: str, entries: Sequence[Entry]) -> None:
        self._bases = (entries[0].manifest, url)
        self._by_url = {comparable(entry.url): index for index, entry in enumerate(entries)}
        self._by_image = {entry.image: index for index, entry in enumerate(entries)}
        self._by_name = defaultdict(list)
        for index, entry in enumerate(entries):
            self._by_name[comparable(file_name(entry.url))].append(index)

    def index(self, image: str) -> int:
        if shown(image) in self._by_image:
            return self._by_image[shown(image)]
        for base in self._bases:
            if (url := comparable(beside(base, image))) in self._by_url:
                return self._by_url[url]
        named = self._by_name.get(comparable(image), [])
        if len(named) > 1:
            raise Refused(f"{len(named)} pictures are named {image!r}. Write it as the manifest does.")
        if not named:
            raise Refused(f"{unknown('image', shown(image), self._by_image)} It must be in the manifest.")
        return named[0]
