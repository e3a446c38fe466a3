"""`ql demo`"""

import sys
from pathlib import Path
from typing import Any

from typer import Exit

from ql_edit.cli import options
from qlcore.errors import Refused


def command(out: options.OutOption = Path("ql-demo"), assignments: options.SetOption = None) -> None:
    """Edit sprites with the small built-in models, then photographs if the photo pack can be fetched. Needs no GPU."""
    from ql_edit.demo.manifests import write_photographs, write_sprites

    settings = options.chosen_settings(None, assignments)
    write_sprites(options.made_folder(out / "pictures"))
    failed = _run(out / "pictures", "mini", settings, out / "sheet.png")
    write_photographs(options.made_folder(out / "photographs"))
    try:
        failed += _run(out / "photographs", "photo", settings, out / "photographs.png")
    except Refused as refusal:
        print(f"The photographs are left for when the hub can be reached. {refusal}", file=sys.stderr)
    if failed:
        raise Exit(1)


def _run(folder: Path, pack: str, settings: dict[str, Any], sheet: Path) -> int:
    """Returns how many edits failed."""
    from ql_edit.cli.launch import run_and_report
    from ql_edit.sheet import run_sheet
    from storage.store import Store
    from tasks.common.request import RunRequest, check

    store, request = str(sheet.with_name("store")), RunRequest(manifest=str(folder), models=pack, settings=settings)
    # A pack that cannot be fetched is no failed run.
    check(request)
    print(f"ql run {folder} --models {pack} --store {store}", flush=True)
    summary = run_and_report(request, store, "demo")
    if summary.failed < summary.rows:
        run_sheet(Store.open(store), summary.run_id).save(sheet)
        print(f"Before and after: {sheet}\n")
    return summary.failed
