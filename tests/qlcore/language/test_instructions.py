from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qlcore.edits import Edit
from qlcore.errors import Refused
from qlcore.language.instructions import EXAMPLES, parse_instruction, phrase


def turn(into, subject=None, number=None):
    return Edit(kind="class", into=into, subject=subject, number=number)


def count(operation, number, subject=None):
    return Edit(kind="count", operation=operation, number=number, subject=subject)


def scene(place, subject=None):
    return Edit(kind="scene", scene=place, subject=subject)


def style(name):
    return Edit(kind="style", style=name)


UNDERSTOOD = {
    "turn the dogs into cats": turn("cat", "dog"),
    "turn them into cats": turn("cat"),
    "turn two of them into cats": turn("cat", number=2),
    "Turn the dog into a cat.": turn("cat", "dog"),
    "replace all the people with teddy bears": turn("teddy bear", "person"),
    "swap 2 dogs for 2 geese": turn("goose", "dog", 2),
    "change one of the sheep to a cow": turn("cow", "sheep", 1),
    "turn each dog into a sheep": turn("sheep", "dog"),
    "make them cats": turn("cat"),
    "make it a cat": turn("cat"),
    "dogs -> oranges": turn("orange", "dog"),
    "put them on a beach": scene("on a beach"),
    "Place the dogs in the snow!": scene("in the snow", "dog"),
    "move them to a desert": scene("in a desert"),
    "change the background to a beach": scene("on a beach"),
    "at night": scene("at night"),
    "add two": count("add", 2),
    "Could you please add 2 more dogs?": count("add", 2, "dog"),
    "add another": count("add", 1),
    "add a cat": count("add", 1, "cat"),
    "add twenty two": count("add", 22),
    "three more": count("add", 3),
    "remove one dog": count("remove", 1, "dog"),
    "delete two of them": count("remove", 2),
    "get rid of the cats": count("remove", None, "cat"),
    "remove them all": count("remove", None),
    "make it seven": count("set", 7),
    "change the number of dogs to 5": count("set", 5, "dog"),
    "make it zero": count("remove", None),
    "in the style of a watercolour": style("a watercolour"),
    "Van Gogh style": style("van gogh"),
    "turn it into an oil painting": style("an oil painting"),
}


@pytest.mark.parametrize(("text", "edit"), UNDERSTOOD.items())
def test_instructions_as_typed(text, edit):
    assert parse_instruction(text) == edit


@pytest.mark.parametrize(
    "text",
    [
        "",
        "make it nicer",
        "do not add two",
        "do not use anime style",
        "add some",
        "add zero",
        "add -1",
        "add 2.5",
        "add two dogs and a cat",
        "add two dogs on the beach",
        "remove half",
        "remove all but one",
        "remove the left dog",
        "remove the background",
        "make them red",
        "make them eat apples",
        "turn them into stone",
        "turn them into cartoons",
        "turn the dogs into a cat",
        "turn the dogs into two cats",
        "turn them into cats on a beach",
        "turn them into cats in the style of a watercolour",
        "put two of them on a beach",
        "put them in a row",
        "put a hat on the dog",
        "put them on a beach and add two",
        "put them on a beach with three cats",
    ],
)
def test_what_would_be_half_understood_is_refused_with_the_forms(text):
    with pytest.raises(Refused, match="Cannot read the instruction") as refusal:
        parse_instruction(text)
    assert all(example in str(refusal.value) for example in EXAMPLES)


def test_limits_are_named():
    with pytest.raises(Refused, match="limit is 100"):
        parse_instruction("add 1000000")
    with pytest.raises(Refused, match="limit is 1,000"):
        parse_instruction("put them on a " + "very " * 300 + "long beach")


labels = st.sampled_from(["dog", "sheep", "person", "teddy bear", "bus", "orange", "wine glass"])
subjects, numbers = st.none() | labels, st.integers(1, 100)
edits = st.one_of(
    st.builds(turn, labels, subjects, st.none() | numbers),
    st.builds(count, st.sampled_from(["add", "remove", "set"]), numbers, subjects),
    st.builds(count, st.just("remove"), st.none(), subjects),
    st.builds(scene, st.sampled_from(["on a beach", "at night", "under a tree in a park"]), subjects),
    st.builds(style, st.sampled_from(["a watercolour", "monet"])),
)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(edits)
def test_a_phrase_reads_back(edit):
    assert parse_instruction(phrase(edit)) == edit


@settings(derandomize=True, deadline=None, max_examples=500)
@given(st.lists(st.sampled_from(sorted({word for text in UNDERSTOOD for word in text.split()})), max_size=6))
def test_jumbled_words_are_an_edit_or_a_refusal(words):
    with suppress(Refused):
        assert parse_instruction(" ".join(words)).kind in ("class", "scene", "count", "style")
