"""The one page of `ql report` and `ql review`."""

import base64
import hashlib
from datetime import datetime
from importlib.resources import files
from typing import Any, NamedTuple

import pyarrow as pa
from jinja2 import Environment, PackageLoader, StrictUndefined

from ql_edit.report.edits import VERDICTS, self_judged_packs
from ql_edit.report.selection import Selection
from storage.errors import redact
from storage.metrics import METRICS

SCRIPTS = ("elements", "source", "filters", "cards", "gallery", "viewer", "reviews", "charts", "summary", "main")
"""In the order in which they run, as one script."""


class Page(NamedTuple):
    html: str
    policy: str
    """Its content security policy: nothing runs but its own script, and that cannot turn text into markup."""


def render(selection: Selection, edits: pa.Table, data: dict[str, Any], *, served: bool) -> Page:
    """`data` is what the script reads. A page that is `served` asks its server for the rest."""
    assets = files(__package__) / "assets"
    style = (assets / "page.css").read_text("utf-8")
    script = '"use strict";\n' + "\n".join((assets / f"{name}.js").read_text("utf-8") for name in SCRIPTS)
    reach = "img-src 'self' data:; connect-src 'self'; frame-ancestors 'none'" if served else "img-src data:"
    policy = (
        f"default-src 'none'; script-src {_digest(script)}; style-src {_digest(style)}; {reach}; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    pages = Environment(loader=PackageLoader(__package__, "assets"), autoescape=True, undefined=StrictUndefined)
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    html = pages.get_template("page.html").render(
        data=data | {"total": len(edits), "metrics": [one._asdict() for one in METRICS], "verdicts": VERDICTS},
        served=served,
        where=redact(selection.where or ""),
        history=selection.history,
        self_judged=self_judged_packs(edits),
        made=datetime.now().astimezone(),
        style=style,
        script=script,
        policy=policy,
    )
    return Page(html, policy)


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
