from contextlib import nullcontext

import pytest
from PIL import Image
from typer.testing import CliRunner

from ql_edit.cli import launch
from ql_edit.cli.app import app
from ql_edit.studies.tables import markdown
from qlcore.errors import Refused
from tests.support.batches import BEACH, CATS, ask, own_server, set_options, work_done, write_scenes


@pytest.fixture(scope="module", autouse=True)
def server():
    """One server for all these tests, and pytest's own logging and warnings."""
    with own_server(), pytest.MonkeyPatch.context() as patch:
        patch.setattr(launch, "server_on_demand", nullcontext)
        patch.setattr(launch, "watched", nullcontext)
        yield


def study(folder, command, *options):
    paths = [folder / "in", "--store", folder / "store", "--out", folder / "out"]
    arguments = [command, *map(str, paths), "--models", "mini", *set_options(), *options]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0
    return result.output


def table(text, *headings):
    """The first table after the headings, by its first column."""
    for heading in headings:
        text = text[text.index(heading) :]
    lines = text[text.index("|") :].split("\n\n")[0].splitlines()
    header, _, *rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in lines)
    return {row[0]: dict(zip(header, row, strict=True)) for row in rows}


def test_the_benchmark_writes_every_part_and_trains_no_adapter_twice(tmp_path):
    write_scenes(tmp_path / "in", [0], CATS, BEACH, "add one")
    printed = study(tmp_path, "bench", "--methods", "copy,paper")
    text = (tmp_path / "out/bench.md").read_text()
    assert text in printed
    control = table(text, "## Table 1", "### Scene")["copy"]
    assert (control["OA"].split()[0], control["Success"].split()[0], control["n"]) == ("100.0", "0.0", "1")
    assert list(table(text, "## ILFM")) == ["ILFM and CMAM", "without ILFM", "without CMAM", "without either"]
    assert list(table(text, "## The adapter's")) == ["down_blocks.1.attentions.1", "down_blocks.2.attentions.1", "all"]
    assert list(table(text, "## Lambda")) == ["0.0", "0.2", "0.4", "0.6", "0.8", "1.0"]
    assert text.count("### Count edits") == 1
    # Four sets of modules and two more sites; five more lambdas; Table 1's other edits.
    assert work_done(tmp_path / "store") | {"scores": 0} == {"layouts": 1, "adapters": 6, "edits": 26, "scores": 0}
    for part in ("table", "modules", "site", "lambda", "maps"):
        assert f"]({part}.png)" in text
        Image.open(tmp_path / f"out/{part}.png").verify()


def test_the_curve_counts_the_cost_of_reused_work_too(tmp_path):
    write_scenes(tmp_path / "in", [0])
    study(tmp_path, "curve", "--method", "paper", "--vary", "finetune.steps=1,2", "--vary", "edit.steps=2,4")
    text = (tmp_path / "out/curve.md").read_text()
    training, sampling = table(text, "| finetune.steps"), table(text, "| edit.steps")
    assert [row["UNet passes an edit"] for row in sampling.values()] == ["4.0", "8.0"]
    assert {row["Fine-tune s"] for row in sampling.values()} == {training["2"]["Fine-tune s"]} != {"0.00"}
    assert sampling["2"]["Edits s"] == training["2"]["Edits s"]
    assert work_done(tmp_path / "store") == {"layouts": 1, "adapters": 2, "edits": 3, "scores": 3}
    assert ask(tmp_path / "store", "SELECT DISTINCT command FROM runs") == [{"command": "curve"}]
    Image.open(tmp_path / "out/curve.png").verify()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("bench", "--parts", "table,lamda"), "Did you mean 'lambda'"),
        (("curve", "--vary", "edit.steps=1,2"), "anchored do not depend on edit.steps"),
        (("curve", "--vary", "finetune.steps=1,many"), "finetune.steps='many'"),
        (("curve", "--method", "copy"), "no usual settings"),
        (("curve", "--method", "copy,paper"), "one method"),
    ],
)
def test_a_bad_point_is_refused_before_the_first_is_run(tmp_path, arguments, message):
    write_scenes(tmp_path / "in", [0])
    with pytest.raises(Refused, match=message):
        study(tmp_path, *arguments)
    assert not (tmp_path / "store").exists()


def test_a_name_stays_text_in_a_table():
    assert markdown(["Method", "n"], [["a|b <i>\n[x](y)", "1"]]).endswith("| a\\|b \\<i\\> \\[x\\](y) | 1 |\n")
