"""The `ql` command."""

import pkgutil
import sys
from importlib import import_module

import typer

from ql_edit.cli import commands
from qlcore.errors import Refused
from storage.errors import StoreError

app = typer.Typer(
    help="Edit pictures of many objects in batches, keeping their count and layout.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
for _module in pkgutil.iter_modules(commands.__path__):
    app.command(_module.name)(import_module(f"{commands.__name__}.{_module.name}").command)


@app.callback()
def _group() -> None:
    pass


def main() -> None:
    try:
        app(prog_name="ql")
    except (Refused, StoreError) as error:
        print(f"ql: {error}", file=sys.stderr)
        sys.exit(2)
