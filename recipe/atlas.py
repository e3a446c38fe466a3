"""Cuts the sprite atlas from the font: `python -m recipe.atlas NotoColorEmoji.ttf atlas.png`."""

import unicodedata
from pathlib import Path

import typer
from PIL import Image, ImageDraw, ImageFont

from qlcore.datasets.scenes import CLASSES

CELL = 64
BITMAP_SIZE = 109
"""The only size at which the font has glyphs."""
UNICODE_NAMES = {"apple": "red apple", "orange": "tangerine", "donut": "doughnut"}
DECOYS = (
    "cactus, mushroom, sunflower, balloon, soccer ball, teddy bear, turtle, frog face, grapes, watermelon, carrot, "
    "lady beetle, butterfly, automobile, rock, deciduous tree"
)


def main(font_file: Path, out: Path) -> None:
    """Also prints each glyph's width over its height, for the scene generator's ASPECTS."""
    font = ImageFont.truetype(font_file, BITMAP_SIZE)
    names = [*(UNICODE_NAMES.get(label, label) for label in CLASSES), *DECOYS.split(", ")]
    atlas = Image.new("RGBA", (CELL * len(names), CELL))
    for index, name in enumerate(names):
        sheet = Image.new("RGBA", (2 * BITMAP_SIZE, 2 * BITMAP_SIZE))
        ImageDraw.Draw(sheet).text((8, 8), unicodedata.lookup(name), font=font, embedded_color=True)
        # Faint shadows do not belong to an object's box.
        glyph = sheet.crop(sheet.getchannel("A").point(lambda alpha: alpha > 64).getbbox())
        atlas.paste(glyph.resize((CELL, CELL), Image.Resampling.LANCZOS), (index * CELL, 0))
        print(f"{name}: {glyph.width / glyph.height:.2f}")
    atlas.save(out)


if __name__ == "__main__":
    typer.run(main)
