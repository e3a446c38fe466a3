"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

DEFAULT_STORE = "./ql-store"
DEFAULT_PACK = "sdxl"

StoreOption = Annotated[
    str, Option("--store", envvar="QL_STORE", metavar="URL", help="The store: a folder, or a URL such as s3://...")
]
PackOption = Annotated[str, Option("--models", metavar="PACK", help="The model pack: sdxl, mini, or a pack file.")]
SetOption = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="Change a setting, as in finetune.steps=300.")
]
ConfigOption = Annotated[Path | None, Option("--config", metavar="FILE", help="A YAML file of settings.")]
ManifestArgument = Annotated[str, Argument(help="A folder of pictures, or a table that lists them.")]
InstructionsOption = Annotated[
    str | None,
    Option(
        "--instructions",
        "-i",
        metavar="FILE",
        help="A table or text file of instructions. Default: the manifest's own, or `instructions.*` beside it.",
    ),
]
SeedsOption = Annotated[str, Option("--seeds", metavar="N,...", help="Each edit is made once for each seed.")]
LimitOption = Annotated[int | None, Option("--limit", metavar="N", min=1, help="Take only the first N pictures.")]
