"""The SQL that defines a store's views."""

import re
from functools import cache
from pathlib import Path

from storage.metrics import RANKED

VIEWS_FILE = "views.sql"


@cache
def views_sql() -> str:
    """The template with each {{ list item }} written out for every ranked metric, as $name and $scale."""

    def for_each_metric(found: re.Match[str]) -> str:
        item = found[1].strip()
        return ", ".join(item.replace("$name", m.column).replace("$scale", "100" if m.share else "1") for m in RANKED)

    template = Path(__file__).with_name(VIEWS_FILE).read_text("utf-8")
    return re.sub(r"\{\{(.*?)\}\}", for_each_metric, template, flags=re.DOTALL)
