"""How many training instances each class is to have."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction

from qlcore.errors import Refused, unknown
from qlcore.inputs import Dataset
from qlcore.language.nouns import class_name
from qlcore.limits import MAX_REQUESTS

_AMOUNT = re.compile(r"(?i)balance|(?P<times>\d{1,7}(?:\.\d{1,6})?) ?[x\N{MULTIPLICATION SIGN}]|(?P<count>\d{1,9})")


def read_targets(written: Sequence[str], dataset: Dataset, before: Counter[str], *, supplied: bool) -> dict[str, int]:
    """By label, for the classes that have fewer. With `supplied` objects, a class may be new. Raises Refused."""
    targets: dict[str, int] = {}
    # One class's own target counts before one for all.
    for text in sorted(written, key=lambda text: "=" in text):
        name, _, words = (part.strip() for part in text.rpartition("="))
        if not (amount := _AMOUNT.fullmatch(words)):
            raise Refused(f"Cannot read the target {text!r}. Write it like elephant=3x, elephant=500 or balance.")
        for label in [_label(name, dataset, supplied)] if name else before:
            if amount["times"] and not before[label]:
                raise Refused(f"There is no {name!r} in the training pictures to multiply. Give a number.")
            if amount["times"]:
                targets[label] = math.ceil(Fraction(amount["times"]) * before[label])
            else:
                targets[label] = int(amount["count"] or max(before.values(), default=0))
    short = {label: count for label, count in targets.items() if count > before[label]}
    if not short:
        have = ", ".join(f"{before[label]:,} of {label}" for label in list(targets)[:5])
        raise Refused(f"The training pictures already meet the target, with {have or 'no labels'}. Ask for more.")
    if (more := sum(count - before[label] for label, count in short.items())) > MAX_REQUESTS:
        raise Refused(f"This asks for {more:,} more objects; the limit is {MAX_REQUESTS:,}.")
    if posed := [one.name for one in dataset.classes if one.keypoints and one.label in short]:
        raise Refused(f"{posed[0]!r} has keypoints, and those of a new object would not be known.")
    return short


def _label(name: str, dataset: Dataset, supplied: bool) -> str:
    exact = {one.name: one.label for one in dataset.classes}
    labels = set(exact.values())
    label = exact.get(name) or (name.lower() if name.lower() in labels else class_name(name))
    if label not in labels and not supplied:
        raise Refused(f"{unknown('class', name, exact)} For a new class, give examples of it with --objects.")
    return label
