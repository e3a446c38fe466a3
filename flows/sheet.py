"""Contact sheets: rows of captioned pictures."""

import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont, ImageOps

from qlcore.images import decode
from storage.sql import query
from storage.store import Store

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
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(14)
    for down, row in enumerate(rows):
        for across, cell in enumerate(row):
            x, y = GAP + across * width, GAP + down * height
            sheet.paste(ImageOps.pad(cell.picture, (side, side), Image.Resampling.LANCZOS, color="white"), (x, y))
            for line, (text, colour) in enumerate([(cell.caption, INK), (cell.note, cell.colour)]):
                draw.text(
                    (x, y + side + 4 + line * LINE), textwrap.shorten(text, side // 7, placeholder="..."), colour, font
                )
    return sheet


def run_sheet(store: Store, run_id: str, most: int = 20) -> Image.Image:
    """A row for each of a run's first pictures: the source, then its edits with the judge's verdicts."""
    sql = """
        SELECT any_value(caption) AS caption, any_value(source) AS source,
            list({instruction: instruction, output: output, success: success,
                found: found_count, wanted: target_count} ORDER BY row_id) AS edits
        FROM results WHERE run_id = $1 AND status = 'ok' GROUP BY image ORDER BY min(row_id) LIMIT $2
    """
    rows = []
    for image in query(store, sql, [run_id, most]).to_pylist():
        cells = [Cell(decode(store.get(image["source"]), image["source"]), image["caption"], "source")]
        for edit in image["edits"]:
            verdict, colour = ("success", GOOD) if edit["success"] else ("miss", BAD)
            note = f"{verdict}: {edit['found']} of {edit['wanted']} found"
            cells.append(Cell(decode(store.get(edit["output"]), edit["output"]), edit["instruction"], note, colour))
        rows.append(cells)
    return contact_sheet(rows)
