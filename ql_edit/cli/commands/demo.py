"""`ql demo`"""

import csv
from pathlib import Path

from typer import Exit

from ql_edit.cli import options

SCENES = (
    (12, 6, "dog", "in a meadow", ("turn the dogs into cats", "put them on a beach", "add two")),
    (1, 4, "apple", "on a table", ("turn the apples into donuts", "put them in the snow", "remove one apple")),
)


def command(
    out: options.OutOption = Path("ql-demo"),
    assignments: options.SetOption = None,
) -> None:
    """Turn six dogs into six cats, and more, with the small built-in models. Needs no GPU and no download."""
    from ql_edit.cli.launch import run_and_report
    from ql_edit.sheet import run_sheet
    from storage.store import Store
    from tasks.common.request import RunRequest

    _write_inputs(options.made_folder(out / "pictures"))
    store = str(out / "store")
    print(f"ql run {out / 'pictures'} --models mini --store {store}", flush=True)
    request = RunRequest(
        manifest=str(out / "pictures"), models="mini", settings=options.chosen_settings(None, assignments)
    )
    summary = run_and_report(request, store, "demo")
    if summary.failed < summary.rows:
        run_sheet(Store.open(store), summary.run_id).save(out / "sheet.png")
        print(f"Before and after: {out / 'sheet.png'}")
    if summary.failed:
        raise Exit(1)


def _write_inputs(folder: Path) -> None:
    from qlcore.datasets.scenes import draw_scene

    with (folder / "manifest.csv").open("w", newline="") as file:
        manifest = csv.writer(file)
        manifest.writerow(("image", "caption", "instruction"))
        for seed, count, label, place, instructions in SCENES:
            scene = draw_scene(seed, count=count, label=label, place=place)
            scene.picture.save(folder / f"{label}s.png")
            manifest.writerows((f"{label}s.png", scene.caption, instruction) for instruction in instructions)
