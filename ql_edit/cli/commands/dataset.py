"""`ql dataset`: build a QL-Dataset."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from flows.defaults import DEFAULT_PACK
from ql_edit.cli.options import ConfigOption, PackOption, SetOption, chosen_settings
from qlcore.errors import Refused, unknown

if TYPE_CHECKING:
    from qlcore.datasets.sample import DatasetSpec, Sample


def command(
    source: Annotated[
        str, Argument(help="`scenes` (the mini pack's), `generated` (by --models), or a COCO annotation file.")
    ],
    out: Annotated[Path, Option("--out", metavar="FOLDER", help="A new or empty folder.")],
    per_count: Annotated[int, Option(metavar="N", min=1, max=10_000, help="Pictures for each count.")] = 10,
    seed: Annotated[int, Option(metavar="N", min=0, help="The same seed gives the same data set.")] = 0,
    classes: Annotated[str, Option(metavar="NAME,...", help="Only these classes.")] = "",
    models: PackOption = DEFAULT_PACK,
    assignments: SetOption = None,
    config: ConfigOption = None,
) -> None:
    """Build a data set for `ql run`: pictures of 1 to 10 objects, with five instructions each."""
    from rich.console import Console
    from rich.progress import track

    from qlcore.datasets import from_coco, from_scenes
    from qlcore.datasets.exercises import EACH
    from qlcore.datasets.folder import write_dataset
    from qlcore.datasets.sample import COUNTS, DatasetSpec
    from qlcore.inputs.urls import suffix
    from qlcore.language.words import plain_class, tidy

    names = {name: plain_class(tidy(name.replace("_", " "))) for name in classes.split(",") if name.strip()}
    if unreadable := [name for name, label in names.items() if not label]:
        raise Refused(f"{unreadable[0]!r} is not the name of a class. Write them as in --classes 'dog,teddy bear'.")
    spec = DatasetSpec(per_count=per_count, seed=seed, classes=tuple(dict.fromkeys(filter(None, names.values()))))
    if source == "scenes":
        samples = from_scenes.samples(spec)
    elif source == "generated":
        samples = _generated(spec, models, chosen_settings(config, assignments))
    elif suffix(source) == ".json":
        samples = from_coco.samples(spec, source)
    else:
        raise Refused(f"{unknown('source', source, ['scenes', 'generated'])} Or name a COCO .json file.")

    console = Console(stderr=True)
    total = per_count * len(COUNTS)
    shown = track(samples, "Pictures", total, console=console, transient=True, disable=not console.is_terminal)
    made = write_dataset(out, shown, seed)
    print(f"Wrote {made.total()} pictures and {made.total() * EACH} instructions to {out}.")
    if short := [f"{made[count]} of count {count}" for count in COUNTS if made[count] < per_count]:
        print(f"ql: asked for {per_count} pictures of each count, but found only {', '.join(short)}.", file=sys.stderr)
        raise Exit(1)


def _generated(spec: "DatasetSpec", pack_name: str, chosen: dict[str, Any]) -> Iterator["Sample"]:
    from qlcore.datasets import from_model
    from qlcore.models import Models
    from qlcore.pack import load_pack
    from qlcore.settings import resolve
    from qlcore.weights import check_available

    pack = load_pack(pack_name)
    settings = resolve(pack.settings, chosen)
    check_available(pack, ("backbone", "detector"))
    yield from from_model.samples(spec, Models(pack, settings.runtime), settings)
