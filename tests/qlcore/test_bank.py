import numpy as np
import pytest

from qlcore.bank import BankPicture, ObjectBank, may_give, object_keys
from qlcore.inputs.labels import Label, Labels
from qlcore.layout import Instance
from qlcore.occlusion import is_whole

OVAL = np.hypot(*(np.indices((40, 40)) - 19.5)) < 20
DOG = Instance("dog", (0.3, 0.3, 0.6, 0.7), mask=OVAL)
SPLIT = OVAL & (np.abs(np.arange(40) - 20) > 3)


@pytest.mark.parametrize(
    ("one", "others", "whole"),
    [
        (DOG, [], True),
        (DOG, [Instance("couch", (0.1, 0.2, 0.9, 0.9))], True),
        (DOG, [Instance("bus", (0, 0, 1, 0.6))], True),
        (DOG, [Instance("cat", (0.5, 0.45, 0.8, 0.8), mask=OVAL)], False),
        (DOG, [Instance("person", (0.4, 0.1, 0.5, 0.55), mask=OVAL)], False),
        (DOG, [Instance("person", (0.1, 0.05, 0.9, 0.95))], False),
        (Instance("dog", (0, 0.3, 0.3, 0.7), mask=OVAL), [], False),
        (Instance("dog", DOG.box, mask=SPLIT), [], False),
        (Instance("dog", DOG.box, crowd=True), [], False),
    ],
    ids=["alone", "on a couch", "before a bus", "behind a cat", "ridden", "held", "cut", "behind a post", "crowd"],
)
def test_only_an_object_that_nothing_hides_is_whole(one, others, whole):
    assert is_whole(one, [one, *others]) == whole


def picture(*boxes, key="a"):
    return BankPicture(key, (400, 400), Labels(tuple(Label("dog", box) for box in boxes), "fraction"))


def test_the_bank_gives_no_object_that_is_cut_tiny_hidden_or_mislabelled():
    whole, cut, tiny = (0.1, 0.1, 0.3, 0.3), (0.8, 0.1, 1, 0.3), (0.5, 0.1, 0.52, 0.12)
    pictures = [
        picture(cut, whole, tiny, (0.3, 0.5, 0.6, 0.8), (0.4, 0.6, 0.7, 0.9)),
        picture((0.5, 0.5, 1.9, 1.9), key="b"),
    ]
    [donor] = ObjectBank(pictures, print).donors("dog")
    assert (donor.instance.box, donor.key) == (whole, object_keys(pictures[0])[1])
    assert not may_give(picture(cut, tiny), "dog") and not may_give(picture(whole), "cat")


def test_a_key_changes_with_the_object_and_not_with_its_neighbours():
    box, other = (0.1, 0.1, 0.3, 0.3), (0.5, 0.5, 0.7, 0.7)
    [key] = object_keys(picture(box))
    assert object_keys(picture(other, box))[1] == key
    assert key not in object_keys(picture(other)) + object_keys(picture(box, key="b"))
