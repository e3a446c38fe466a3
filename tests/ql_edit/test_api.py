"""The Python API, as a program or a notebook calls it."""

import io
import re
import shutil
import subprocess
import sys
from contextlib import nullcontext

import numpy as np
import pytest
from PIL import ExifTags, Image

import ql_edit
from ql_edit import runner
from ql_edit.arguments import picture_of
from qlcore import stages
from qlcore.datasets.scenes import draw_scene
from tests.support.batches import CATS, TINY, ask, environment, own_server, undrawing_pack, write_labelled, write_scenes
from tests.support.history import ROOT

DOGS = draw_scene(0, count=3, label="dog", place="in a meadow").picture


@pytest.fixture(scope="module")
def server():
    with own_server(), pytest.MonkeyPatch.context() as patch:
        patch.setattr(runner, "server_on_demand", nullcontext)
        yield


@pytest.fixture(scope="module")
def editor():
    return ql_edit.Editor("mini", method="copy")


def test_the_examples_in_the_docs_hold(server, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    assert len(examples) == 5
    exec("\n".join(examples), {})
    assert Image.open("five-dogs.png").size == (128, 128)


@pytest.mark.parametrize("draws", [True, False])
def test_an_editor_and_a_run_make_the_same_picture_labels_and_verdict(server, tmp_path, draws):
    folder, store = write_scenes(tmp_path / "in", [0]), tmp_path / "store"
    options = {"models": "mini", "settings": TINY}
    if not draws:
        options = {"models": undrawing_pack(tmp_path), "objects": write_labelled(tmp_path, {"c.png": (10, "cat")})}
    assert ql_edit.run(folder, CATS, store=store, seeds=range(3, 4), **options).failed == 0
    [row] = ask(store, "FROM latest")
    result = ql_edit.Editor(**options).edit(folder / "0.png", CATS, seed=3)
    assert result.image.tobytes() == Image.open(store / row["output"]).tobytes() != DOGS.tobytes()
    assert (result.labels, [list(box) for box in result.boxes]) == (row["result_labels"], row["result_boxes"])
    assert (result.success, result.reading) == (row["success"], row["reading"])


def test_a_picture_is_the_same_in_every_form(tmp_path):
    exif, turned, pixels = Image.Exif(), io.BytesIO(), np.asarray(DOGS)
    exif[ExifTags.Base.Orientation] = 6
    DOGS.transpose(Image.Transpose.ROTATE_90).save(turned, "PNG", exif=exif)
    (path := tmp_path / "a.png").write_bytes(turned.getvalue())
    opened = Image.open(path)
    arrays = [
        pixels,
        pixels / 255,
        pixels.astype(np.uint16) * 257,
        pixels.astype(int),
        np.asarray(DOGS.convert("RGBA")),
    ]
    for form in (path, str(path), turned.getvalue(), opened, *arrays):
        assert picture_of(form).tobytes() == DOGS.tobytes()
    assert opened.getexif()[ExifTags.Base.Orientation] == 6


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"images": "gone.png"}, "does not exist"),
        ({"images": None}, "NoneType is not a picture"),
        ({"images": np.zeros((3, 64, 64))}, r"shape \(3, 64, 64\)"),
        ({"images": np.full((64, 64, 3), 200.0)}, r"must lie in 0\.\.1"),
        ({"instructions": "juggle them"}, "juggle them"),
        ({"instructions": None}, "asks for no edit"),
        ({"instructions": 3}, "is not an instruction"),
        ({"images": [DOGS] * 3, "instructions": [CATS] * 2}, "3 images and 2 instructions"),
        ({"boxes": [[0, 0, 9, 9]]}, "need a caption of one class"),
        ({"seed": -1}, "Bad seed"),
        ({"instructions": "remove five"}, "only three dogs"),
    ],
)
def test_a_bad_argument_raises_an_input_error(editor, arguments, message):
    with pytest.raises(ql_edit.InputError, match=message):
        editor.edit(**{"images": DOGS, "instructions": CATS} | arguments)


def test_other_bad_requests_raise_it_too(tmp_path):
    for call in (
        lambda: ql_edit.Editor("minni"),
        lambda: ql_edit.Editor("mini", settings={"edit.step": 1}),
        lambda: ql_edit.Editor(undrawing_pack(tmp_path)).edit(DOGS, "put them on a beach"),
        lambda: ql_edit.connect(tmp_path / "nothing"),
        lambda: ql_edit.run(tmp_path / "nothing", models="mini", store=tmp_path / "store"),
    ):
        with pytest.raises(ql_edit.InputError):
            call()


def test_many_edits_keep_their_order_fail_alone_and_look_at_a_picture_once(editor, monkeypatch):
    seen, real = [], stages.find_layouts
    monkeypatch.setattr(stages, "find_layouts", lambda *given: seen.extend(given[2]) or real(*given))
    cows = draw_scene(1, count=2, label="cow", place="in a meadow").picture
    results = editor.edit([cows, "gone.png", np.asarray(cows)], ["remove one", CATS, ql_edit.parse(CATS)])
    assert [(one.labels, one.success) for one in results] == [(["cow"], False), ([], False), (["cat"] * 2, False)]
    assert [bool(one.error) for one in results] == [False, True, False]
    assert editor.edit(cows, "add one", score=False).success is None
    assert len(seen) == 1
    assert editor.edit([], CATS) == []


def test_a_notebook_shows_before_and_after_and_the_users_words_as_text(editor):
    made, failed = results = editor.edit(DOGS, [CATS, "<script>"])
    width, height = Image.open(io.BytesIO(made._repr_png_())).size
    assert width > 2 * height
    assert results._repr_html_().count("<img") == 1 and "<script>" not in results._repr_html_()
    assert "miss" in repr(made) and "failed" in repr(failed)


NEIGHBOUR = """
import sys, tasks, flows.batch
import ql_edit
assert not {"numpy", "pydantic"} & sys.modules.keys()
ql_edit.Editor("mini"), ql_edit.parse("add two")
assert not {"storage", "prefect", "duckdb"} & sys.modules.keys()
assert ql_edit.run("in", "juggle them", models="mini", store="s").failed == 1
connection = ql_edit.connect("s")
import storage, flows.pool
from flows import batch
assert [one.OWNER for one in (tasks, sys.modules["tasks"], storage, batch, flows.pool)] == ["user"] * 5
assert len(connection.sql("FROM latest").df()) == 1
try:
    ql_edit.connect("nowhere")
except ql_edit.InputError:
    print("done")
"""


def test_a_project_with_modules_of_our_names_keeps_them_and_can_call_us(tmp_path):
    write_scenes(tmp_path / "in", [0])
    (tmp_path / "flows").mkdir()
    for name in ("tasks.py", "storage.py", "flows/batch.py", "flows/pool.py"):
        (tmp_path / name).write_text("OWNER = 'user'")

    def python(*arguments):
        done = subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path, env=environment(tmp_path), capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert python("-c", NEIGHBOUR) == "done\n"
    assert "juggle them" in python("-m", "ql_edit", "sql", "SELECT instruction FROM latest", "--store", "s")
