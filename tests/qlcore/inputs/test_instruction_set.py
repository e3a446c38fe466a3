import pytest
from pydantic import TypeAdapter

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
        ("image,instruction\npets/aa.jpg,add two\n", "Unknown image 'pets/aa.jpg'. Did you mean 'pets/a.jpg'"),
        ("image,instruction\npets/a.jpg,\n", "asks for no edit"),
        ("instruction,into\nadd two,cat\n", "other columns say 'turn them into cats'"),
        ("instruction,kind\nadd two,scene\n", "a count edit, not a scene edit"),
        ("into,scene\ncat,a beach\n", "exactly one of"),
        ("style,number\nmonet,2\n", "no use for `number`"),
        ("operation,number\nremove,\n", "how many to remove"),
        ("operation,number\nadd,2.5\n", "whole number"),
        ("operation,number\nremvoe,2\n", "Did you mean 'remove'"),
        ("instruction,prompt\nadd two,dogs\nadd two,cats\n", "row 3: An earlier row"),
    ],
)
def test_wrong_rows(write, entries, table, cause):
    with pytest.raises(Refused, match=cause):
        read_instructions(write("i.csv", table), entries)


def test_the_limit_on_edits(write, entries, monkeypatch):
    monkeypatch.setattr(instruction_set, "MAX_REQUESTS", 3)
    with pytest.raises(Refused, match="asks for 4 edits"):
        texts(write("i.txt", "add one\nadd two"), entries)
