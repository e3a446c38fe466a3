"""Contact sheets: rows of captioned pictures."""

import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont, ImageOps

from qlcore.images import decode
from storage.sql import query
from storage.store import Row, Store

GAP = 8
LINE = 18
INK, GOOD, BAD = "#222222", "#1a7f37", "#c62828"


class Cell(NamedTuple):
    picture: Image.Image
    caption: str
    note: str = ""
    colour: str = INK
    """Of the note."""


def contact_sheet(rows: Sequence[Sequence[Cell]], side: int = 256) -> Image.Image:
    """Each picture fitted into a square of `side` pixels, over one line of caption and one of note."""
    width, height = side + GAP, side + 2 * LINE + 2 * GAP
    sheet = Image.new("RGB", (GAP + width * max(map(len, rows)), GAP + height * len(rows)), "white")
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(15)
    for down, row in enumerate(rows):
        for across, cell in enumerate(row):
            x, y = GAP + across * width, GAP + down * height
            sheet.paste(ImageOps.pad(cell.picture, (side, side), Image.Resampling.LANCZOS, color="white"), (x, y))
            for line, (text, colour) in enumerate([(cell.caption, INK), (cell.note, cell.colour)]):
                draw.text(
                    (x, y + side + 4 + line * LINE), textwrap.shorten(text, side // 7, placeholder="..."), colour, font
                )
    return sheet


def stored_picture(store: Store, path: str) -> Image.Image:
    return decode(store.get(path), path)


def edit_cell(store: Store, result: Row, caption: str) -> Cell:
    """A row of `results` with the judge's verdict."""
    verdict, colour = ("success", GOOD) if result["success"] else ("miss", BAD)
    counts = f"{result['found_count']} of {result['target_count']} found"
    note = f"{verdict}: {'not judged' if result['judged'] is False else counts}"
    return Cell(stored_picture(store, result["output"]), caption, note, colour)


def run_sheet(store: Store, run_id: str) -> Image.Image:
    """A row for each picture of a small run: the source, then its edits."""
    rows: dict[str, list[Cell]] = {}
    sql = "FROM results WHERE run_id = $1 AND status = 'ok' ORDER BY row_id"
    for result in query(store, sql, [run_id]).to_pylist():
        if result["image"] not in rows:
            rows[result["image"]] = [Cell(stored_picture(store, result["source"]), result["caption"], "source")]
        rows[result["image"]].append(edit_cell(store, result, result["instruction"]))
    return contact_sheet(list(rows.values()))
