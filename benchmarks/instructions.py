"""How many of I2EBench's instructions are read rightly: `python -m benchmarks.instructions FILE [--half held-out]`.

FILE has the columns category, plain and free. The benchmark has no parsed answers, so "right" is decided thus:

- The expected edit comes from the plain wording, by the one template that each category's plain wordings follow. The
  parser has no part in that.
- An edit is right if it is one step of the expected kind with the expected classes, number, colour, relation and
  anchor. A class matches by its last word, in the singular. A scene or style matches if it holds the expected word.
- A free wording is held to its plain wording's edit. Where it does not name that edit's classes, number or colour, as
  when "snow" is paraphrased for "desert", the kind and the fields that it does name are checked. `--list` shows these.
- Descriptions, and places in the category `add`, are not checked. In `none of ours`, only a refusal is right.

The halves are by a hash of the plain wording, so that a wording and all its paraphrases are in the same one.
"""

import argparse
import csv
import hashlib
import re
import time
from collections import Counter
from pathlib import Path

from qlcore.edits import Edit
from qlcore.errors import Refused
from qlcore.language.instructions import parse_instruction, reading
from qlcore.language.nouns import class_name
from qlcore.language.words import NUMBERS

TEMPLATES = {
    "class": r"replace (?P<subject>.+) with (?P<into>.+)",
    "scene": r"change the background of this photo to (?P<scene>.+)",
    "style": r"change the image to (?P<style>\w+).*",
    "remove": r"remove (?P<subject>.+?)(?: (?:in|on|with) .+)?(?: from the image)?",
    "add": r"add (?P<number>\w+) (?P<subject>.+?)(?: (?:to|on|in) .+)?",
    "add at a place": r"add (?P<number>\w+) (?P<subject>.+?) (?:to|on|in|at) "
    r"(?:the (?P<relation>\w+) of )?(?P<anchor>.+?)(?: in .+)?",
    "colour": r"change the colou?r of (?P<subject>.+?)(?: (?:of|on|in) .+)? (?:to|into) (?P<colour>.+)",
}
KINDS = {"remove": "count", "add": "count", "add at a place": "count", "colour": "attribute"}
RELATIONS = {"left": "left of", "right": "right of", "top": "on", "bottom": "below", "front": "in front of"}
RELATIONS |= {"inside": "in", "back": "behind"}


def half_of(plain: str) -> str:
    return ("development", "held-out")[hashlib.sha256(" ".join(plain.lower().split()).encode()).digest()[0] % 2]


def expected(category: str, plain: str) -> dict[str, str] | None:
    """None where the plain wording does not follow its template."""
    match = re.fullmatch(TEMPLATES[category], " ".join(plain.lower().split()).strip("."))
    return match and {name: words for name, words in match.groupdict().items() if words}


def is_named(field: str, words: str, text: str) -> bool:
    said = {class_name(word) for word in re.findall(r"[\w-]+", text.lower())}
    if field == "number":
        return words in said or (words in ("a", "an") and not said.isdisjoint({"a", "an"}))
    if field in ("scene", "style"):
        return words.split()[0][:5] in text.lower()
    return class_name(words.split()[-1]) in said or (field == "relation" and words in ("top", "bottom"))


def agrees(edit: Edit, field: str, words: str) -> bool:
    where = edit.where
    if field == "number":
        return edit.number == NUMBERS.get(words, edit.number)
    if field in ("scene", "style"):
        return words.split()[0][:5] in (getattr(edit, field) or "")
    if field == "colour":
        return edit.colour == words.replace(" ", "")
    if field == "relation":
        return where is not None and where.relation == RELATIONS.get(words, where.relation)
    found = (where.anchors[0].label if where and where.anchors else None) if field == "anchor" else getattr(edit, field)
    return found is not None and class_name(words.split()[-1]).split()[-1] in found.split()


def verdict(category: str, plain: str, text: str) -> tuple[str, str]:
    """Right, wrong or refused, and a note for whoever checks it."""
    try:
        edit = parse_instruction(text)
    except Refused:
        return "right" if category == "none of ours" else "refused", ""
    if category == "none of ours":
        return "wrong", reading(edit)
    fields = expected(category, plain)
    named = {field: words for field, words in (fields or {}).items() if is_named(field, words, text)}
    operation = category.split()[0] if KINDS.get(category) == "count" else None
    right = (edit.kind, edit.operation, edit.then) == (KINDS.get(category, category), operation, None)
    right = right and all(agrees(edit, field, words) for field, words in named.items())
    return (
        ("right", "" if named == fields else f"checked in part: {reading(edit)}") if right else ("wrong", reading(edit))
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--half", choices=["development", "held-out"], default="development")
    parser.add_argument("--list", action="store_true", help="show all that is not plainly right")
    arguments = parser.parse_args()
    with arguments.file.open(encoding="utf-8-sig", newline="") as file:
        rows = [row for row in csv.DictReader(file) if half_of(row["plain"]) == arguments.half]
    parse_instruction("add a dog")
    started, total = time.process_time(), 0
    print("| Wordings | Distinct | Right | Refused | Wrong |\n| --- | ---: | ---: | ---: | ---: |")
    for name, columns in (("plain", ["plain"]), ("free", ["free"]), ("none of ours", ["plain", "free"])):
        chosen = [row for row in rows if (row["category"] == "none of ours") == (name == "none of ours")]
        verdicts = {row[c]: verdict(row["category"], row["plain"], row[c]) for row in chosen for c in columns}
        counts = Counter(outcome for outcome, _ in verdicts.values())
        shares = (f"{counts[key]} ({counts[key] / len(verdicts):.1%})" for key in ("right", "refused", "wrong"))
        print(f"| {name} | {len(verdicts)} | {' | '.join(shares)} |")
        total += len(verdicts)
        for text, (outcome, note) in verdicts.items():
            if arguments.list and (outcome != "right" or note):
                print(f"    {outcome}: {text} -> {note}")
    print(f"\n{1000 * (time.process_time() - started) / total:.2f} ms of CPU time each")


if __name__ == "__main__":
    main()
