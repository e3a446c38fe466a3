import json

import pytest
from pydantic import TypeAdapter

from qlcore.edits import Edit
from qlcore.errors import Refused
from qlcore.inputs import Instruction, instruction_set, read_instructions, read_manifest
from qlcore.language.instructions import parse_instruction


@pytest.fixture
def entries(write):
    return read_manifest(write("m.csv", "image\npets/a.jpg\npets/b.jpg\n"))


def texts(url, entries):
    return [[request.text for request in requests] for requests in read_instructions(url, entries)]


def test_a_text_file_beside_the_manifest_applies_to_every_picture(write, entries):
    with pytest.raises(Refused, match="no instructions"):
        texts(None, entries)
    write("instructions.txt", "# Tuesday\n1. Add two.\n\n- turn them into cats, please\nAdd two.\n")
    assert texts(None, entries) == [["Add two.", "turn them into cats, please"]] * 2


def test_instructions_in_a_folder_of_pictures(write, tmp_path):
    write("a.jpg")
    write("Instructions.yaml", "- add two")
    assert texts(None, read_manifest(str(tmp_path))) == [["add two"]]


@pytest.mark.parametrize("image", ["pets/b.jpg", "pets\\b.jpg", "../pets/b.jpg", "b.jpg"])
def test_a_row_may_name_its_picture(write, entries, image):
    url = write("sets/i.csv", f"image,instruction\n,add two\n{image},remove one\n")
    assert texts(url, entries) == [["add two"], ["add two", "remove one"]]


def test_accents_match_however_they_are_encoded(write):
    entries = read_manifest(write("m.txt", "cafe\N{COMBINING ACUTE ACCENT}.jpg"))
    assert texts(write("i.csv", "image,instruction\ncafé.jpg,add two"), entries) == [["add two"]]


def test_a_manifest_may_hold_its_own(write):
    url = write("m.csv", "image,caption,instruction\na.jpg,,add two\nb.jpg,,\na.jpg,a dog,remove one\n")
    entries = read_manifest(url)
    assert entries[0].caption_text == "a dog"
    assert texts(None, entries) == texts(url, entries) == [["add two", "remove one"], []]
    assert texts(write("other.txt", "add one"), entries) == [["add one"]] * 2


def test_explicit_columns_equal_words(write, entries):
    table = {
        "class,Dogs,Cats,2.0,,,": "turn two of the dogs into cats",
        ",,,three,Add,,": "add three",
        ",cat,,all,remove,,": "remove the cats",
        "count,,,7,set,,": "make it seven",
        ",,,,,a beach,": "put them on a beach",
        ",,,,,,a watercolour": "in the style of a watercolour",
    }
    url = write("i.csv", "\n".join(["kind,subject,into,number,operation,scene,style", *table]))
    assert read_instructions(url, entries)[0] == [Instruction(text, parse_instruction(text)) for text in table.values()]


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (
            {"operation": "remove", "subject": "dog", "which": "second from the right"},
            "remove the second dog from the right",
        ),
        ({"into": "cat", "which": "biggest", "description": "small grey"}, "turn the biggest into a small grey cat"),
        ({"operation": "add", "number": 1, "subject": "cup", "where": "on the table"}, "add a cup on the table"),
        ({"operation": "move", "which": "left", "where": "up"}, "move the left one up"),
        ({"operation": "resize", "subject": "dogs", "scale": "50%"}, "make the dogs half the size"),
        (
            {"operation": "swap", "subject": "dog", "which": "left", "other": "the cats"},
            "swap the left dog and the cats",
        ),
        ({"operation": "Line up"}, "line them up"),
        (
            {"color": "Light Blue", "subject": "cars", "keep": "the left car"},
            "paint the cars light blue, keeping the left car",
        ),
        ({"material": "wooden"}, "make them wooden"),
        ({"background": "White"}, "white background"),
        ({"background": "transparent", "instruction": "change the background"}, "remove the background"),
        ({"background": "#fff", "instruction": "add two"}, "add two and put them on a white background"),
    ],
)
def test_each_field_has_a_column(write, entries, cells, words):
    [request], _ = read_instructions(write("i.json", json.dumps([cells])), entries)
    assert request.edit == parse_instruction(words)


def test_a_background_picture_and_a_box(write, entries, tmp_path):
    rows = [
        {"background": "sets/sand.jpg"},
        {"instruction": "put them on a beach", "background": "https://user:secret@example.com/beach"},
        {"instruction": "move the dog", "box": [0.1, 0.2, 0.3, 0.4]},
        {"instruction": "add a cat", "box": "10, 20, 30, 40"},
    ]
    local, remote, move, addition = read_instructions(write("i.json", json.dumps(rows)), entries)[0]
    assert local.edit == remote.edit == Edit(kind="scene", background="picture")
    assert (local.background, local.text) == (
        f"{tmp_path}/sets/sand.jpg",
        "put them on the given background (sand.jpg)",
    )
    assert "secret" in remote.background
    assert "secret" not in repr(remote)
    assert (move.edit.where.box, addition.edit.where.box) == ((0.1, 0.2, 0.3, 0.4), (10, 20, 30, 40))


def test_words_and_files_together(write, entries):
    sources = ["Add two.", write("more.txt", "remove one\nmake it pop\nadd two"), "dogs -> cats", "do a barrel roll"]
    requests = read_instructions(sources, entries)[1]
    assert [bool(request.error) for request in requests] == [False, False, True, False, False, True]
    assert requests[-1].error.startswith("Cannot read the instruction")
    with pytest.raises(Refused, match="does not exist"):
        read_instructions(["edits.txt"], entries)


def test_a_catalogues_own_colour_column_is_no_edit(write):
    entries = read_manifest(write("m.csv", "image,colour,instruction\na.jpg,red,add two\n"))
    [[request]] = read_instructions(None, entries)
    assert (request.edit, request.meta) == (parse_instruction("add two"), {"colour": "red"})


def test_prompt_result_and_free_words(write, entries, tmp_path):
    url = write("i.csv", "image,instruction,into,prompt,result\na.jpg,=<b>felines</b>,cat,Six Cats,out/a.png\n")
    [request], _ = read_instructions(url, entries)
    assert (request.text, request.edit.into, request.edit.prompt) == ("=<b>felines</b>", "cat", "Six Cats")
    assert request.result == f"{tmp_path}/out/a.png"
    adapter = TypeAdapter(Instruction)
    assert adapter.validate_json(adapter.dump_json(request)) == request


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("instruction\nadd two\nmake it pop\n", "row 3: Cannot read the instruction 'make it pop'"),
        ("image,instruction\npets/a.jpg,\n", "asks for no edit"),
        ("instruction,into\nadd two,cat\n", "other columns say 'turn them into cats'"),
        ("instruction,kind\nadd two,scene\n", "a count edit, not a scene edit"),
        ("into,scene\ncat,a beach\n", "exactly one of"),
        ("style,number\nmonet,2\n", "no use for `number`"),
        ("operation,number\nremove,\n", "how many to remove"),
        ("operation,number\nadd,2.5\n", "whole number"),
        ("operation,number\nremvoe,2\n", "Did you mean 'remove'"),
        ("background\na beach\n", "goes in `scene`"),
        ("instruction,background\nput them on a beach,white\n", "`background` says otherwise"),
        ("instruction\nput them on this background\n", "needs a picture"),
        ("instruction,box\nremove one,0 0 1 1\n", "goes with one addition or move"),
        ("instruction,box\nadd one,0.5 0 0.2 1\n", "x0 < x1"),
        ("operation,subject\nmove,dog\n", "Say where to"),
        ("operation,scale\nresize,0\n", "from 0.1 to 10"),
        ("colour\nreddish\n", "Give a name"),
        ("operation,which\nremove,of the\n", "Cannot read `which`"),
    ],
)
def test_a_wrong_row_has_its_error_in_place_of_an_edit(write, entries, table, cause):
    *before, wrong = read_instructions(write("i.csv", table), entries)[0]
    assert wrong.edit is None
    assert cause in wrong.error
    assert all(request.edit and not request.error for request in before)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("image,instruction\npets/aa.jpg,add two\n", "Unknown image 'pets/aa.jpg'. Did you mean 'pets/a.jpg'"),
        ("instruction,prompt\nadd two,dogs\nadd two,cats\n", "row 3: An earlier row"),
    ],
)
def test_a_wrong_table_is_refused(write, entries, table, cause):
    with pytest.raises(Refused, match=cause):
        read_instructions(write("i.csv", table), entries)


def test_the_limit_on_edits(write, entries, monkeypatch):
    monkeypatch.setattr(instruction_set, "MAX_REQUESTS", 3)
    with pytest.raises(Refused, match="asks for 4 edits"):
        texts(write("i.txt", "add one\nadd two"), entries)
