"""Words for colours, as CSS names them."""

import re
from functools import lru_cache

from PIL import ImageColor

from qlcore.language.words import word_set

_OTHER_NAMES = {
    "golden": "gold",
    "blond": "khaki",
    "blonde": "khaki",
    "cream": "cornsilk",
    "off-white": "whitesmoke",
    "scarlet": "red",
    "ruby": "crimson",
    "burgundy": "maroon",
    "lilac": "plum",
    "mauve": "plum",
    "peach": "peachpuff",
    "rose": "hotpink",
    "mint": "palegreen",
    "emerald": "seagreen",
    "lemon": "yellow",
    "mustard": "goldenrod",
    "amber": "orange",
    "ginger": "darkorange",
    "charcoal": "darkslategrey",
    "cobalt": "royalblue",
    "azure": "deepskyblue",
    "silvery": "silver",
}
_NOT_COLOURS = word_set("snow tomato wheat linen peru thistle orchid seashell moccasin honeydew gainsboro")
_LIGHTER, _DARKER = word_set("light pale pastel baby soft"), word_set("dark")
SHADES = _LIGHTER | _DARKER | word_set(
    "deep bright vivid vibrant rich bold pure plain solid clean matte glossy shiny neon warm cool hot electric jet"
    " lush fiery brilliant lovely nice beautiful striking sleek simple completely all seamless crisp"
)  # fmt: skip
ALSO_THINGS = word_set("orange peach lemon lime olive salmon plum rose mint cream coral chocolate ginger mustard ruby")
_PREFIX = re.compile(r"(light|dark|pale|deep|medium|hot|sky|royal|sea|forest|lime|slate|steel|midnight)(?=\w{3})")


@lru_cache(maxsize=4096)
def css_colour(words: str) -> str | None:
    """The CSS name or #rrggbb of words such as "navy blue", or None if they are not just one colour."""
    if re.fullmatch(r"#(?:[0-9a-f]{3}){1,2}", words):
        return hex_colour(words)
    if words in _OTHER_NAMES:
        return _OTHER_NAMES[words]
    parts = re.sub(r"-colou?red$", "", words).replace("-", " ").split()
    if "".join(parts) in ImageColor.colormap and words not in _NOT_COLOURS:
        return "".join(parts)
    if len(parts) < 2 or not (base := css_colour(" ".join(parts[1:]))):
        return None
    if parts[0] in _LIGHTER | _DARKER and base not in ("black", "white"):
        towards = 255 if parts[0] in _LIGHTER else 0
        return "#" + bytes(round(0.55 * value + 0.45 * towards) for value in ImageColor.getrgb(base)).hex()
    if parts[0] in SHADES or parts[0] in ("snow", "cherry", "blood", "grass", "ocean", "brick"):
        return base
    return css_colour(parts[0]) if len(parts) == 2 else None


def hex_colour(colour: str) -> str:
    return "#" + bytes(ImageColor.getrgb(colour)[:3]).hex()


def colour_words(colour: str) -> str:
    """For a prompt: "light blue". A #rrggbb is given the nearest name."""
    if colour.startswith("#"):
        rgb = ImageColor.getrgb(colour)
        names = sorted(ImageColor.colormap.keys() - _NOT_COLOURS)
        colour = min(
            names, key=lambda name: sum((a - b) ** 2 for a, b in zip(ImageColor.getrgb(name), rgb, strict=True))
        )
    return _PREFIX.sub(r"\1 ", colour)
