import json

import pytest
from pydantic import TypeAdapter

from qlcore.errors import ItemError, Refused
from qlcore.inputs import Entry, read_manifest
from qlcore.language.captions import Caption

SIZE = (200, 100)
DOG_AND_BALL = [("dog", (0.1, 0.2, 0.5, 0.6)), ("sports ball", (0.6, 0.5, 0.7, 0.7))]
COCO = {
    "images": [{"id": 7, "file_name": "a.jpg", "width": 200, "height": 100}],
    "categories": [{"id": 18, "name": "Dog"}, {"id": 37, "name": "sports_ball"}],
    "annotations": [
        {"image_id": 7, "category_id": 18, "bbox": [20, 20, 80, 40], "segmentation": [[0, 0, 1, 1, 2, 2]]},
        {"image_id": "7", "category_id": 37, "bbox": [120, 50, 20, 20], "iscrowd": 0},
    ],
}
YOLO = "\ufeff1 0.3 0.4 0.4 0.4\r\n\r\n0 0.6 0.5 0.7 0.5 0.65 0.7\r\n"


def objects(entry, size=SIZE):
    return [(item.label, tuple(round(x, 6) for x in item.box)) for item in entry.boxes.instances(size)]


def with_boxes(write, boxes, caption="a dog"):
    [entry] = read_manifest(write("m.jsonl", json.dumps({"image": "a.jpg", "caption": caption, "boxes": boxes})))
    return entry


def test_paths_are_relative_to_the_table_wherever_it_is_read_from(write, tmp_path, monkeypatch):
    write("set/m.csv", "image,caption\npets\\a.jpg,6 Dogs\n../b [1].jpg,\n/data/c.jpg,\ns3://bucket/d.jpg,\n")
    monkeypatch.chdir(tmp_path)
    entries = read_manifest("set/m.csv")
    assert [entry.image for entry in entries] == ["pets\\a.jpg", "../b [1].jpg", "/data/c.jpg", "s3://bucket/d.jpg"]
    assert [entry.url for entry in entries] == [
        f"{tmp_path}/set/pets/a.jpg",
        f"{tmp_path}/b [1].jpg",
        "/data/c.jpg",
        "s3://bucket/d.jpg",
    ]
    assert (entries[0].caption, entries[0].caption_text) == (Caption((("dog", 6),)), "6 Dogs")


def test_a_folder_gives_its_pictures_with_captions_guessed_from_their_names(write, tmp_path):
    for name in (
        "six dogs.JPG",
        "IMG_0042.heic",
        "._six dogs.JPG",
        "Thumbs.db",
        "ql-store/edits/a.png",
        "ql-store/ql-store.json",
    ):
        write(name)
    entries = read_manifest(str(tmp_path))
    assert [(entry.image, entry.caption_text, entry.caption_guessed) for entry in entries] == [
        ("IMG_0042.heic", None, False),
        ("six dogs.JPG", "six dogs", True),
    ]
    assert read_manifest(str(tmp_path / "six dogs.JPG")) == entries[1:]


def test_a_folder_with_a_manifest_means_that_manifest(write, tmp_path):
    write("b.jpg")
    assert read_manifest(write("manifest.csv", "image\na.jpg\n")) == read_manifest(str(tmp_path))


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("image,caption\n,six dogs\n", "row 2: `image` is empty"),
        ("image,caption\na.jpg,???\n", "row 2: Cannot read the caption"),
        ("image,caption\na.jpg,a dog\n./a.jpg,a cat\n", "row 3: './a.jpg' has another `caption` in row 2"),
    ],
)
def test_wrong_rows(write, table, cause):
    with pytest.raises(Refused, match=cause):
        read_manifest(write("m.csv", table))


def test_nothing_to_read(tmp_path):
    with pytest.raises(Refused, match="holds no pictures"):
        read_manifest(str(tmp_path))
    for name in ("m.csv", "pictures"):
        with pytest.raises(Refused, match=f"{name} does not exist"):
            read_manifest(str(tmp_path / name))


@pytest.mark.parametrize(
    "boxes",
    [
        [[0.1, 0.2, 0.5, 0.6]],
        "[[20, 20, 100, 60]]",
        "[20, 20, 100, 60]",
        "[(0.1, 0.2, 0.5, 0.6)]",
        "[{'label': 'Dogs', 'box': [20, 20, 100, 60]}]",
    ],
)
def test_boxes_in_a_cell(write, boxes):
    assert objects(with_boxes(write, boxes)) == DOG_AND_BALL[:1]


@pytest.mark.parametrize(
    ("boxes", "caption", "cause"),
    [
        ("[[1, 2, 3]]", "a dog", "Cannot read the boxes"),
        ("[[0, 0, NaN, 1]]", "a dog", "Cannot read the boxes"),
        ("[[50, 50, 20, 20]]", "a dog", "not its size"),
        ("[[0, 0, 0.5, 0.5], [20, 20, 50, 50]]", "two dogs", "Use one unit"),
        ("[[0, 0, 1, 1]]", "a dog and a cat", "caption of one class"),
        ([[0, 0, 1, 1]] * 1001, "dogs", "limit is 1,000"),
        ("none.json", "a dog", "none.json does not exist"),
    ],
)
def test_wrong_boxes(write, boxes, caption, cause):
    with pytest.raises(Refused, match=cause):
        with_boxes(write, boxes, caption)


def test_a_box_off_the_picture_fails_that_picture(write):
    assert objects(with_boxes(write, [[-1, 20, 201, 60]])) == [("dog", (0, 0.2, 1, 0.6))]
    with pytest.raises(ItemError, match="not within"):
        objects(with_boxes(write, [[20, 20, 400, 60]]))


def test_coco_labels_from_a_row_or_as_the_manifest(write, tmp_path):
    path = write("annotations/instances_val.json", json.dumps(COCO))
    write("val/a.jpg")
    [listed] = read_manifest(path)
    assert listed.url == f"{tmp_path}/val/a.jpg"
    assert objects(listed) == objects(with_boxes(write, "annotations\\instances_val.json")) == DOG_AND_BALL
    assert objects(listed, (100, 50)) == DOG_AND_BALL
    with pytest.raises(ItemError, match="200x100, but upright it is 100x200"):
        objects(listed, (100, 200))


def test_a_picture_that_the_coco_file_lacks(write):
    write("other.json", json.dumps(COCO).replace("a.jpg", "b.jpg"))
    with pytest.raises(Refused, match="lists 0 pictures named 'a"):
        with_boxes(write, "other.json")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("labels/train/classes.txt", "sports ball\r\ndog\r\n\r\n"),
        ("data.yaml", "names: [sports ball, dog]"),
        ("dataset.yaml", "names:\n  1: dog\n  0: sports ball"),
    ],
)
def test_yolo_labels_from_a_row_or_the_folder_layout(write, tmp_path, name, content):
    write(name, content)
    write("labels/train/a.txt", YOLO)
    write("images/train/a.jpg")
    write("images/train/b.jpg")
    labelled, background = read_manifest(str(tmp_path / "images/train"))
    assert objects(labelled) == objects(with_boxes(write, "labels/train/a.txt")) == DOG_AND_BALL
    assert background.boxes.objects == ()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("5 0.5 0.5 0.1 0.1", "class '5' is not among"),
        ("0 50 50 10 10", "in 0..1"),
        ("0 0,5 0,5 0,1 0,1", "Cannot read"),
    ],
)
def test_wrong_yolo_lines(write, line, cause):
    write("classes.txt", "dog")
    write("a.txt", "\n" + line)
    with pytest.raises(Refused, match=f"a.txt: line 2: .*{cause}"):
        with_boxes(write, "a.txt")


def test_entries_survive_json(write):
    entry = with_boxes(write, [[20, 20, 100, 60]], "a dog on a beach")
    adapter = TypeAdapter(Entry)
    assert adapter.validate_json(adapter.dump_json(entry)) == entry


def test_real_annotations_agree_with_their_captions(shared):
    labels = {entry.url: entry.boxes for entry in read_manifest(str(shared / "photos/annotations.json"))}
    entries = read_manifest(str(shared / "photos/manifest.csv"))
    assert len(entries) == 19
    for entry in entries:
        [(label, count)] = entry.caption.groups
        assert sum(item.label == label for item in labels[entry.url].objects) == count


def test_other_columns_become_meta(write):
    table = (
        "Image,SKU ,category,info,image_id,image2,Split,_row\na.jpg,007,Toys,new,4,b.jpg,Valid,1\nb.jpg,008,,,,,,2\n"
    )
    first, second = read_manifest(write("m.csv", table))
    assert first.meta == {
        "sku": "007",
        "category": "Toys",
        "info": "new",
        "image_id": "4",
        "image2": "b.jpg",
        "split": "Valid",
    }
    assert (first.split, second.split, second.meta) == ("val", None, {"sku": "008"})
    [entry] = read_manifest(write("m.jsonl", '{"image": "a.jpg", "sku": 7.0, "scent": "pine", "tags": ["é"]}'))
    assert entry.meta == {"sku": "7", "scent": "pine", "tags": '["é"]'}


@pytest.mark.parametrize("column", ["captoin", "captions", "instrucion", "Instructions", "bboxes", "back ground"])
def test_a_near_miss_of_a_column_is_refused(write, column):
    with pytest.raises(Refused, match="Did you mean"):
        read_manifest(write("m.csv", f"image,{column}\na.jpg,x\n"))


def test_one_picture_has_two_skus_only_in_two_edits(write):
    [entry] = read_manifest(write("m.csv", "image,sku,shop,instruction\na.jpg,1,x,add one\na.jpg,2,x,add two\n"))
    assert entry.meta == {"shop": "x"}
    with pytest.raises(Refused, match="another `sku` in row 2"):
        read_manifest(write("m.csv", "image,sku\na.jpg,1\na.jpg,2\n"))


def test_a_picture_is_known_by_where_it_is(write, tmp_path):
    urls = [f"https://shop.example/get.png?id={number}#token=secret" for number in range(6)]
    entries = read_manifest(write("m.txt", "\n".join(urls)))
    assert len({entry.image for entry in entries}) == len({entry.location for entry in entries}) == 6
    assert not any("#" in text or "secret" in text for entry in entries for text in (entry.image, entry.location))
    signed = [f"https://b.example/a.png?X-Amz-Date={day}&X-Amz-Signature={day}&v=2" for day in (1, 2)]
    assert len({read_manifest(write("m.txt", url))[0].location for url in signed}) == 1
    assert read_manifest(write("lists/m.txt", "../a.png"))[0].location == str(tmp_path / "a.png")
