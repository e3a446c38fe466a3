import shutil
from pathlib import Path
from typing import get_args

import pytest
from PIL import Image
from typer import Exit

from ql_edit import parse, trial
from ql_edit.cli.commands import doctor
from ql_edit.editor import Editor
from qlcore.edits import Kind
from qlcore.pack import load_pack
from tests.support.packs import write_pack

QUICK = ["runtime.device=cpu", "finetune.steps=1", "anchored.steps=2", "anchored.rounds=0"]


@pytest.fixture
def examine(tmp_path, capsys, monkeypatch):
    """Runs the command, and gives whether it passed and each line's verdict, step and text."""
    monkeypatch.setattr(doctor, "_server", lambda: "None is configured.")

    def examine(models, **options):
        try:
            doctor.command(str(tmp_path / "store"), models, out=tmp_path / "out", assignments=QUICK, **options)
            passed = True
        except Exit:
            passed = False
        lines = capsys.readouterr().out.splitlines()
        return passed, [line.split(maxsplit=2) for line in lines if line.startswith(("ok", "FAIL"))]

    return examine


def test_the_trial_leaves_a_sheet_and_an_error_fails_only_its_own_step(examine, tmp_path, monkeypatch):
    edit = Editor.edit

    def failing_once(self, picture, instruction, **options):
        if instruction == "add one":
            raise RuntimeError("CUDA error: an illegal memory access")
        return edit(self, picture, instruction, **options)

    monkeypatch.setattr(Editor, "edit", failing_once)
    passed, lines = examine("mini")
    assert not passed
    assert [step for _, step, _ in lines[4:]] == ["kernel", "layout", "train", *["edit"] * 7]
    assert [text for verdict, _, text in lines if verdict == "FAIL"] == [
        "add one: RuntimeError: CUDA error: an illegal memory access"
    ]
    assert all("GiB" in text for verdict, _, text in lines[5:] if verdict == "ok")
    assert min(Image.open(tmp_path / "out/sheet.png").size) > trial.COLUMNS * trial.SIDE


@pytest.mark.parametrize(("pack", "lacking"), [("sdxl", set()), ("photo", {"class", "style"})])
def test_the_trial_asks_for_every_kind_of_edit_that_a_pack_can_make(pack, lacking):
    *_, instructions = trial._subject(load_pack(pack))
    assert {edit.kind for words in instructions for edit in parse(words)} == set(get_args(Kind)) - lacking


def test_a_pack_that_lacks_a_model_fails_and_is_not_tried(examine, tmp_path):
    write_pack(tmp_path, ip_adapter={"folder": "gone"})
    passed, lines = examine(str(tmp_path / "pack.yaml"))
    assert not passed
    assert [(verdict, step) for verdict, step, _ in lines if step not in ("device", "store", "server")] == [
        ("FAIL", "models")
    ]


def test_a_damaged_store_is_not_called_ok(examine, tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "storage/format-1/store", tmp_path / "store")
    assert examine("mini", trial=False)[0]
    next((tmp_path / "store/edits").rglob("*.png")).unlink()
    passed, lines = examine("mini", trial=False)
    assert not passed
    assert [(step, "ql verify" in text) for verdict, step, text in lines if verdict == "FAIL"] == [("store", True)]
