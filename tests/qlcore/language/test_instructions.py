import random
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qlcore.edits import Edit, Reference, Where, Which, chain
from qlcore.errors import Refused
from qlcore.language.instructions import EXAMPLES, parse_instruction, phrase, reading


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
    "turn them into wine glasses": turn("wine glass"),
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
    "Replace the horse in the foreground of the image with a small brown donkey, keeping the fence as it is": Edit(
        kind="class",
        subject="horse",
        which=Which(count=1, side="front"),
        into="donkey",
        description="small brown donkey",
        keep=(Reference("fence"),),
    ),
    "remove the second from the right": Edit(
        kind="count", operation="remove", which=Which(count=1, side="right", rank=2)
    ),
    "add a cat to the left of the dog": replace(
        count("add", 1, "cat"), where=Where(relation="left of", anchors=(Reference("dog", Which(count=1)),))
    ),
    "turn them into cats and put them on a beach": chain([turn("cat"), scene("on a beach")]),
    "add two dogs and a cat": chain([count("add", 2, "dog"), count("add", 1, "cat")]),
    "remove all but one": count("set", 1),
    "put it on a white background": Edit(kind="scene", background="#ffffff"),
    "remove the background": Edit(kind="scene", background="transparent"),
    "make them red": Edit(kind="attribute", colour="red"),
    "turn them into stone": Edit(kind="attribute", material="stone"),
    "make them half the size": Edit(kind="layout", operation="resize", scale=0.5),
}
SENTENCES = dict(
    line.split(" | ") for line in Path(__file__).with_name("sentences.txt").read_text().splitlines() if line[0] != "#"
)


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
        "remove half",
        "make them eat apples",
        "turn them into cartoons",
        "turn the dogs into a cat",
        "turn the dogs into two cats",
        "put two of them on a beach",
        "put them on a beach with three cats",
        "at least five dogs",
        "put the dogs on leashes",
        "add a few dogs",
        "move the dog",
        "remove the dog and blur the background",
        "remove the dogs and paint them red",
        "change the background to a beach, keeping the background",
    ],
)
def test_what_would_be_half_understood_is_refused_with_the_forms(text):
    with pytest.raises(Refused, match="Cannot read the instruction") as refusal:
        parse_instruction(text)
    assert all(example in str(refusal.value) for example in EXAMPLES)


def test_sentences_in_many_habits():
    def read(text):
        try:
            return reading(parse_instruction(text))
        except Refused:
            return "refused"

    assert {text: read(text) for text in SENTENCES} == SENTENCES


@pytest.mark.parametrize(
    ("text", "subject"),
    [
        ("remove the red apples", "red apple"),
        ("remove the glasses", "glasses"),
        ("remove the glass", "glass"),
        ("add a weed_type_3", "weed type 3"),
        ("remove the scratch", "scratch"),
        ("remove the no entry sign", "no entry sign"),
    ],
)
def test_the_users_classes_are_taken_as_they_stand(text, subject):
    known = frozenset(["red apple", "apple", "glass", "glasses", "weed type 3", "scratch", "no entry sign", "a"])
    edit = parse_instruction(text, known)
    assert (edit.subject, edit.which, edit.description) == (subject, None, None)


def test_limits_are_named():
    with pytest.raises(Refused, match="limit is 100"):
        parse_instruction("add 1000000")
    with pytest.raises(Refused, match="limit is 1,000"):
        parse_instruction("put them on a " + "very " * 300 + "long beach")


labels = st.sampled_from(["dog", "sheep", "person", "teddy bear", "bus", "orange", "wine glass"])
subjects, numbers = st.none() | labels, st.integers(1, 100)
descriptions = st.sampled_from(
    [
        Which(count=1, side="left"),
        Which(side="top right"),
        Which(count=1, side="right", rank=3),
        Which(count=2, size="smallest"),
        Which(count=1, colour="darkgreen"),
        Which(count=1, relation="next to", anchors=(Reference("chair"),)),
    ]
)
places = st.sampled_from(
    [
        Where(region="bottom right"),
        Where(relation="on", anchors=(Reference("chair", Which(count=1)),)),
        Where(relation="between", anchors=(Reference("cat"), Reference("cow", Which(count=1)))),
    ]
)
chosen = {"subject": st.sampled_from(["dog", "person", "teddy bear"]), "which": descriptions}
moves = places | st.sampled_from([Where(direction="left"), Where(direction="up", distance=0.1)])
edits = st.one_of(
    st.builds(Edit, kind=st.just("count"), operation=st.just("remove"), **chosen),
    st.builds(Edit, kind=st.just("attribute"), colour=st.sampled_from(["red", "lightblue", "#123456"]), **chosen),
    st.builds(Edit, kind=st.just("layout"), operation=st.just("move"), where=moves, **chosen).filter(
        # English cannot say which of the two a place in the middle belongs to.
        lambda edit: not (edit.which.relation and edit.where.relation == "between")
    ),
    st.builds(Edit, kind=st.just("layout"), operation=st.just("resize"), scale=st.sampled_from([0.5, 1.25]), **chosen),
    st.builds(replace, st.builds(count, st.just("add"), numbers, labels), where=places),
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


def test_jumbled_words_are_an_edit_or_a_refusal():
    rng = random.Random(0)
    sentences = [text.split() for text in SENTENCES]
    for _ in range(1500):
        first, second = rng.sample(sentences, 2)
        words = first[: rng.randint(0, len(first))] + second[rng.randint(0, len(second)) :]
        with suppress(Refused):
            assert reading(parse_instruction(" ".join(word for word in words if rng.random() > 0.1)))
