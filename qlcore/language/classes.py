"""Which of a picture's classes a name in an instruction means."""

from collections.abc import Collection
from typing import NamedTuple

from qlcore.language.nouns import class_name
from qlcore.language.words import word_set

# Everyday names of COCO's classes. A user's own class of such a name comes first.
_SAME = {
    "bike": ("bicycle", "motorcycle"),
    "automobile": ("car",),
    "aircraft": ("airplane",),
    "jet": ("airplane",),
    "ship": ("boat",),
    "lorry": ("truck",),
    "cattle": ("cow",),
    "computer": ("laptop",),
    "fridge": ("refrigerator",),
    "smartphone": ("cell phone",),
    "monitor": ("tv",),
    "mug": ("cup",),
    "purse": ("handbag",),
    "bag": ("handbag", "backpack"),
    "luggage": ("suitcase",),
    "teddy": ("teddy bear",),
    "necktie": ("tie",),
    "desk": ("dining table",),
    "remote control": ("remote",),
    "individual": ("person",),
}
_GROUPS = {
    "vehicle": word_set("bicycle car motorcycle airplane bus train truck boat"),
    "fruit": word_set("apple banana orange pear lemon strawberry peach grape"),
    "pet": word_set("cat dog"),
}
_KINDS_OF = {
    "person": word_set(
        "man woman boy girl child kid baby toddler teenager adult lady guy gentleman pedestrian passenger tourist rider"
        " player skier surfer skateboarder snowboarder cyclist worker policeman bystander spectator husband wife"
    ),
    "dog": word_set("puppy poodle terrier retriever labrador bulldog husky beagle"),
    "cat": word_set("kitten kitty"),
    "sheep": word_set("lamb ram ewe"),
    "cow": word_set("calf bull ox"),
    "horse": word_set("pony foal"),
    "bird": word_set("duck goose swan pigeon seagull gull parrot owl eagle sparrow crow chicken hen"),
    "car": word_set("taxi sedan suv jeep"),
    "sports ball": word_set("football basketball baseball volleyball"),
}
_NOT_THEIR_LAST_WORD = ("hot dog", "teddy bear", "sea lion", "sea horse", "toy car")


class Meant(NamedTuple):
    labels: frozenset[str]
    exactly: bool
    """False where the name says more than the class does: not every person is a man."""


def classes_meant(name: str, present: Collection[str]) -> Meant:
    """Those of the present classes that `name` may stand for; none, if the picture lacks it."""
    if name in present:
        return Meant(frozenset([name]), True)
    longer = {label for label in present if label.endswith(f" {name}") and label not in _NOT_THEIR_LAST_WORD}
    if same := longer | {label for label in (*_SAME.get(name, ()), *_GROUPS.get(name, ())) if label in present}:
        return Meant(frozenset(same), True)
    if wider := [label for label in present if name in _KINDS_OF.get(label, ())]:
        return Meant(frozenset(wider), False)
    if " of " in name:
        # A vase of flowers is a vase, and a slice of cake is cake.
        found = [classes_meant(class_name(side), present).labels for side in name.split(" of ", 1)]
        return Meant(found[0] or found[1], False)
    if " " in name and name not in _NOT_THEIR_LAST_WORD:
        return Meant(classes_meant(name.partition(" ")[2], present).labels, False)
    return Meant(frozenset(), True)
