"""Every query in docs/sql.md answers on a store that real runs made."""

import re
import shutil

import pytest

from storage.store import Store
from tests.support.history import FORMAT_1, ROOT, ask

PAGE = (ROOT / "docs/sql.md").read_text()
RECIPES = dict(re.findall(r"([^\n]+):\n\n```sql\n(.*?)```", PAGE, re.DOTALL))


@pytest.mark.parametrize("title", RECIPES)
def test_recipe(title):
    first = ask(Store.open(FORMAT_1), RECIPES[title])[0]
    assert None not in first.values()


def test_no_recipe_is_missed():
    assert len(RECIPES) == PAGE.count("```sql")


def test_the_notebook_example(tmp_path, monkeypatch):
    shutil.copytree(FORMAT_1, tmp_path / "ql-store")
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], names := {})
    assert {row[0] for row in names["rows"]} == {"anchored", "copy"}
