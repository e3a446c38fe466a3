import pytest
from PIL import Image

from qlcore import donors
from qlcore.bank import object_keys
from qlcore.donors import DonorPictures, classes_drawn
from qlcore.inputs import Entry, Labels
from qlcore.inputs.labels import Label
from qlcore.language.captions import parse_caption
from qlcore.language.instructions import parse_instruction
from qlcore.picture_files import PictureFiles

CAT = Labels((Label("cat", (0.2, 0.2, 0.8, 0.8)),), "fraction")


@pytest.fixture
def entry(tmp_path):
    def write(name, shade, split=None):
        Image.new("L", (64, 64), shade).save(tmp_path / f"{name}.png")
        return Entry(image=name, url=str(tmp_path / f"{name}.png"), manifest=str(tmp_path), boxes=CAT, split=split)

    return write


def givers(entries, split, **options):
    files = PictureFiles()
    chosen = DonorPictures(entries, files, **options).choice(split, "cat")
    return sorted(files.by_key[picture.image_key].name for picture in chosen)


def test_no_held_out_pixels_reach_another_split_even_under_another_name(entry):
    entries = [entry("a", 1, "train"), entry("b", 2, "val"), entry("c", 3, "test"), entry("twin-of-c", 3, "train")]
    assert givers(entries, "train", supplied=False) == ["a"]
    assert givers(entries, "val", supplied=False) == ["b"]
    assert givers(entries, None, supplied=False) == []
    assert [givers(entries, split, supplied=True) for split in ("train", "val", None)] == [["a"]] * 3
    assert givers([entry("d", 4), entry("twin-of-b", 2)], "train", supplied=True, beside=entries) == ["d"]


def test_few_pictures_are_read_and_one_that_is_no_longer_chosen_is_still_in_the_bank(entry, monkeypatch):
    monkeypatch.setattr(donors, "PICTURES_A_CLASS", 2)
    entries, files = [entry(str(number), number) for number in range(12)], PictureFiles()
    large = DonorPictures(entries, files, supplied=True)
    chosen = large.choice(None, "cat")
    assert len(chosen) == len(files.by_url) == 2
    rest = [one for one in entries if one.url not in files.by_url]
    small = DonorPictures(rest, PictureFiles(), supplied=True)
    assert large.hold(None, ["cat"], object_keys(small.choice(None, "cat")[1]))
    assert not small.hold(None, ["cat"], object_keys(chosen[0]))


@pytest.mark.parametrize(
    ("instruction", "caption", "labels", "classes"),
    [
        ("turn the dogs into cows", None, None, ["cow"]),
        ("add a horse", None, CAT, ["horse"]),
        ("add two", "three sheep", None, ["sheep"]),
        ("add two", None, CAT, ["cat"]),
        ("remove one", None, CAT, []),
        ("remove one cat and add a dog", None, CAT, ["dog"]),
    ],
)
def test_an_edit_is_given_the_classes_that_it_may_draw(instruction, caption, labels, classes):
    assert classes_drawn(parse_instruction(instruction), caption and parse_caption(caption), labels) == classes
