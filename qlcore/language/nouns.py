"""Class names: one spelling for each, and its plural."""

import os
from functools import cache, lru_cache
from typing import Any
from unittest.mock import patch

# Other names for the very same thing, with the name that COCO's detectors use.
SYNONYMS = {
    "aeroplane": "airplane",
    "plane": "airplane",
    "cellphone": "cell phone",
    "mobile phone": "cell phone",
    "doughnut": "donut",
    "hotdog": "hot dog",
    "human": "person",
    "motorbike": "motorcycle",
    "sofa": "couch",
    "television": "tv",
    "wineglass": "wine glass",
}
# inflect takes whatever it is given for a plural, and would make "bu" of "bus".
_SINGULAR_ENDINGS = (
    "ss",
    "us",
    "sis",
    "tis",
    "lis",
    "ris",
    "nnis",
    "ibis",
    "lens",
    "canvas",
    "atlas",
    "ceros",
    "gas",
    "ramen",
)
_PLURALS = {
    "cacti": "cactus",
    "emus": "emu",
    "gnus": "gnu",
    "menus": "menu",
    "octopi": "octopus",
    "broccolis": "broccoli",
    "chilis": "chili",
    "chilies": "chili",
    "chillies": "chilli",
    "sheeps": "sheep",
}


@lru_cache(maxsize=4096)
def class_name(words: str) -> str:
    """The lower-case singular name of a class: "People" is "person", and "teddy_bears" is "teddy bear"."""
    before, head, after = _split(words)
    name = before + _singular(head) + after
    return SYNONYMS.get(name, name)


@lru_cache(maxsize=4096)
def plural(label: str) -> str:
    before, head, after = _split(label)
    return before + _english().plural_noun(head) + after


@lru_cache(maxsize=4096)
def is_plural(words: str) -> bool:
    """Whether the words can only mean several: "dogs" can, "sheep" cannot."""
    head = _split(words)[1]
    return _singular(head) != head


def _split(words: str) -> tuple[str, str, str]:
    """Around the word that takes the plural: the last, or the last before "of"."""
    phrase, of, rest = " ".join(words.lower().replace("_", " ").split()).partition(" of ")
    before, space, head = phrase.rpartition(" ")
    return before + space, head, of + rest


def _singular(word: str) -> str:
    if word in _PLURALS:
        return _PLURALS[word]
    if len(word) < 3 or word.endswith(_SINGULAR_ENDINGS):
        return word
    return _english().singular_noun(word) or word


@cache
def _english() -> Any:
    # Only processes that handle words pay for this import, and typeguard would add a second by recompiling it.
    with patch.dict(os.environ, TYPEGUARD_DISABLE="1"):
        import inflect

    return inflect.engine()
