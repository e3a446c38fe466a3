import re
from pathlib import Path

import pytest

from qlcore.errors import Refused
from qlcore.settings import Settings, parse_assignments, resolve
from tasks.common.keys import dotted


def test_later_layers_win_whether_nested_or_dotted():
    typed = parse_assignments(["finetune.steps = 300", "adapter.ilfm=false", "runtime.batch=null"])
    settings = resolve({"finetune": {"steps": 200, "learning_rate": "2e-3"}, "runtime.batch": 4}, typed)
    assert (settings.finetune.steps, settings.finetune.learning_rate) == (300, 0.002)
    assert (settings.adapter.ilfm, settings.runtime.batch) == (False, None)


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("finetune.step=3", "Did you mean 'finetune.steps'"),
        ("FINETUNE.STEPS=3", "Did you mean 'finetune.steps'"),
        ("fine-tune.steps=3", "Did you mean 'finetune.steps'"),
        ("finetune.steps=-1", "finetune.steps='-1'"),
        ("edit.guidance=nan", "edit.guidance='nan'"),
        ("adapter.heads=7", "not a multiple of heads"),
        ("finetune.steps", "as in finetune.steps=300"),
    ],
)
def test_bad_settings_are_refused_by_name(assignment, message):
    with pytest.raises(Refused, match=re.escape(message)):
        resolve(parse_assignments([assignment]))


def test_the_manual_lists_every_setting_and_no_other():
    page = (Path(__file__).parents[2] / "docs/settings.md").read_text()
    names = set(dict(dotted(Settings().model_dump())))
    assert set(re.findall(r"^\| `([\w.]+)` \|", page, re.MULTILINE)) == names
