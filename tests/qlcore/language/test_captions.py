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
        ("A walk in shower", [("shower", 1)], None),
        ("six dogs chase balls", [("dog", 6)], None),
        ("two dogs on a sofa and three cats", [("dog", 2), ("cat", 3)], "on a sofa"),
        ("A woman in a red dress is holding an umbrella.", [("woman", 1), ("umbrella", 1)], None),
        ("A black and white photo of a train at a station.", [("train", 1)], "at a station"),
        ("There is a cat that is lying on the bed", [("cat", 1)], "on the bed"),
        ("Three zebras graze on grass while a giraffe looks on.", [("zebra", 3)], "on grass"),
        ("A tennis player prepares to serve the ball.", [("tennis player", 1)], None),
        (
            "A bathroom with a toilet, sink and mirror.",
            [("bathroom", 1), ("toilet", 1), ("sink", None), ("mirror", None)],
            None,
        ),
        ("In a park, two dogs play.", [("dog", 2)], "in a park"),
        ("a group of five people underwater", [("person", 5)], "underwater"),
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
        "dogs " * 500,
    ],
)
def test_what_is_not_a_count_of_classes_is_refused(text):
    with pytest.raises(Refused):
        parse_caption(text)


def test_a_sentence_gives_way_to_the_classes_that_were_found_and_a_count_does_not():
    found = {"person", "bicycle", "cake"}
    assert parse_caption("A man and a woman riding a wave").among(found).groups == (("person", 2),)
    assert parse_caption("A slice of cake sits on a plate").among(found).groups == (("cake", 1),)
    assert parse_caption("two bikes and a dog").among(found).groups == (("bicycle", 2), ("dog", 1))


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
