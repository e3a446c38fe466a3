import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qlcore.errors import Refused
from qlcore.language.captions import Caption, caption_in_name, counted, describe, parse_caption
from qlcore.language.nouns import class_name, plural

NOUNS = {
    "person": "people",
    "sheep": "sheep",
    "mouse": "mice",
    "goose": "geese",
    "knife": "knives",
    "bus": "buses",
    "wine glass": "wine glasses",
    "teddy bear": "teddy bears",
    "sports ball": "sports balls",
    "cookie": "cookies",
    "puppy": "puppies",
    "tomato": "tomatoes",
    "ski": "skis",
    "orange": "oranges",
    "slice of bread": "slices of bread",
}


@pytest.mark.parametrize(("one", "many"), NOUNS.items())
def test_both_numbers_name_one_class(one, many):
    assert (class_name(one), class_name(many.title()), plural(one)) == (one, one, many)


def test_other_spellings_name_the_detectors_class():
    assert [class_name(name) for name in ("Doughnuts", "teddy_bears", "persons")] == ["donut", "teddy bear", "person"]


@pytest.mark.parametrize(
    ("text", "groups", "place"),
    [
        ("6 Dogs", [("dog", 6)], None),
        ("a dog", [("dog", 1)], None),
        ("an orange", [("orange", 1)], None),
        ("dogs", [("dog", None)], None),
        (" Six\N{NO-BREAK SPACE}dogs. ", [("dog", 6)], None),
        ("three sheep and two cows", [("sheep", 3), ("cow", 2)], None),
        ("2 cats, 1 dog, and a pair of geese", [("cat", 2), ("dog", 1), ("goose", 2)], None),
        ("four people", [("person", 4)], None),
        ("twenty two eggs", [("egg", 22)], None),
        ("a dozen eggs on a table", [("egg", 12)], "on a table"),
        ("A photo of six brown dogs playing in a park", [("dog", 6)], "in a park"),
        ("two black cats and three orange cats", [("cat", 5)], None),
        ("a herd of cows", [("cow", None)], None),
    ],
)
def test_captions_as_typed(text, groups, place):
    assert parse_caption(text) == Caption(tuple(groups), place)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "6",
        "2.5 dogs",
        "3-4 dogs",
        "five or six dogs",
        "no dogs",
        "0 dogs",
        "101 dogs",
        "two hundred dogs",
        "six dogs chase balls",
        "two dogs on a sofa and three cats",
        "dogs " * 500,
    ],
)
def test_what_is_not_a_count_of_classes_is_refused(text):
    with pytest.raises(Refused):
        parse_caption(text)


def test_a_labelled_class_keeps_its_colour():
    assert parse_caption("two red pandas", frozenset({"red panda"})).groups == (("red panda", 2),)


@pytest.mark.parametrize(
    ("stem", "caption"),
    [
        ("six dogs", "six dogs"),
        ("Six-Dogs-on-a-beach (2)", "six dogs on a beach"),
        ("6_dogs_001", "6 dogs"),
        ("dogs", "dogs"),
        ("02_cat_555705", "cat"),
        ("3_dog", "dog"),
        ("007_dogs", "dogs"),
        ("IMG_0042", None),
        ("DSC01234", None),
        ("2024-05-01 12.30.01", None),
        ("000000397133", None),
        ("holiday", None),
    ],
)
def test_file_names(stem, caption):
    assert caption_in_name(stem) == caption


def test_descriptions():
    assert describe(["dog", "cat", "dog"]) == "two dogs and one cat"
    assert (describe([]), counted("dog", None)) == ("nothing", "dogs")


@settings(derandomize=True, deadline=None)
@given(st.dictionaries(st.sampled_from(list(NOUNS)), st.integers(1, 33), min_size=1, max_size=3))
def test_a_description_reads_back(counts):
    text = describe(label for label, count in counts.items() for _ in range(count))
    assert parse_caption(text).groups == tuple(counts.items())
