import csv
import io
import json
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from qlcore.errors import Refused
from qlcore.inputs import formats, tables
from qlcore.inputs.tables import read_table

RECORDS = [{"image": "a b.png", "caption": "two cats, one dog"}, {"image": "é.png"}]
CLEAN = 'image,caption\na b.png,"two cats, one dog"\né.png,\n'


def cells(path):
    return [row.cells for row in read_table(path, ("image", "caption"), bare="image")]


def workbook(**sheets):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


def parquet(**columns):
    buffer = io.BytesIO()
    pq.write_table(pa.table(columns), buffer)
    return buffer.getvalue()


SHEET = [["Our pets"], [], [None, "Image", "Caption "], [None, "a b.png", "two cats, one dog"], [], [None, "é.png"]]
SAME = {
    "clean.csv": CLEAN,
    "windows.CSV": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old-mac.csv": CLEAN.replace("\n", "\r"),
    "semicolons.csv": "sep=;\nimage;caption\na b.png;two cats, one dog\né.png;\n",
    "title.csv": "Our pets, 2026,\nimage\n\n" + CLEAN,
    "loose.csv": ' Caption , IMAGE ,,\n\n"two cats, one dog", a b.png ,,\n,,,\n,é.png',
    "pandas.csv": ',image,caption\n0,a b.png,"two cats, one dog"\n1,é.png,\n',
    "r.csv": '"","image","caption"\n"1","a b.png","two cats, one dog"\n"2","é.png",NA\n',
    "joined.csv": CLEAN.replace("é.png", "\ufeffimage,caption\né.png"),
    "remarks.csv": 'image,caption,source,licence,_id\na b.png,"two cats, one dog",us,CC0,1\né.png,,,,2\n',
    "tabs.tsv": "image\tcaption\na b.png\ttwo cats, one dog\né.png\t\n",
    "tabs.txt": "image\tcaption\na b.png\ttwo cats, one dog\né.png\t\n",
    "lines.jsonl": "\n\n".join(map(json.dumps, RECORDS)),
    "list.json": json.dumps(RECORDS),
    "list.yaml": yaml.safe_dump(RECORDS),
    "keyed.yml": yaml.safe_dump({"images": [RECORDS[0], "é.png"]}),
    "book.xlsx": workbook(notes=[["Read me"]], pets=SHEET),
    "frame.parquet": parquet(image=["a b.png", "é.png"], caption=["two cats, one dog", None], __index_level_0__=[3, 4]),
}


@pytest.mark.parametrize("name", SAME)
def test_every_format_and_habit_gives_the_same_rows(write, name):
    assert cells(write(name, SAME[name])) == RECORDS


WRONG = {
    "typo.csv": ("image,captoin\na.png,dogs\n", "row 1, the header: Unknown column 'captoin'. Did you mean 'caption'"),
    "typo.jsonl": ('{"image": "a"}\n{"imgae": "b"}', "line 2: Unknown column 'imgae'. Did you mean 'image'"),
    "headless.csv": ("a.png,six dogs\n", "row 1, the header: Unknown column 'a.png'"),
    "twice.csv": ("image,Image\na.png,b.png\n", "'image' is there twice"),
    "comma.csv": ("image,caption\n\na.png,two cats, one dog\n", "row 3: 'one dog' is under no column"),
    "quote.csv": ('image,caption\na.png,"two cats\nb.png,dogs\n', "row 2 is not valid CSV"),
    "latin.csv": (CLEAN.encode("cp1252"), "line 3 is not UTF-8"),
    "wide.txt": ("a.png".encode("utf-16"), "line 1 is not UTF-8"),
    "empty.csv": ("image,caption\n", "has no rows"),
    "cut.jsonl": ('{"image": "a"}\n{"image": ', "line 2: it is not valid JSON"),
    "dash.yaml": ("- image: a.png\n  image: b.png\n", "line 2 repeats 'image'"),
    "code.yaml": ("- !!python/name:os.getcwd ''", "not valid YAML"),
    "renamed.xlsx": (CLEAN, "not an Excel workbook"),
    "two.xlsx": (workbook(monday=SHEET, tuesday=SHEET), "'monday', 'tuesday'"),
    "renamed.parquet": (CLEAN, "not a valid Parquet"),
    "old.xls": ("", "Did you mean '.xlsx'"),
}


@pytest.mark.parametrize("name", WRONG)
def test_a_refusal_names_the_file_the_row_and_the_cause(write, name):
    content, cause = WRONG[name]
    path = write(name, content)
    with pytest.raises(Refused) as refusal:
        cells(path)
    assert str(refusal.value).startswith(path)
    assert cause in str(refusal.value)


@pytest.mark.parametrize("name", [name for name in SAME if name != "clean.csv"])
def test_the_row_limit_holds_in_every_format(write, monkeypatch, name):
    monkeypatch.setattr(formats, "MAX_ROWS", 1)
    with pytest.raises(Refused, match="limit of 1 rows"):
        cells(write(name, SAME[name]))


def test_size_limits(write, tmp_path):
    with (tmp_path / "large.csv").open("wb") as file:
        file.truncate(tables.MAX_TABLE_BYTES + 1)
    with pytest.raises(Refused, match="larger than the limit of 100 MiB"):
        cells(str(tmp_path / "large.csv"))
    with zipfile.ZipFile(tmp_path / "packed.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.write(tmp_path / "large.csv", "sheet.xml")
    with pytest.raises(Refused, match="unpacks to more than"):
        cells(str(tmp_path / "packed.xlsx"))


values = st.text(" ,;\t|\"'=\nab\N{LINE SEPARATOR}é", min_size=1).map(lambda text: f"x{text}x")


@settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(values, values), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_whatever_a_csv_writer_saves_reads_back(write, rows, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("image", "caption"), *rows])
    assert cells(write("any.csv", text.getvalue())) == [{"image": image, "caption": words} for image, words in rows]
